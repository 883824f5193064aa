"""The one way from a call to its answer: route, check the limits, read, score, tell the observers.

Every transport uses an engine in the same way, on one event loop:

    share = Share(engine.capacity)
    try:
        answer = await engine.infer(Call(..., share=share))
        ...  # encode the answer and send it
    finally:
        share.release()
"""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from typing import TypeVar, cast

from msgspec import Raw

from ...compute.threads import StoppedError, checkpoint, one_core, stopping_when
from ...models.columns.rows import Rows
from ...models.store.registry import Registry
from ..faults import report_fault
from ..settings import MEGABYTE, ServiceSettings
from .batcher import Batcher
from .calls import Answer, Call, Inputs, Instances
from .capacity import Capacity, Share
from .catalog import Catalog
from .errors import AbandonedError, InvalidError
from .limits import Limits
from .observers import Answered, Log, Observer, count_in_metrics
from .questions import answer_question, check_can_answer, warnings_about
from .routing import Route, route_call

Result = TypeVar("Result")

# One large call can be parsed while another is scored, which needs no GIL.
_THREADS = 2


class Engine:
    def __init__(self, settings: ServiceSettings, registry: Registry) -> None:
        self.settings = settings
        self.registry = registry
        self.catalog = Catalog(
            registry, default=settings.model, max_bytes=settings.max_loaded_mb * MEGABYTE
        )
        self.capacity = Capacity(
            slots=settings.max_in_flight, memory=int(settings.max_held_mb * MEGABYTE)
        )
        self.limits = Limits(settings)
        self.observers: list[Observer] = [count_in_metrics]
        self.log: Log | None = None
        self._batcher = Batcher(self._answer)
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="svmserve-request")
        self._has_sibling_workers = settings.worker_count > 1

    async def infer(self, call: Call) -> Answer:
        """Small calls are answered on the event loop, and large ones on a thread."""
        route = await route_call(self.catalog, call)
        call.model = route.version.model
        call.row_count = call.inputs.count_rows(call.model.schema)
        check_can_answer(call.model, call.question)
        held_bytes = self.limits.check(call, route.version)
        self._settle_ids(call)
        if held_bytes:
            call.share.reserve(held_bytes)
            work = partial(self._answer, route, [call])
            answers = await self.run_on_thread(work, call.share, call.is_abandoned)
            return answers[0]
        if isinstance(call.inputs, Instances) and not self._batcher.skips_next_call():
            return await self._batcher.submit(route, call)
        return self._answer(route, [call])[0]

    async def run_on_thread(
        self, work: Callable[[], Result], share: Share, is_abandoned: Callable[[], bool]
    ) -> Result:
        """Do long work for a call, in a slot. Transports parse and encode large messages so."""

        def run() -> Result:
            # Several workers fill the cores between them.
            cores = one_core() if self._has_sibling_workers else nullcontext()
            with cores, stopping_when(is_abandoned):
                checkpoint()
                return work()

        share.take_slot()
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, run)
        except StoppedError:
            raise AbandonedError("The caller has gone.") from None

    def _settle_ids(self, call: Call) -> None:
        if call.ids is None:
            if self.log:
                call.ids = self.log.new_ids(call.row_count)
        elif len(call.ids) != call.row_count:
            raise InvalidError(
                f"Give one id for each row: the request has {len(call.ids)} for {call.row_count}."
            )

    def _answer(self, route: Route, calls: Sequence[Call]) -> list[Answer]:
        """An answer for each call. Several calls must all have `Instances`, and one question."""
        version = route.version
        inputs = _joined_inputs(calls)
        rows = inputs.read(version)
        unusual = version.model.inspector.inspect(rows)
        answer = answer_question(version, calls[0].question, rows, unusual)

        answered = Answered(
            route=route, calls=calls, inputs=inputs, rows=rows, unusual=unusual, answer=answer
        )
        observers = () if calls[0].question.is_trial else self.observers
        for observe in observers:
            try:
                observe(answered)
            except Exception as error:
                report_fault("observer", error)

        if len(calls) == 1:
            return [answer]
        return _split(answer, rows, calls)


def _joined_inputs(calls: Sequence[Call]) -> Inputs:
    if len(calls) == 1:
        return calls[0].inputs
    texts: list[Raw] = []
    size = 0
    for call in calls:
        texts += cast(Instances, call.inputs).texts
        size += call.inputs.size
    return Instances(texts, size)


def _split(answer: Answer, rows: Rows, calls: Sequence[Call]) -> list[Answer]:
    """Each call's part of an answer, with the warnings about its own rows."""
    parts = []
    first = 0
    for call in calls:
        last = first + call.row_count
        part = answer.part(first, last)
        if answer.warnings:
            unusual = answer.model.inspector.inspect(rows[first:last])
            part.warnings = warnings_about(answer.model, unusual)
        parts.append(part)
        first = last
    return parts
