"""Immutable, numbered versions and their aliases, in BentoML's model store layout.

    STORE/NAME/3/          one version, renamed into place whole
    STORE/NAME/state.json  aliases, and the promotions that `rollback` steps back through

Writers hold one lock for the store. Readers need none, so a read-only store serves.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from ...errors import DamagedModelError, InputError, NotFoundError, did_you_mean
from . import manifest
from .files import rename_synced, replace_file, write_synced

if TYPE_CHECKING:
    from ..model import Model

PRODUCTION, SHADOW, LATEST = "production", "shadow", "latest"

_NAME = re.compile(r"[a-z0-9]([a-z0-9_-]{0,61}[a-z0-9])?")
_ALIAS = re.compile(r"[a-z][a-z0-9_-]{0,62}")
_VERSION = re.compile(r"[1-9][0-9]{0,17}")
# BentoML fails on a folder whose name is not a valid tag. This one is valid, and no name of ours.
_STAGING = "svmserve.staging"


class State(msgspec.Struct):
    promotions: list[int] = []  # the last one is in production
    aliases: dict[str, int] = {}
    highest: int = 0  # so that the number of a deleted version is not used again


class Stamp(NamedTuple):
    """Tells stored versions apart, even after a store was mended or made again."""

    name: str
    version: int
    size: int
    changed: int


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a model: use up to 63 lower-case letters and digits, "
            "with - or _ between them."
        )
    return name


class Registry:
    def __init__(self, store: str | Path | None = None) -> None:
        home = Path(os.environ.get("BENTOML_HOME") or "~/bentoml")
        root = store or os.environ.get("SVMSERVE_STORE") or home / "models"
        # Path.expanduser would fail on an unknown user, whose name a shell leaves as it is.
        self.root = Path(os.path.expanduser(root)).absolute()  # noqa: PTH111

    def names(self) -> list[str]:
        return sorted(path.name for path in self.root.glob("*/") if self.versions(path.name))

    def versions(self, name: str) -> list[int]:
        if not _NAME.fullmatch(name):
            return []
        folders = {path.parent.name for path in (self.root / name).glob("*/svm.*")}
        return sorted(int(folder) for folder in folders if _VERSION.fullmatch(folder))

    def known_versions(self, name: str) -> list[int]:
        if versions := self.versions(name):
            return versions
        names = self.names()
        hint = did_you_mean(name[:64], names) if names else ": the store is empty or does not exist"
        raise NotFoundError(f"There is no model named {name[:64]!r}{hint}.")

    def aliases(self, name: str) -> dict[str, int]:
        state = self._state(name)
        return {PRODUCTION: state.promotions[-1], **state.aliases}

    def resolve(self, reference: str) -> tuple[str, int]:
        """The name and version that `NAME`, `NAME:3`, `NAME:latest` or `NAME:ALIAS` means now."""
        name, colon, wanted = reference.partition(":")
        versions = self.known_versions(name)
        if _VERSION.fullmatch(wanted):
            version = int(wanted)
        elif wanted == LATEST:
            version = versions[-1]
        else:
            version = self.aliases(name).get(wanted if colon else PRODUCTION, 0)
            if version and version not in versions:
                raise DamagedModelError(f"{reference} should be version {version}, which is gone.")
        if version not in versions:
            raise NotFoundError(f"The model {name} has no version or alias {wanted!r}.")
        return name, version

    def stamp(self, reference: str) -> Stamp:
        name, version = self.resolve(reference)
        paths = [self.root / name / str(version) / file for file in manifest.FILES]
        stats = [path.stat() for path in paths if path.exists()]
        changed = max((stat.st_mtime_ns for stat in stats), default=0)
        return Stamp(name, version, sum(stat.st_size for stat in stats), changed)

    def files(self, name: str, version: int, only: tuple[str, ...] = ()) -> dict[str, bytes]:
        folder = self.root / name / str(version)
        try:
            return {file: (folder / file).read_bytes() for file in only or manifest.FILES}
        except OSError as error:
            problem = f"{Path(error.filename).name}: {error.strerror}"
            raise DamagedModelError(f"{name}:{version} cannot be read ({problem}).") from None

    def checked_files(self, name: str, version: int) -> dict[str, bytes]:
        manifest.unseal(files := self.files(name, version), f"{name}:{version}")
        return files

    def describe(self, name: str, version: int) -> dict[str, Any]:
        """A version's JSON description, without loading its arrays."""
        files = self.files(name, version, (manifest.DESCRIPTION, manifest.CHECKSUMS))
        return manifest.unseal(files, f"{name}:{version}")

    def load(self, reference: str) -> "Model":
        from .serialization import from_files  # numpy would slow the commands that only list

        name, version = self.resolve(reference)
        model = from_files(self.files(name, version), f"{name}:{version}")
        return replace(model, name=name, version=version)

    def check_free(self, name: str) -> None:
        """Refuse a name that is invalid, or that another tool's models have in this store."""
        ours = self.versions(check_name(name))
        if not ours and any((self.root / name).glob("*/model.yaml")):
            raise InputError(f"Another tool keeps a model named {name} in this store: use --name.")

    def add(self, name: str, model: "Model") -> "Model":
        """Store `model` as the next version of `name`."""
        from .serialization import to_files

        files = to_files(model)
        with self._writing() as staging:
            self.check_free(name)
            versions = self.versions(name)
            version = max(versions[-1], self._state(name).highest) + 1 if versions else 1
            files["model.yaml"] = manifest.bentoml_record(name, version, model.card)
            staging.mkdir()
            for file, content in files.items():
                write_synced(staging / file, content)
            (self.root / name).mkdir(exist_ok=True)
            rename_synced(staging, self.root / name / str(version))
            replace_file(self.root / name / LATEST, str(version).encode())
        return replace(model, name=name, version=version)

    def promote(self, reference: str, alias: str = PRODUCTION) -> tuple[str, int]:
        if alias == LATEST or not _ALIAS.fullmatch(alias):
            raise InputError(
                f"{alias!r} cannot be an alias: start with a lower-case letter, go on with "
                "letters, digits, - or _, and avoid 'latest'."
            )
        with self._editing(reference) as (name, state):
            _, version = self.resolve(reference)
            self.checked_files(name, version)
            if alias != PRODUCTION:
                state.aliases[alias] = version
            else:
                state.aliases.pop(SHADOW, None)
                state.promotions += [version] * (state.promotions[-1] != version)
        return name, version

    def rollback(self, name: str) -> int:
        """End the shadow, or else undo the last promotion. Return the version in production."""
        with self._editing(check_name(name)) as (name, state):
            current = state.promotions[-1]
            if state.aliases.pop(SHADOW, None):
                return current
            while state.promotions and state.promotions[-1] == current:
                state.promotions.pop()
            if not state.promotions:
                raise InputError(f"{name} has no earlier production version to go back to.")
            version = state.promotions[-1]
            try:
                self.checked_files(name, version)
            except DamagedModelError as error:
                raise DamagedModelError(f"{error} Promote another version instead.") from None
        return version

    def unalias(self, reference: str) -> None:
        with self._editing(reference) as (name, state):
            alias = reference.partition(":")[2]
            if state.aliases.pop(alias, None) is None:
                raise NotFoundError(f"{name} has no alias {alias!r} that can be removed.")

    def delete(self, reference: str) -> tuple[str, int]:
        with self._writing() as staging:
            name, version = self.resolve(reference)
            if names := [alias for alias, named in self.aliases(name).items() if named == version]:
                raise InputError(f"{name}:{version} stays, since it is {' and '.join(names)}.")
            state = self._state(name)
            state.highest = max(state.highest, version)
            state.promotions = [promoted for promoted in state.promotions if promoted != version]
            self._save(name, state)
            rename_synced(self.root / name / str(version), staging)
            replace_file(self.root / name / LATEST, str(self.versions(name)[-1]).encode())
        return name, version

    def _state(self, name: str) -> State:
        try:
            state = msgspec.json.decode((self.root / name / "state.json").read_bytes(), type=State)
        except FileNotFoundError:
            state = State()
        except (msgspec.DecodeError, UnicodeDecodeError, OSError):
            raise DamagedModelError(
                f"{name} is damaged: state.json cannot be read. Remove it, and promote again."
            ) from None
        # Until a promotion the first version is in production, which also covers a baked model.
        state.promotions = state.promotions or self.known_versions(name)[:1]
        return state

    def _save(self, name: str, state: State) -> None:
        replace_file(self.root / name / "state.json", msgspec.json.encode(state))

    @contextmanager
    def _editing(self, reference: str) -> Iterator[tuple[str, State]]:
        name = reference.partition(":")[0]
        self.known_versions(name)
        with self._writing():
            state = self._state(name)
            yield name, state
            self._save(name, state)

    @contextmanager
    def _writing(self) -> Iterator[Path]:
        """Hold the store's lock, and give a free path for a version on its way in or out."""
        from filelock import FileLock

        self.root.mkdir(parents=True, exist_ok=True)
        staging = self.root / _STAGING
        with FileLock(self.root / ".svmserve.lock"):
            shutil.rmtree(staging, ignore_errors=True)  # left by a writer that was killed
            try:
                yield staging
            finally:
                shutil.rmtree(staging, ignore_errors=True)
