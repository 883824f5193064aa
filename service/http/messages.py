"""One HTTP request and its reply, as thin as ASGI allows."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
from starlette.types import Receive, Scope

from .errors import HttpError

if TYPE_CHECKING:
    from ..inference.questions import Served

SMALL_BODY = 1 << 16  # up to this size, a request is answered on the event loop
JSON = b"application/json"

_UPLOAD_SECONDS = 60
# What clients call a JSON body when they are not told to: curl -d sends the form type.
_AS_JSON = (JSON, b"application/x-www-form-urlencoded", b"text/plain", b"")

Headers = Sequence[tuple[bytes, bytes]]

encode_json = msgspec.json.Encoder().encode


class Reply(NamedTuple):
    body: bytes
    content_type: bytes = JSON
    status: int = 200
    headers: Headers = ()


def json_reply(content: Any, status: int = 200) -> Reply:
    return Reply(encode_json(content), JSON, status)


class Slots:
    """Counts the large requests in flight. Only the event loop touches it."""

    def __init__(self, count: int) -> None:
        self.free = count


class Request:
    model: str | None = None  # these two are for the access log
    rows: int | None = None
    shadow: "Served | None" = None
    size = 0  # of the body

    def __init__(self, scope: Scope, receive: Receive, slots: Slots) -> None:
        self.scope, self._receive, self._slots = scope, receive, slots
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        self._has_slot = False

    def check_content_type(self, *also: bytes) -> None:
        given = self.headers.get(b"content-type", JSON)
        if given != JSON and given.partition(b";")[0].strip().lower() not in _AS_JSON + also:
            raise HttpError(415, "The body must be JSON, sent as application/json.")
        if self.headers.get(b"content-encoding", b"identity") != b"identity":
            raise HttpError(415, "The body must not be compressed.")

    def take_slot(self) -> None:
        if not self._has_slot:
            if not self._slots.free:
                raise HttpError(503, "The server is busy: try again shortly.", retry_after=1)
            self._slots.free -= 1
            self._has_slot = True

    def close(self) -> None:
        self._slots.free += self._has_slot

    async def body(self, limit: int) -> bytes:
        self._admit(int(self.headers.get(b"content-length", 0)), limit)
        parts: list[bytes] = []
        size, is_whole = 0, False
        if not self._has_slot:  # a timer costs more than a small request, which holds nothing up
            message = await self._receive()
            parts.append(message.get("body", b""))
            size, is_whole = len(parts[0]), not message.get("more_body")
            self._admit(size, limit)
        if not is_whole:
            try:
                async with asyncio.timeout(_UPLOAD_SECONDS):
                    while not is_whole:
                        message = await self._receive()
                        parts.append(message.get("body", b""))
                        size, is_whole = size + len(parts[-1]), not message.get("more_body")
                        self._admit(size, limit)
            except TimeoutError:
                raise HttpError(408, "The body came too slowly.", connection="close") from None
        return b"".join(parts)

    def _admit(self, size: int, limit: int) -> None:
        self.size = size
        if size > limit:
            raise HttpError(413, f"A body may hold at most {limit} bytes.")
        if size > SMALL_BODY:
            self.take_slot()
