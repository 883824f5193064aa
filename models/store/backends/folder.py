"""A store in a folder, laid out as BentoML's model store is.

Writers hold one lock for the store, and rename what they wrote into place. Readers need no lock,
so a read-only store serves.
"""

import os
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ....errors import DamagedModelError, InputError, StoreUnavailableError
from .. import layout, manifest
from ..files import rename_synced, replace_file, write_synced

_LOCK_FILE = ".svmserve.lock"
_LOCK_SECONDS = 300  # far longer than writing the largest model takes
_ABSENT = (FileNotFoundError, NotADirectoryError)
# A store with more names than this is surveyed only when a writer has touched its root, and at
# these intervals for changes by hand.
_MANY_NAMES = 50
_SURVEY_SECONDS = 10


class _Survey(NamedTuple):
    root_status: Hashable
    expires: float
    tokens: dict[str, Hashable]


class FolderBackend:
    def __init__(self, root: Path) -> None:
        self.location = str(root)
        self._root = root
        self._has_held_files = False
        self._survey = _Survey(root_status=None, expires=0, tokens={})

    def names(self) -> list[str]:
        """Without the folders that this user may not read, which are another's."""
        return [name for name in self._named_entries() if os.access(self._root / name, os.R_OK)]

    def versions(self, name: str) -> list[int]:
        with self._reporting("read"):
            try:
                entries = os.listdir(self._root / name)  # noqa: PTH208
            except _ABSENT:
                self._entries()
                return []
        self._has_held_files = True
        numbers = [int(entry) for entry in entries if layout.is_version(entry)]
        return [number for number in numbers if self.size(name, number) is not None]

    def size(self, name: str, version: int) -> int | None:
        """A version that has lost some of its files still counts, so that it is called damaged."""
        sizes = []
        with self._reporting("read"):
            for file in manifest.FILES:
                try:
                    sizes.append(self._stat(f"{name}/{version}/{file}").st_size)
                except _ABSENT:
                    continue
                except PermissionError:  # reading it will say so
                    sizes.append(0)
            if not sizes:
                self._entries()
                return None
        self._has_held_files = True
        return sum(sizes)

    def read(self, path: str) -> bytes | None:
        with self._reporting("read"):
            try:
                return (self._root / path).read_bytes()
            except _ABSENT:
                self._entries()
                return None
            except (PermissionError, IsADirectoryError) as error:
                self._entries()
                raise DamagedModelError(f"{path} cannot be read: {error.strerror}.") from None

    def publish(self, name: str, version: int, files: Mapping[str, bytes]) -> bool:
        target = self._root / name / str(version)
        with self._writing() as staging:
            if target.exists():
                return False
            staging.mkdir()
            for file, content in files.items():
                write_synced(staging / file, content)
            target.parent.mkdir(exist_ok=True)
            rename_synced(staging, target)
            self._update_latest(name)
        return True

    def swap(self, path: str, *, old: bytes | None, new: bytes | None) -> bool:
        file = self._root / path
        with self._writing():
            if self.read(path) != old:
                return False
            if new is None:
                file.unlink(missing_ok=True)
                _remove_if_empty(file.parent)
            else:
                file.parent.mkdir(exist_ok=True)
                replace_file(file, new)
        return True

    def remove(self, name: str, version: int) -> None:
        with self._writing() as staging, suppress(FileNotFoundError):
            rename_synced(self._root / name / str(version), staging)
            self._update_latest(name)

    def check_writable(self, name: str) -> None:
        folder = self._root / name
        # In this order, or a first version that another writer adds meanwhile would seem foreign.
        if any(folder.glob(f"*/{layout.BENTOML_FILE}")) and not self.versions(name):
            raise InputError(f"Another tool keeps a model named {name} in this store: use --name.")
        with self._reporting("written"):
            for needed in (self._root, folder, self._root / layout.NUMBERS_FOLDER):
                existing = next(path for path in (needed, *needed.parents) if path.exists())
                tempfile.TemporaryFile(dir=existing).close()

    def revisions(self, watched: Iterable[tuple[str, int]]) -> dict[str, Hashable]:
        """Made of the files' own status, so that a change by any program shows."""
        root_status = self._status(".")
        last = self._survey
        is_current = root_status == last.root_status and time.monotonic() < last.expires
        if len(last.tokens) <= _MANY_NAMES or not is_current:
            tokens = self._tokens(watched)
            expires = time.monotonic() + _SURVEY_SECONDS
            self._survey = _Survey(root_status=root_status, expires=expires, tokens=tokens)
        return dict(self._survey.tokens)

    def _tokens(self, watched: Iterable[tuple[str, int]]) -> dict[str, Hashable]:
        checksum_files = defaultdict(list)
        for name, version in sorted(set(watched)):
            checksum_files[name].append(f"{name}/{version}/{manifest.CHECKSUMS}")
        revisions: dict[str, Hashable] = {}
        for name in self._named_entries():
            paths = [name, f"{name}/{layout.STATE_FILE}", *checksum_files[name]]
            revisions[name] = tuple(map(self._status, paths))
        return revisions

    def _status(self, path: str) -> Hashable:
        """Unlike the time of modification, the inode and its time of change cannot be copied."""
        try:
            status = self._stat(path)
        except OSError as error:
            return error.errno
        return status.st_ino, status.st_ctime_ns, status.st_size

    def _stat(self, path: str) -> os.stat_result:
        # A server does this thousands of times a second, and a Path would cost more than the call.
        return os.stat(f"{self.location}/{path}")  # noqa: PTH116

    def _named_entries(self) -> list[str]:
        with self._reporting("read"):
            return [entry for entry in self._entries() if layout.is_name(entry)]

    def _entries(self) -> list[str]:
        """What the root holds. This is also the check that a missing file is truly missing.

        A store that does not exist yet is empty. One that has held files and now holds none was
        moved or unmounted, since even deleting every model leaves their numbers behind.
        """
        try:
            entries = os.listdir(self._root)  # noqa: PTH208
        except FileNotFoundError:
            entries = []
        if entries:
            self._has_held_files = True
        elif self._has_held_files:
            raise StoreUnavailableError(f"The store {self.location} has disappeared.")
        return entries

    def _update_latest(self, name: str) -> None:
        """BentoML finds the newest version through this file."""
        latest = self._root / name / layout.LATEST
        versions = self.versions(name)
        if versions:
            replace_file(latest, str(max(versions)).encode())
        else:
            latest.unlink(missing_ok=True)
            _remove_if_empty(latest.parent)

    @contextmanager
    def _writing(self) -> Iterator[Path]:
        """Hold the store's lock, and give a free path for a version on its way in or out."""
        from filelock import FileLock, Timeout  # it would slow the commands that only read

        staging = self._root / layout.STAGING_FOLDER
        with self._reporting("written"):
            self._root.mkdir(parents=True, exist_ok=True)
            try:
                held = FileLock(self._root / _LOCK_FILE).acquire(timeout=_LOCK_SECONDS)
            except Timeout:
                raise TimeoutError("another writer does not release its lock") from None
            with held:
                shutil.rmtree(staging, ignore_errors=True)  # left by a writer that was killed
                try:
                    yield staging
                finally:
                    shutil.rmtree(staging, ignore_errors=True)
                    self._announce_change()

    def _announce_change(self) -> None:
        with suppress(PermissionError):  # a writer may own only one model's folder
            os.utime(self._root)

    @contextmanager
    def _reporting(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreUnavailableError(
                f"The store {self.location} cannot be {action}: {error.strerror or error}."
            ) from None


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
