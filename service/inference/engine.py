"""What the routes share: the catalog, the limits, and the threads for work that takes long."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import TypeVar

from ...compute.arrays import Matrix
from ...compute.threads import one_core
from ...models.columns.schema import Label
from ...models.store.registry import Registry
from ..http.messages import SMALL_BODY, Request
from ..settings import ServiceSettings
from .batcher import Batcher
from .catalog import Catalog
from .questions import Served
from .shadow import Copy, Shadows

Result = TypeVar("Result")

_SMALL_WORK = 3e7  # multiplications, about a millisecond


class Core:
    def __init__(self, settings: ServiceSettings, registry: Registry) -> None:
        self.settings, self.registry = settings, registry
        self.max_body = int(settings.max_body_mb * 2**20)
        self.catalog = Catalog(registry, settings.model, settings.max_loaded_mb * 2**20)
        self.batcher, self._shadows = Batcher(), Shadows()
        self._threads = ThreadPoolExecutor(2, thread_name_prefix="svmserve-request")
        # Several workers fill the cores between them.
        self._share = one_core if settings.worker_count > 1 else nullcontext

    async def served(self, request: Request, asked: str | None) -> Served:
        reference = self.catalog.reference(asked)
        if not (served := self.catalog.loaded(reference)):
            served = await asyncio.to_thread(self.catalog.load, reference)
        request.model, request.shadow = served.model.tag, self.catalog.shadow_of(reference)
        return served

    def mirror(
        self, request: Request, read: Callable[[Served], Matrix], predictions: Sequence[Label]
    ) -> None:
        if request.shadow:
            self._shadows.offer(Copy(request.shadow, read, predictions, request.size))

    @staticmethod
    def is_small(body: bytes, served: Served, rows: int) -> bool:
        """Whether to answer on the event loop, which saves two changes of thread."""
        return len(body) <= SMALL_BODY and rows * served.model.scorer.work <= _SMALL_WORK

    async def off_loop(self, request: Request, work: Callable[[], Result]) -> Result:
        def run() -> Result:
            with self._share():
                return work()

        request.take_slot()
        return await asyncio.get_running_loop().run_in_executor(self._threads, run)
