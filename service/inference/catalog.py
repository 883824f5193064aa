"""The loaded models, kept in step with the store. A new version is warm before it takes over."""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from ...errors import DamagedModelError, InputError, NotFoundError, SvmserveError
from ...models.store.registry import PRODUCTION, SHADOW, Registry, Stamp
from .metrics import LOAD_FAILURES
from .questions import Served

_POLL_SECONDS = 0.25
_RETRY_SECONDS = 5
_MEMORY_PER_STORED_BYTE = 3  # the arrays, and their layouts in both precisions
_MEMORY_PER_MODEL = 1 << 20  # its pydantic type and the like

log = logging.getLogger(__name__)


@dataclass
class _Loaded:
    served: Served
    stamp: Stamp
    used: float = field(default_factory=time.monotonic)


class _Failure(NamedTuple):
    message: str
    retry_at: float


class Catalog:
    def __init__(self, registry: Registry, default: str | None, max_bytes: float) -> None:
        self.registry, self.default, self.max_bytes = registry, default, max_bytes
        self._routes: dict[str, _Loaded] = {}  # by reference, as callers write it
        self._failures: dict[Stamp, _Failure] = {}
        self._reported: set[str] = set()
        self._lock = threading.RLock()

    def reference(self, asked: str | None) -> str:
        if reference := asked or self.default:
            return reference
        if not (names := self.registry.names()):
            raise NotFoundError("The store has no models yet.")
        raise InputError(f'Name a model with "model": the store has {", ".join(names[:20])}.')

    def loaded(self, reference: str) -> Served | None:
        """The model, if that takes no waiting."""
        if entry := self._routes.get(reference):
            entry.used = time.monotonic()
            return entry.served
        return None

    def shadow_of(self, reference: str) -> Served | None:
        """The shadow of a reference to production. A caller who pins a version has none."""
        name, _, alias = reference.partition(":")
        return self.loaded(f"{name}:{SHADOW}") if alias in ("", PRODUCTION) else None

    def load(self, reference: str) -> Served:
        """Point `reference` at the version that the store now gives it, loading that if need be."""
        with self._lock:
            stamp = self.registry.stamp(reference)
            entry = next((e for e in self._routes.values() if e.stamp == stamp), None)
            if entry is None:
                entry = _Loaded(self._read(stamp), stamp)
            if self._routes.get(reference) is not entry:
                self._routes[reference] = entry
                self._evict(keep=entry)
            return entry.served

    def start(self) -> None:
        """Load what fits of the production versions, then follow the store."""
        for reference in filter(None, [self.default, *self.registry.names()]):
            if self._bytes() < self.max_bytes / 2:
                self._follow(reference)
        threading.Thread(target=self._watch, name="svmserve-catalog", daemon=True).start()

    def _watch(self) -> None:
        was_empty = not self.registry.names()
        while True:
            time.sleep(_POLL_SECONDS)
            with suppress(OSError):
                if was_empty and (names := self.registry.names()):
                    self.default = self.default or (names[0] if len(names) == 1 else None)
                    was_empty = False
            references = {*self._routes, self.default or ""} - {""}
            for reference in references:
                self._follow(reference)
            for name in {reference.partition(":")[0] for reference in references}:
                self._add_shadow(f"{name}:{SHADOW}")

    def _add_shadow(self, reference: str) -> None:
        """Only where it fits: a shadow must not push a serving model out."""
        with suppress(SvmserveError, OSError), self._lock:
            if self._bytes(self.registry.stamp(reference)) <= self.max_bytes:
                self.load(reference)

    def _follow(self, reference: str) -> None:
        try:
            self.load(reference)
        except NotFoundError:
            with self._lock:
                self._routes.pop(reference, None)
        except (SvmserveError, OSError) as error:  # the version that was serving goes on
            self._report(str(error))

    def _read(self, stamp: Stamp) -> Served:
        failure = self._failures.get(stamp)
        # A failure may pass, as when the process ran out of files, so it is tried again.
        if failure is None or time.monotonic() > failure.retry_at:
            try:
                return Served(self.registry.load(f"{stamp.name}:{stamp.version}"))
            except DamagedModelError as error:
                if failure is None:
                    LOAD_FAILURES.labels(stamp.name, stamp.version).inc()
                failure = _Failure(str(error), time.monotonic() + _RETRY_SECONDS)
                self._failures[stamp] = failure
                self._report(failure.message)
        raise DamagedModelError(failure.message)

    def _report(self, problem: str) -> None:
        if problem not in self._reported:
            self._reported.add(problem)
            log.error("%s", problem)

    def _bytes(self, *more: Stamp) -> int:
        stamps = {*more, *(entry.stamp for entry in self._routes.values())}
        return sum(_MEMORY_PER_MODEL + _MEMORY_PER_STORED_BYTE * stamp.size for stamp in stamps)

    def _evict(self, keep: _Loaded) -> None:
        default = self._routes.get(self.default or "")
        for reference, entry in sorted(self._routes.items(), key=lambda route: route[1].used):
            if entry is not keep and entry is not default and self._bytes() > self.max_bytes:
                del self._routes[reference]
