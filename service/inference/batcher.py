"""Small requests that arrive within two turns of the event loop are scored together.

No timer waits for a batch to fill, and a row's answer does not depend on its neighbours. If a batch
fails, each request is answered alone, so that only the bad one fails.
"""

import asyncio
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec import Raw

from .questions import PER_REQUEST, Question, Served

# A caller who is alone gains nothing from the extra turns, so this many requests then skip them.
_DIRECT_RUN = 16


class _Waiting(NamedTuple):
    instances: list[Raw]
    reply: asyncio.Future[dict[str, Any]]


class Batcher:
    def __init__(self) -> None:
        self._waiting: dict[tuple[Served, Question], list[_Waiting]] = {}
        self._lone_turns = 0
        self._direct = 0

    async def ask(self, served: Served, question: Question, instances: list[Raw]) -> dict[str, Any]:
        if self._direct:
            self._direct -= 1
            return question(served, served.reader.read(instances))
        loop = asyncio.get_running_loop()
        if not (batch := self._waiting.setdefault((served, question), [])):
            # Two turns: requests that are read in the first reach this line in the second.
            loop.call_soon(loop.call_soon, self._answer, served, question)
        batch.append(waiting := _Waiting(instances, loop.create_future()))
        return await waiting.reply

    def _answer(self, served: Served, question: Question) -> None:
        batch = [each for each in self._waiting.pop((served, question)) if not each.reply.done()]
        self._lone_turns = self._lone_turns + 1 if len(batch) == 1 else 0
        if self._lone_turns > 4:
            self._direct = _DIRECT_RUN
        if len(batch) > 1:
            with suppress(Exception):
                for each, reply in zip(batch, _together(served, question, batch), strict=True):
                    each.reply.set_result(reply)
                return
        for instances, future in batch:
            try:
                future.set_result(question(served, served.reader.read(instances)))
            except Exception as error:
                future.set_exception(error)


def _together(served: Served, question: Question, batch: list[_Waiting]) -> list[dict[str, Any]]:
    rows = served.reader.read([row for each in batch for row in each.instances])
    whole = question(served, rows)
    has_warnings, per_row = whole.pop("warnings", None), whole.keys() - PER_REQUEST
    replies, first = [], 0
    for each in batch:
        reply, last = whole.copy(), first + len(each.instances)
        for key in per_row:
            reply[key] = whole[key][first:last]
        if has_warnings and (warnings := served.warnings(served.inspect(rows[first:last]))):
            reply["warnings"] = warnings
        replies.append(reply)
        first = last
    return replies
