"""The one shape of error reply, and the one place that gives an exception its status."""

import logging
from collections.abc import Sequence

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from ...errors import InputError, NotFoundError, SvmserveError, UnsupportedError
from ..faults import describe
from ..inference.errors import (
    AbandonedError,
    CallError,
    Detail,
    InvalidError,
    MalformedError,
    TooLargeError,
)
from .replies import Headers, Reply, encode_json

_RETRY_SOON = [(b"retry-after", b"1")]

# The first that fits. 499 is nginx's status for a client that left; only logs and metrics see it.
_STATUSES: dict[type[Exception], int] = {
    MalformedError: 400,
    NotFoundError: 404,
    UnsupportedError: 409,
    TooLargeError: 413,
    InvalidError: 422,
    InputError: 422,
    AbandonedError: 499,
    SvmserveError: 503,  # the worker is busy, or the store or a version is damaged
}

log = logging.getLogger(__name__)


class ErrorReply(TypedDict):
    error: str
    details: list[Detail]


class HttpError(Exception):
    """A refusal by the transport, with its status. The engine raises none."""

    def __init__(self, status: int, message: str, headers: Headers = ()) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers


def status_of(error: Exception) -> int:
    if isinstance(error, HttpError):
        return error.status
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return status
    return 500


def error_body(message: str, details: Sequence[Detail] = ()) -> bytes:
    return encode_json(ErrorReply(error=message, details=list(details)))


def message_of(error: Exception, request_id: str) -> str:
    """What the caller is told. An unforeseen error goes to the log instead."""
    if status_of(error) != 500:
        return str(error)
    log.error("Request %s failed with %s", request_id, describe(error))
    return f"The server failed on request {request_id}."


def error_reply(error: Exception, request_id: str) -> Reply:
    status = status_of(error)
    details = error.details if isinstance(error, CallError) else ()
    reply = Reply([error_body(message_of(error, request_id), details)], status=status)
    if isinstance(error, HttpError):
        reply.headers = error.headers
    if status == 503:
        reply.headers = _RETRY_SOON
    return reply
