"""Why a call is refused. Each transport turns these into its own statuses."""

from collections.abc import Sequence

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from ...errors import SvmserveError

MAX_DETAILS = 20


class Detail(TypedDict):
    """What is wrong or unusual, and where. Rows count from 0."""

    row: int | None
    column: str | None
    message: str


class CallError(SvmserveError):
    """A refusal in one sentence, with the first few of its details."""

    def __init__(self, message: str, details: Sequence[Detail] = ()) -> None:
        super().__init__(message)
        self.details = list(details[:MAX_DETAILS])


class MalformedError(CallError):
    """The bytes cannot be parsed."""


class InvalidError(CallError):
    """The call can be parsed, but a key, a tensor or a row is wrong."""


class TooLargeError(CallError):
    """The call or its answer would pass a limit."""


class BusyError(CallError):
    """The worker has no room for the call now. It may be sent again."""


class AbandonedError(CallError):
    """The caller has gone, so the work was dropped."""


def detail(row: int | None, column: str | None, message: str) -> Detail:
    return {"row": row, "column": column, "message": message}


def bad_rows(details: Sequence[Detail], count: int) -> InvalidError:
    """A refusal of `count` rows, whose sentence gives the first problem."""
    first = details[0]
    place = f"row {first['row']}"
    if first["column"]:
        place += f", column {first['column']!r}"
    subject = "1 row is" if count == 1 else f"{count} rows are"
    return InvalidError(f"{subject} invalid; {place}: {first['message']}.", details)


def too_many_rows(limit: int) -> TooLargeError:
    return TooLargeError(f"A request may hold at most {limit} rows.")
