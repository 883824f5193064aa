"""The two records of a model that change: its state, and the last version number given out.

Both are changed by compare-and-swap. A writer reads, decides and swaps, and starts again if
another writer came between. Some writer always gets through, so each loop here ends.
"""

from collections.abc import Callable

import msgspec

from ...errors import DamagedModelError, NotFoundError
from . import layout, manifest
from .backends.base import Backend
from .state import State


class Records:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        # Older stores have no marker. There, a process that has read a state still knows that it
        # is lost if the version which it had in production is unchanged.
        self._last_production: dict[str, tuple[str, bytes | None]] = {}

    def state(self, name: str) -> State:
        state, _ = self._read_state(name, production_if_lost=None)
        return state

    def edit_state(
        self, name: str, edit: Callable[[State], None], *, production_if_lost: int | None = None
    ) -> State:
        """Apply `edit`, perhaps more than once, and return the state that was stored."""
        while True:
            state, stored = self._read_state(name, production_if_lost=production_if_lost)
            edit(state)
            state.edits += 1
            if self._backend.swap(_state_path(name), old=stored, new=msgspec.json.encode(state)):
                self._expect_state(name)
                return state

    def remove_state(self, name: str) -> None:
        self._last_production.pop(name, None)
        for path in (_marker_path(name), _state_path(name)):
            self._backend.swap(path, old=self._backend.read(path), new=None)

    def highest_number(self, name: str) -> int:
        """The highest version number that the name is known to have had."""
        numbers = [self._last_number(name)[0], *self._backend.versions(name)]
        stored = self._backend.read(_state_path(name))
        if stored is not None:
            numbers.append(_decode_state(name, stored).highest)
        return max(numbers)

    def take_number(self, name: str) -> int:
        """A version number that no other writer gets, now or later."""
        self._tidy_state(name)
        while True:
            _, stored = self._last_number(name)
            number = self.highest_number(name) + 1
            if self._backend.swap(_number_path(name), old=stored, new=b"%d\n" % number):
                return number

    def retire_numbers(self, name: str, highest: int) -> None:
        """Keep the numbers up to `highest` from being used again, whatever else is removed."""
        while True:
            last, stored = self._last_number(name)
            if last >= highest:
                return
            if self._backend.swap(_number_path(name), old=stored, new=b"%d\n" % highest):
                return

    def _read_state(
        self, name: str, *, production_if_lost: int | None
    ) -> tuple[State, bytes | None]:
        """The state, and the bytes that it was read from."""
        # The marker is written after the state, so it is read before.
        is_expected = self._backend.read(_marker_path(name)) is not None
        stored = self._backend.read(_state_path(name))
        state = State()
        if stored is not None:
            state = _decode_state(name, stored)
        elif is_expected or self._remembers_state(name):
            if production_if_lost is None:
                raise DamagedModelError(
                    f"{name} has lost {layout.STATE_FILE}, the record of its promotions: "
                    f"restore it, or run `svmserve promote {name}:VERSION`."
                )
            state.promotions = [production_if_lost]
        if not state.promotions:
            # Until a promotion the first version is in production, which covers a baked model.
            state.promotions = [self._first_version(name)]
        if stored is not None and not is_expected:
            path = f"{name}/{state.production}/{manifest.CHECKSUMS}"
            self._last_production[name] = (path, self._backend.read(path))
        return state, stored

    def _remembers_state(self, name: str) -> bool:
        if name not in self._last_production:
            return False
        path, checksums = self._last_production[name]
        return checksums is not None and self._backend.read(path) == checksums

    def _first_version(self, name: str) -> int:
        versions = self._backend.versions(name)
        if not versions:
            raise NotFoundError(f"There is no model named {name!r}.")
        return min(versions)

    def _expect_state(self, name: str) -> None:
        self._backend.swap(_marker_path(name), old=None, new=b"")

    def _tidy_state(self, name: str) -> None:
        """Mark a state that an older release wrote, and empty one that outlived its versions."""
        stored = self._backend.read(_state_path(name))
        if stored is None:
            return
        self._expect_state(name)
        if not self._backend.versions(name):
            empty = State(highest=_decode_state(name, stored).highest)
            self._backend.swap(_state_path(name), old=stored, new=msgspec.json.encode(empty))

    def _last_number(self, name: str) -> tuple[int, bytes | None]:
        stored = self._backend.read(_number_path(name))
        try:
            return int(stored or 0), stored
        except ValueError:
            raise DamagedModelError(
                f"{_number_path(name)} is damaged: write {name}'s highest version number in it."
            ) from None


def _decode_state(name: str, stored: bytes) -> State:
    try:
        return msgspec.json.decode(stored, type=State)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise DamagedModelError(
            f"{name} is damaged: {layout.STATE_FILE} cannot be read. "
            "Restore it, or remove it and promote a version again."
        ) from None


def _state_path(name: str) -> str:
    return f"{name}/{layout.STATE_FILE}"


def _marker_path(name: str) -> str:
    return f"{name}/{layout.STATE_MARKER_FILE}"


def _number_path(name: str) -> str:
    return f"{layout.NUMBERS_FOLDER}/{name}"
