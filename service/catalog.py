"""The loaded models, kept in step with the store. A new version is warm before it takes over."""

import logging
import threading
import time
from dataclasses import dataclass, field

from ..models.errors import DamagedModelError, InputError, NotFoundError, SvmserveError
from ..models.registry import PRODUCTION, SHADOW, Registry, Stamp
from .answers import Served
from .metrics import LOAD_FAILURES

_POLL_SECONDS = 0.25
_MEMORY_PER_STORED_BYTE = 3  # the arrays, and their layouts in both precisions
_MEMORY_PER_MODEL = 1 << 20  # its pydantic type and the like

log = logging.getLogger(__name__)


@dataclass
class _Loaded:
    served: Served
    stamp: Stamp
    used: float = field(default_factory=time.monotonic)


class Catalog:
    def __init__(self, registry: Registry, default: str | None, max_bytes: float) -> None:
        self.registry, self.default, self.max_bytes = registry, default, max_bytes
        self._routes: dict[str, _Loaded] = {}  # by reference, as callers write it
        self._failures: dict[Stamp, str] = {}
        self._lock = threading.RLock()
        self._closed = threading.Event()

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

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        was_empty = not self.registry.names()
        while not self._closed.wait(_POLL_SECONDS):
            try:
                if was_empty and (names := self.registry.names()):
                    self.default = self.default or (names[0] if len(names) == 1 else None)
                    was_empty = False
                references = {*self._routes, self.default or ""} - {""}
                shadows = {f"{reference.partition(':')[0]}:{SHADOW}" for reference in references}
                for reference in references | shadows:
                    self._follow(reference)
            except OSError as error:
                log.warning("The store cannot be read: %s", error.strerror)

    def _follow(self, reference: str) -> None:
        try:
            self.load(reference)
        except NotFoundError:
            with self._lock:
                self._routes.pop(reference, None)
        except SvmserveError:
            pass  # the version that was serving goes on

    def _read(self, stamp: Stamp) -> Served:
        if stamp not in self._failures:
            try:
                return Served(self.registry.load(f"{stamp.name}:{stamp.version}"))
            except DamagedModelError as error:
                log.error("%s", error)
                LOAD_FAILURES.labels(stamp.name, stamp.version).inc()
                self._failures[stamp] = str(error)
        raise DamagedModelError(self._failures[stamp])

    def _bytes(self) -> int:
        stamps = {entry.stamp for entry in self._routes.values()}
        return sum(_MEMORY_PER_MODEL + _MEMORY_PER_STORED_BYTE * stamp.size for stamp in stamps)

    def _evict(self, keep: _Loaded) -> None:
        default = self._routes.get(self.default or "")
        for reference, entry in sorted(self._routes.items(), key=lambda route: route[1].used):
            if entry is not keep and entry is not default and self._bytes() > self.max_bytes:
                del self._routes[reference]
