"""The one shape of error reply, and the one place that gives an exception its status."""

import logging
import traceback
from collections.abc import Sequence
from typing import Any

from typing_extensions import TypedDict

from ...errors import DamagedModelError, InputError, NotFoundError, UnsupportedError
from ..inference.errors import MAX_DETAILS, Detail, InvalidError, MalformedError, TooLargeError

_STATUSES = {
    MalformedError: 400,
    InvalidError: 422,
    TooLargeError: 413,
    NotFoundError: 404,
    UnsupportedError: 409,
    InputError: 422,
    DamagedModelError: 503,
}

log = logging.getLogger(__name__)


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


def as_http_error(error: Exception, request_id: str) -> HttpError:
    if isinstance(error, HttpError):
        return error
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return HttpError(status, str(error), getattr(error, "details", ()))
    # The exception's own text is left out, since it may quote a user's values.
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("Request %s failed with %s\n%s", request_id, type(error).__name__, frames)
    return HttpError(500, f"The server failed on request {request_id}.")
