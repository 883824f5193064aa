"""Observers hear of every answer, and can neither change it nor make it fail."""

from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec import Struct

from ...models.columns.rows import Rows
from ...models.inspection.unusual import UnusualCells
from ..rows.envelope import Feedback, RowId
from .calls import Answer, Call, Inputs
from .routing import Route


class Answered(Struct, kw_only=True):
    """Calls that were answered together. The fields below `calls` hold their rows, in order."""

    route: Route
    calls: Sequence[Call]
    inputs: Inputs
    rows: Rows
    unusual: list[UnusualCells]
    answer: Answer


# It is called on the event loop or on a request's thread, before the reply is sent. So it must be
# safe for threads, and leave any slow work to a thread of its own.
Observer = Callable[[Answered], None]


class Log(Protocol):
    """What the prediction log does besides observing."""

    def new_ids(self, count: int) -> Sequence[RowId]: ...

    def add_feedback(self, name: str, feedback: Feedback) -> None: ...

    def close(self) -> None:
        """Write what is held. Call this once the last reply has gone."""


def count_in_metrics(answered: Answered) -> None:
    answered.route.version.counters.count(answered.answer.labels, answered.unusual)
