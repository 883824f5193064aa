"""Small calls that arrive within two turns of the event loop are answered together.

No timer waits for a batch to fill, and a row's answer does not depend on its neighbours. If a batch
fails, each call is answered alone, so that only the bad one fails.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from .calls import Answer, Call, Question
from .routing import Route

_MAX_CALLS = 64  # so that a batch of small calls is itself bounded

# A caller who is alone gains nothing from the extra turns. After this many batches of one call,
_LONE_BATCHES = 4
# this many calls are answered at once, before batching is tried again.
_UNBATCHED_CALLS = 16

_Waiting = tuple[Call, asyncio.Future[Answer]]


class Batcher:
    def __init__(self, answer: Callable[[Route, Sequence[Call]], list[Answer]]) -> None:
        self._answer = answer
        self._batches: dict[tuple[Route, Question], list[_Waiting]] = {}
        self._lone_batches = 0
        self._calls_to_skip = 0

    def skips_next_call(self) -> bool:
        if self._calls_to_skip == 0:
            return False
        self._calls_to_skip -= 1
        return True

    def submit(self, route: Route, call: Call) -> asyncio.Future[Answer]:
        loop = asyncio.get_running_loop()
        batch = self._batches.setdefault((route, call.question), [])
        if not batch:
            # Two turns: requests that are read in the first reach this line in the second.
            loop.call_soon(loop.call_soon, self._close_batch, route, call.question)
        future = loop.create_future()
        batch.append((call, future))
        return future

    def _close_batch(self, route: Route, question: Question) -> None:
        batch = self._batches.pop((route, question))
        batch = [(call, future) for call, future in batch if not future.cancelled()]
        if len(batch) == 1:
            self._lone_batches += 1
        else:
            self._lone_batches = 0
        if self._lone_batches > _LONE_BATCHES:
            self._calls_to_skip = _UNBATCHED_CALLS
        for first in range(0, len(batch), _MAX_CALLS):
            self._settle(route, batch[first : first + _MAX_CALLS])

    def _settle(self, route: Route, batch: list[_Waiting]) -> None:
        if len(batch) > 1:
            with suppress(Exception):
                answers = self._answer(route, [call for call, _ in batch])
                for (_, future), answer in zip(batch, answers, strict=True):
                    future.set_result(answer)
                return
        for call, future in batch:
            try:
                future.set_result(self._answer(route, [call])[0])
            except Exception as error:
                future.set_exception(error)
