"""Where results go. A file appears under its name only when it is whole.

Until then, a hidden folder beside it holds the draft, and each finished part with a checksum. A job
that is run again after a crash takes its parts from there.
"""

import hashlib
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO

import msgspec
from fsspec.implementations.local import LocalFileSystem

from ..errors import InputError
from ..models.store.files import rename_synced
from ..tables.sources import STANDARD_STREAM, locate_path
from .pieces import Part


class Stream:
    """Standard output, a pipe or a device. What was written cannot be taken back or resumed."""

    def __init__(self, path: str) -> None:
        self.path = path

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if self.path in (STANDARD_STREAM, "/dev/stdout"):
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        else:
            with Path(self.path).open("ab") as file:
                yield file

    def load(self, index: int) -> Part | None:
        return None

    def save(self, index: int, part: Part) -> None:
        pass


class File:
    def __init__(self, url: str, job: str | None) -> None:
        """`job` names all that decides the output. With None, nothing is resumed."""
        self.system, self.path = locate_path(url)
        self.is_local, self.job = isinstance(self.system, LocalFileSystem), job
        if self.is_local:
            self.path = Path(self.path).resolve().as_posix()
            if Path(self.path).is_dir() or not Path(self.path).parent.is_dir():
                raise InputError(f"{url} is a folder, or is in a folder that does not exist.")
        path = PurePosixPath(self.path)
        self.folder = str(path.with_name(f".{path.name}.parts"))

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        self.system.makedirs(self.folder, exist_ok=True)
        draft = f"{self.folder}/draft-{uuid.uuid4().hex}"
        for old in self.system.ls(self.folder, detail=False):
            if PurePosixPath(old).name.startswith("draft-"):
                self.system.rm_file(old)
        try:
            with self.system.open(draft, "wb") as file:
                yield file
                if self.is_local:
                    file.flush()
                    os.fsync(file.fileno())
        except InputError:
            self._clear()  # the same command would fail again, so there is nothing to resume
            raise
        except BaseException:
            with suppress(OSError):
                self.system.rm_file(draft)
            raise
        self._publish(draft)
        self._clear()

    def load(self, index: int) -> Part | None:
        try:
            stored = self.system.cat_file(f"{self.folder}/{index}")
        except OSError:
            return None
        checksum, packed = stored[:32], stored[32:]
        is_ours = self.job and checksum == self._checksum(index, packed)
        return msgspec.msgpack.decode(packed, type=Part) if is_ours else None

    def save(self, index: int, part: Part) -> None:
        if self.job:
            packed = msgspec.msgpack.encode(part)
            self.system.pipe_file(f"{self.folder}/{index}", self._checksum(index, packed) + packed)

    def _checksum(self, index: int, packed: bytes) -> bytes:
        """Tells a whole part of this very job from one that was cut short or is another job's."""
        digest = hashlib.sha256(f"{self.job} {index} ".encode(errors="backslashreplace"))
        digest.update(packed)
        return digest.digest()

    def _publish(self, draft: str) -> None:
        if not self.is_local:
            self.system.cp_file(draft, self.path)  # an object store has no rename, but copies whole
            return
        with suppress(FileNotFoundError):
            shutil.copymode(self.path, draft)  # a private file stays private
        rename_synced(Path(draft), Path(self.path))

    def _clear(self) -> None:
        with suppress(OSError):
            for file in self.system.ls(self.folder, detail=False):
                self.system.rm_file(file)
            self.system.rmdir(self.folder)


def destination(url: str, job: str | None) -> Stream | File:
    path = Path(url)
    is_special = url.startswith("/dev/std") or (
        path.exists() and not (path.is_file() or path.is_dir())
    )
    return Stream(url) if url == STANDARD_STREAM or is_special else File(url, job)
