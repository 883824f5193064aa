"""The loaded versions, by the references that callers use, within a limit on their memory."""

import asyncio
import threading
import time
from dataclasses import dataclass, field

from ...errors import DamagedModelError, InputError, NotFoundError, StoreUnavailableError
from ...models.store.registry import Registry, Stamp
from ..faults import report_fault
from ..metrics import LOAD_FAILURES
from .loaded import LoadedModel

_RETRY_SECONDS = 5  # a failure may pass, as when the process ran out of memory
_MEMORY_PER_STORED_BYTE = 3  # the arrays, and their layouts in both precisions
_MEMORY_PER_MODEL = 1 << 20  # its pydantic type and the like
_NAMES_IN_A_MESSAGE = 20


@dataclass(kw_only=True)
class _Entry:
    loaded: LoadedModel
    stamp: Stamp
    last_used: float = field(default_factory=time.monotonic)


@dataclass(frozen=True, kw_only=True)
class _Failure:
    message: str
    retry_at: float


class Catalog:
    """`get`, `loaded` and `default_reference` never block, so the event loop may call them."""

    def __init__(self, registry: Registry, *, default: str | None, max_bytes: float) -> None:
        self.registry = registry
        self.default = default
        self.max_bytes = max_bytes
        self.stored_names: list[str] = []  # kept up to date only while there is no default
        self._entries: dict[str, _Entry] = {}
        self._failures: dict[Stamp, _Failure] = {}
        self._lock = threading.RLock()

    def default_reference(self) -> str:
        if self.default:
            return self.default
        if not self.stored_names:
            raise NotFoundError("The store has no models yet.")
        names = ", ".join(self.stored_names[:_NAMES_IN_A_MESSAGE])
        raise InputError(f'Name a model with "model": the store has {names}.')

    def loaded(self, reference: str) -> LoadedModel | None:
        entry = self._entries.get(reference)
        if entry is None:
            return None
        entry.last_used = time.monotonic()
        return entry.loaded

    async def get(self, reference: str) -> LoadedModel:
        """The version that a reference means, loaded on a thread if need be."""
        return self.loaded(reference) or await asyncio.to_thread(self.load, reference)

    def stamps(self) -> dict[str, Stamp]:
        """What each reference points at, once any load in progress has ended."""
        with self._lock:
            return {reference: entry.stamp for reference, entry in self._entries.items()}

    def load(self, reference: str) -> LoadedModel:
        """Point `reference` at the version that the store now gives it, once that is warm."""
        with self._lock:
            stamp = self.registry.stamp(reference)
            entry = self._find(stamp) or _Entry(loaded=self._read(stamp), stamp=stamp)
            if self._entries.get(reference) is not entry:
                self._entries[reference] = entry
                self._evict(keep=entry)
            return entry.loaded

    def load_if_it_fits(self, reference: str) -> None:
        """Load it without pushing another version out, or else drop the reference."""
        with self._lock:
            if self.count_bytes(self.registry.stamp(reference)) <= self.max_bytes:
                self.load(reference)
            else:
                self.drop(reference)

    def drop(self, reference: str) -> None:
        with self._lock:
            self._entries.pop(reference, None)

    def count_bytes(self, *more: Stamp) -> int:
        """The memory of the loaded versions, and of these if they were loaded too."""
        stamps = {*self.stamps().values(), *more}
        return sum(_MEMORY_PER_MODEL + _MEMORY_PER_STORED_BYTE * stamp.size for stamp in stamps)

    def _find(self, stamp: Stamp) -> _Entry | None:
        for entry in self._entries.values():
            if entry.stamp == stamp:
                return entry
        return None

    def _read(self, stamp: Stamp) -> LoadedModel:
        failure = self._failures.get(stamp)
        if failure and time.monotonic() < failure.retry_at:
            raise DamagedModelError(failure.message)
        try:
            loaded = LoadedModel(self.registry.load_stamped(stamp))
        except (StoreUnavailableError, NotFoundError):
            raise  # no fault of this version
        except Exception as error:
            report_fault("store", error)
            raise DamagedModelError(self._note_failure(stamp, error)) from None
        self._failures.pop(stamp, None)
        return loaded

    def _note_failure(self, stamp: Stamp, error: Exception) -> str:
        if stamp not in self._failures:
            LOAD_FAILURES.labels(stamp.name, stamp.version).inc()
        if isinstance(error, DamagedModelError):
            message = str(error)
        else:
            message = f"{stamp.name}:{stamp.version} failed to load ({type(error).__name__})."
        retry_at = time.monotonic() + _RETRY_SECONDS
        self._failures[stamp] = _Failure(message=message, retry_at=retry_at)
        return message

    def _evict(self, keep: _Entry) -> None:
        """Drop the least recently used versions, but never the default, until the rest fit."""
        default = self._entries.get(self.default or "")
        by_last_use = sorted(self._entries.items(), key=lambda item: item[1].last_used)
        for reference, entry in by_last_use:
            if self.count_bytes() <= self.max_bytes:
                return
            if entry is not keep and entry is not default:
                del self._entries[reference]
