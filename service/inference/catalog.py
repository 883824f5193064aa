"""The loaded versions, by the references that callers use, within a limit on their memory."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ...errors import InputError, NotFoundError, StoreUnavailableError, SvmserveError
from ...models.store.registry import Registry, Stamp
from ..faults import report_fault
from .loaded import LoadedModel, Loader

Result = TypeVar("Result")

_MEMORY_PER_STORED_BYTE = 3  # the arrays, and their layouts in both precisions
_MEMORY_PER_MODEL = 1 << 20  # its pydantic type and the like
_NAMES_IN_A_MESSAGE = 20
_STORE_THREADS = 4
_STORE_SECONDS = 60  # enough to fetch a large version and compile its routines


@dataclass(frozen=True, kw_only=True)
class WarmCanary:
    version: LoadedModel
    share: float  # of the calls, from 0 to 1


@dataclass(kw_only=True)
class Target:
    """What a reference means. Only a bare name has a canary, and the two change together."""

    version: LoadedModel
    canary: WarmCanary | None = None
    lacks_canary: bool = False  # the store has one, which could not be loaded
    last_used: float = field(default_factory=time.monotonic)

    def versions(self) -> list[LoadedModel]:
        if self.canary:
            return [self.version, self.canary.version]
        return [self.version]


class Catalog:
    """Only the methods that take the lock may block. The event loop may call the rest."""

    def __init__(self, registry: Registry, *, default: str | None, max_bytes: float) -> None:
        self.registry = registry
        self.default = default
        self.max_bytes = max_bytes
        self.stored_names: list[str] = []  # kept up to date only while there is no default
        self.outage: str | None = None  # why the watcher cannot reach the store
        self._targets: dict[str, Target] = {}
        self._loader = Loader(registry)
        self._lock = threading.RLock()  # one writer at a time
        self._threads = ThreadPoolExecutor(_STORE_THREADS, thread_name_prefix="svmserve-store")

    def default_reference(self) -> str:
        if self.default:
            return self.default
        if not self.stored_names:
            raise NotFoundError("The store has no models yet.")
        names = ", ".join(self.stored_names[:_NAMES_IN_A_MESSAGE])
        raise InputError(f'Name a model with "model": the store has {names}.')

    def is_ready(self) -> bool:
        return not self.default or self.default in self._targets

    def targets(self) -> dict[str, Target]:
        return self._targets.copy()

    def versions(self) -> dict[Stamp, LoadedModel]:
        targets = self.targets().values()
        return {version.stamp: version for target in targets for version in target.versions()}

    def count_bytes(self, *more: Stamp) -> int:
        """The memory of the loaded versions, and of these if they were loaded too."""
        stamps = {*self.versions(), *more}
        return sum(_MEMORY_PER_MODEL + _MEMORY_PER_STORED_BYTE * stamp.size for stamp in stamps)

    def loaded(self, reference: str) -> LoadedModel | None:
        target = self._targets.get(reference)
        if target is None:
            return None
        target.last_used = time.monotonic()
        return target.version

    async def get(self, reference: str) -> LoadedModel:
        return (await self.target(reference)).version

    async def target(self, reference: str) -> Target:
        """What a reference means, loaded on a thread if need be."""
        target = self._targets.get(reference) or self._pinned_part(reference)
        if target is None:
            target = await self.ask_store(self.load, reference)
        target.last_used = time.monotonic()
        return target

    async def ask_store(self, ask: Callable[..., Result], *arguments: Any) -> Result:
        """Wait for the store on a caller's behalf: with a deadline, and not at all in an outage."""

        def check_and_ask() -> Result:
            self._check_for_outage()  # one may have begun while this waited for a thread
            return ask(*arguments)

        self._check_for_outage()
        try:
            async with asyncio.timeout(_STORE_SECONDS):
                loop = asyncio.get_running_loop()
                return await loop.run_in_executor(self._threads, check_and_ask)
        except TimeoutError:
            raise StoreUnavailableError("The store did not answer in time.") from None

    def load(self, reference: str) -> Target:
        """Point `reference` at what the store now gives it, once that is warm."""
        with self._lock:
            self._check_for_outage()
            target = self._resolve(reference)
            if reference in self._targets:
                target.last_used = self._targets[reference].last_used
            self._targets[reference] = target
            self._evict(keep=target)
            return target

    def load_if_it_fits(self, reference: str) -> None:
        """Load it without pushing another version out, or else drop the reference."""
        with self._lock:
            if self.count_bytes(self.registry.stamp(reference)) <= self.max_bytes:
                self.load(reference)
            else:
                self.drop(reference)

    def drop(self, reference: str) -> None:
        with self._lock:
            self._targets.pop(reference, None)

    def wait_for_loads(self) -> None:
        """Return once any load in progress has ended."""
        with self._lock:
            return

    def _check_for_outage(self) -> None:
        outage = self.outage
        if outage:
            raise StoreUnavailableError(outage)

    def _pinned_part(self, reference: str) -> Target | None:
        """Production and its canary can be asked for singly without a word from the store."""
        whole = self._targets.get(reference.partition(":")[0])
        if whole is None:
            return None
        for version in whole.versions():
            if version.model.tag == reference:
                whole.last_used = time.monotonic()
                return Target(version=version)
        return None

    def _resolve(self, reference: str) -> Target:
        # The canary is read first, or its promotion could send its callers back for a moment.
        canary = None
        if ":" not in reference:
            canary = self.registry.canary(reference)
        target = Target(version=self._warm(reference))
        if canary is None or canary.version == target.version.model.version:
            return target
        try:
            version = self._warm(f"{reference}:{canary.version}")
        except StoreUnavailableError:
            raise
        except SvmserveError as error:  # production takes its share
            report_fault("canary", error)
            target.lacks_canary = True
        else:
            target.canary = WarmCanary(version=version, share=canary.percent / 100)
        return target

    def _warm(self, reference: str) -> LoadedModel:
        stamp = self.registry.stamp(reference)
        return self.versions().get(stamp) or self._loader.load(stamp)

    def _evict(self, keep: Target) -> None:
        """Drop the least recently used versions, but never the default, until the rest fit."""
        kept = {*keep.versions(), *self._targets.get(self.default or "", keep).versions()}
        by_last_use = sorted(self._targets.items(), key=lambda item: item[1].last_used)
        for reference, target in by_last_use:
            if self.count_bytes() <= self.max_bytes:
                return
            if not kept.issuperset(target.versions()):
                del self._targets[reference]
