"""The rules of versions: they are numbered and never change, and roles point at them.

A reference is `NAME` for the production version, `NAME:3`, `NAME:latest` or `NAME:ALIAS`. The
rules are the same on every backend.
"""

import hashlib
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ...errors import DamagedModelError, InputError, NotFoundError, did_you_mean
from . import layout, manifest
from .backends import open_backend
from .compatibility import why_cannot_read
from .layout import LATEST, PRODUCTION, SHADOW
from .records import Records
from .state import Canary, State

if TYPE_CHECKING:
    from ..model import Model

__all__ = ["PRODUCTION", "SHADOW", "Canary", "Registry", "Stamp"]

_LONGEST_QUOTED_NAME = 64  # a request may name a model with any text


class Stamp(NamedTuple):
    """A version as identified by its content, so that one from another store differs."""

    name: str
    version: int
    checksum: str
    size: int  # in bytes, as stored


class Registry:
    """The models in a folder, or in s3://BUCKET/PREFIX."""

    def __init__(self, store: str | Path | None = None) -> None:
        self._backend = open_backend(store)
        self._records = Records(self._backend)
        self.location = self._backend.location

    def names(self) -> list[str]:
        return sorted(name for name in self._backend.names() if self.versions(name))

    def versions(self, name: str) -> list[int]:
        if not layout.is_name(name):
            return []
        return sorted(self._backend.versions(name))

    def known_versions(self, name: str) -> list[int]:
        """The versions of a model that must exist."""
        versions = self.versions(name)
        if versions:
            return versions
        quoted = name[:_LONGEST_QUOTED_NAME]
        hint = ": the store is empty or does not exist"
        names = self._backend.names()
        if names:
            hint = did_you_mean(quoted, set(names) - {name})
        raise NotFoundError(f"There is no model named {quoted!r}{hint}.")

    def aliases(self, name: str) -> dict[str, int]:
        return self._state(name).all_aliases()

    def canary(self, name: str) -> Canary | None:
        return self._state(name).canary

    def resolve(self, reference: str) -> tuple[str, int]:
        """The name and version that a reference means now."""
        name, colon, wanted = reference.partition(":")
        if not colon:
            wanted = PRODUCTION
        if wanted == LATEST:
            return name, self.known_versions(name)[-1]
        version: int | None
        if layout.is_version(wanted):
            version = int(wanted)
        else:
            version = self.aliases(name).get(wanted)
        if version and layout.is_name(name) and self._backend.size(name, version) is not None:
            return name, version
        self.known_versions(name)
        if version and not layout.is_version(wanted):
            raise DamagedModelError(f"{reference} should be version {version}, which is gone.")
        raise NotFoundError(f"The model {name} has no version or alias {wanted!r}.")

    def stamp(self, reference: str) -> Stamp:
        name, version = self.resolve(reference)
        checksum = _checksum(self.files(name, version, (manifest.CHECKSUMS,)))
        size = self._backend.size(name, version) or 0
        return Stamp(name=name, version=version, checksum=checksum, size=size)

    def revisions(self, loaded: Iterable[Stamp] = ()) -> dict[str, Hashable]:
        """For each name, a token that changes whenever one of its references may have moved."""
        return self._backend.revisions((stamp.name, stamp.version) for stamp in loaded)

    def files(
        self, name: str, version: int, wanted: tuple[str, ...] = manifest.FILES
    ) -> dict[str, bytes]:
        files = {}
        for file in wanted:
            content = self._backend.read(f"{name}/{version}/{file}")
            if content is None:
                raise DamagedModelError(f"{name}:{version} is damaged: {file} is missing.")
            files[file] = content
        return files

    def checked_files(self, name: str, version: int) -> dict[str, bytes]:
        files = self.files(name, version)
        manifest.unseal(files, f"{name}:{version}")
        return files

    def describe(self, name: str, version: int) -> dict[str, Any]:
        """A version's JSON description, without loading its arrays."""
        files = self.files(name, version, (manifest.DESCRIPTION, manifest.CHECKSUMS))
        return manifest.unseal(files, f"{name}:{version}")

    def load(self, reference: str) -> "Model":
        return self.load_stamped(self.stamp(reference))

    def load_stamped(self, stamp: Stamp) -> "Model":
        """The model with exactly the content that was stamped."""
        from .serialization import from_files  # numpy would slow the commands that only list

        tag = f"{stamp.name}:{stamp.version}"
        files = self.files(stamp.name, stamp.version)
        if _checksum(files) != stamp.checksum:
            raise DamagedModelError(f"{tag} was replaced while it was being read.")
        return replace(from_files(files, tag), name=stamp.name, version=stamp.version)

    def check_can_add(self, name: str) -> None:
        """Raise what `add` would, so that nobody trains a model that cannot be stored."""
        layout.check_name(name)
        self._backend.check_writable(name)
        self._records.highest_number(name)

    def add(self, name: str, model: "Model") -> "Model":
        """Store `model` as the next version of `name`."""
        from .serialization import to_files  # numpy would slow the commands that only list

        self.check_can_add(name)
        files = to_files(model)
        while True:  # an older release, which takes no numbers, may publish this one first
            version = self._records.take_number(name)
            files[layout.BENTOML_FILE] = manifest.bentoml_record(name, version, model.card)
            if self._backend.publish(name, version, files):
                return replace(model, name=name, version=version)

    def promote(self, reference: str, alias: str = PRODUCTION) -> tuple[str, int]:
        """Point an alias at a version. A promotion to production also mends a lost state."""
        layout.check_alias(alias)
        name, version = self.resolve(reference)
        self.checked_files(name, version)

        def edit(state: State) -> None:
            self._check_not_deleted(name, version, state)
            if alias == PRODUCTION:
                state.promote(version)
            else:
                state.aliases[alias] = version

        if alias == PRODUCTION:
            self._records.edit_state(name, edit, production_if_lost=version)
        else:
            self._records.edit_state(name, edit)
        return name, version

    def start_canary(self, reference: str, percent: float) -> tuple[str, int]:
        """Give a version a share of production's requests, in place of any earlier canary."""
        if not 0 < percent <= 100:
            raise InputError("A canary's share is a percentage above 0, and at most 100.")
        candidate = self.load(reference)
        name = candidate.name

        def edit(state: State) -> None:
            self._check_not_deleted(name, candidate.version, state)
            if candidate.version == state.production:
                raise InputError(f"{candidate.tag} is in production, so it cannot be the canary.")
            production = self.load(f"{name}:{state.production}")
            reason = why_cannot_read(candidate.schema, production.schema)
            if reason is not None:
                raise InputError(f"{candidate.tag} cannot be the canary: {reason}.")
            state.canary = Canary(version=candidate.version, percent=percent)

        self._records.edit_state(name, edit)
        return name, candidate.version

    def rollback(self, name: str) -> int:
        """End the canary and shadow, or else undo a promotion. Return the production version."""
        layout.check_name(name)
        self.known_versions(name)

        def edit(state: State) -> None:
            if state.end_trials():
                return
            state.undo_promotion(name)
            try:
                self.checked_files(name, state.production)
            except DamagedModelError as error:
                raise DamagedModelError(f"{error} Promote another version instead.") from None

        return self._records.edit_state(name, edit).production

    def unalias(self, reference: str) -> None:
        name, _, alias = reference.partition(":")
        self.known_versions(name)

        def edit(state: State) -> None:
            if alias not in state.aliases:
                raise NotFoundError(f"{name} has no alias {alias!r} that can be removed.")
            del state.aliases[alias]

        self._records.edit_state(name, edit)

    def delete(self, reference: str) -> tuple[str, int]:
        """Delete a version that has no role."""
        name, version = self.resolve(reference)

        def begin(state: State) -> None:
            roles = state.roles_of(version)
            if roles:
                raise InputError(f"{name}:{version} stays, since it is {' and '.join(roles)}.")
            state.begin_deleting(version)

        self._records.edit_state(name, begin)
        self._records.retire_numbers(name, version)
        self._backend.remove(name, version)
        self._records.edit_state(name, lambda state: state.finish_deleting(version))
        return name, version

    def delete_model(self, name: str) -> list[int]:
        """Delete every version of a model, and its state. Return the versions."""
        versions = self.known_versions(name)
        highest = versions[-1]
        with suppress(DamagedModelError):  # a damaged model can be deleted too
            highest = self._records.highest_number(name)
        self._records.retire_numbers(name, highest)
        # The lowest goes last: without a state it is in production, and no other may take over.
        for version in reversed(versions):
            self._backend.remove(name, version)
        self._records.remove_state(name)
        return versions

    def _state(self, name: str) -> State:
        if not layout.is_name(name):
            self.known_versions(name)
        try:
            return self._records.state(name)
        except (NotFoundError, DamagedModelError):
            self.known_versions(name)  # if the model is gone, that is the error to give
            raise

    def _check_not_deleted(self, name: str, version: int, state: State) -> None:
        if version in state.deleting or self._backend.size(name, version) is None:
            raise NotFoundError(f"{name}:{version} is being deleted.")


def _checksum(files: dict[str, bytes]) -> str:
    """One checksum for a version: that of the file which holds the others'."""
    return hashlib.sha256(files[manifest.CHECKSUMS]).hexdigest()
