"""The one shape of error reply, and the one place that gives an exception its status."""

import logging
import traceback
from collections.abc import Sequence
from typing import Any

from typing_extensions import TypedDict

from ...errors import DamagedModelError, InputError, NotFoundError, UnsupportedError

MAX_DETAILS = 20

_STATUSES = {NotFoundError: 404, UnsupportedError: 409, InputError: 422, DamagedModelError: 503}

log = logging.getLogger(__name__)


class Detail(TypedDict):
    row: int | None
    column: str | None
    message: str


class ErrorReply(TypedDict):
    error: str
    details: list[Detail]


class HttpError(Exception):
    def __init__(
        self, status: int, message: str, details: Sequence[Detail] = (), **headers: Any
    ) -> None:
        super().__init__(message)
        self.status = status
        self.reply = ErrorReply(error=message, details=list(details[:MAX_DETAILS]))
        self.headers = [
            (name.replace("_", "-").encode(), str(value).encode())
            for name, value in headers.items()
        ]


def detail(row: int | None, column: str | None, message: str) -> Detail:
    return {"row": row, "column": column, "message": message}


def bad_rows(details: Sequence[Detail], count: int) -> HttpError:
    """A refusal of `count` rows, whose sentence gives the first problem."""
    first = details[0]
    place = f"row {first['row']}" + (f", column {first['column']!r}" if first["column"] else "")
    lead = "1 row is" if count == 1 else f"{count} rows are"
    return HttpError(422, f"{lead} invalid; {place}: {first['message']}.", details)


def as_http_error(error: Exception, request_id: str) -> HttpError:
    if isinstance(error, HttpError):
        return error
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return HttpError(status, str(error))
    # The exception's own text is left out, since it may quote a user's values.
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("Request %s failed with %s\n%s", request_id, type(error).__name__, frames)
    return HttpError(500, f"The server failed on request {request_id}.")
