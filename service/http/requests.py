"""One HTTP request, as thin as ASGI allows: its body coming in, and its reply going out."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

from starlette.types import Message, Receive, Scope, Send

from ..inference.calls import Call, Inputs, Question
from ..inference.capacity import SMALL_BYTES, Share
from ..inference.engine import Engine
from ..inference.errors import AbandonedError, TooLargeError
from ..rows.envelope import RowId
from .connection import CLIENT_KEY, Client
from .errors import HttpError
from .replies import JSON, Reply

Result = TypeVar("Result")

# What clients call a JSON body when they are not told to: curl -d sends the form type.
_AS_JSON = (JSON, b"application/x-www-form-urlencoded", b"text/plain", b"")
_SLOW_TO_PARSE = 1 << 21  # bytes of JSON that take milliseconds even to skim
_PIECE_BYTES = 1 << 18  # of a large reply, handed to the socket at a time

_UNWATCHED = Client()


class Request:
    call: Call | None = None  # for the access log

    def __init__(self, engine: Engine, scope: Scope, receive: Receive) -> None:
        self.engine = engine
        self.scope = scope
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        self.share = Share(engine.capacity)
        self._client: Client = scope.get(CLIENT_KEY, _UNWATCHED)
        self._receive = receive

    def check_content_type(self, *also_allowed: bytes) -> None:
        content_type = self.headers.get(b"content-type", JSON)
        if content_type != JSON:
            media_type = content_type.partition(b";")[0].strip().lower()
            if media_type not in _AS_JSON + also_allowed:
                raise HttpError(415, "The body must be JSON, sent as application/json.")
        if self.headers.get(b"content-encoding", b"identity") != b"identity":
            raise HttpError(415, "The body must not be compressed.")

    async def read_body(self, limit: int) -> bytes:
        if int(self.headers.get(b"content-length", 0)) > limit:
            raise _too_long(limit)
        message = await self._receive()
        body: bytes = message.get("body", b"")
        is_whole = message.get("more_body") is False
        if is_whole and len(body) <= min(limit, SMALL_BYTES):
            return body
        return await self._read_in_parts(message, limit)

    async def parse(self, parse: Callable[[], Result], json_bytes: int) -> Result:
        if json_bytes < _SLOW_TO_PARSE:
            return parse()
        return await self.engine.run_on_thread(parse, self.share, self._client.is_gone)

    def new_call(
        self, reference: str | None, question: Question, inputs: Inputs, ids: Sequence[RowId] | None
    ) -> Call:
        self.call = Call(
            reference=reference,
            question=question,
            inputs=inputs,
            share=self.share,
            is_abandoned=self._client.is_gone,
            routing_key=self.headers.get(b"x-routing-key"),
            ids=ids,
        )
        return self.call

    async def encode_on_thread(self, encode: Callable[[], Reply]) -> Reply:
        return await self.engine.run_on_thread(encode, self.share, self._client.is_gone)

    async def send_reply(self, send: Send, reply: Reply, request_id: bytes) -> None:
        if self._client.is_gone():
            return
        size = sum(map(len, reply.parts))
        headers = [
            (b"content-type", reply.content_type),
            (b"content-length", b"%d" % size),
            (b"x-request-id", request_id),
            *reply.headers,
        ]
        start = {"type": "http.response.start", "status": reply.status, "headers": headers}
        if self.share.has_slot or size > SMALL_BYTES:
            self.share.account_for(size)
            self.share.wait_on_client(self._client.disconnect)
        if size <= SMALL_BYTES:
            self._client.join_head_and_body()
            await send(start)
            await send({"type": "http.response.body", "body": b"".join(reply.parts)})
        else:
            await send(start)
            await self._send_in_pieces(send, reply)

    async def _read_in_parts(self, message: Message, limit: int) -> bytes:
        """An upload holds the memory that has arrived, and no slot, so a stalled one is cheap."""
        parts: list[bytes] = []
        size = 0
        self.share.wait_on_client(self._client.end_upload)
        while True:
            if message["type"] == "http.disconnect":
                raise AbandonedError("The client left before the body was whole.")
            parts.append(message.get("body", b""))
            size += len(parts[-1])
            if size > limit:
                raise _too_long(limit)
            if self._client.is_late:
                raise HttpError(408, "The body came too slowly.", [(b"connection", b"close")])
            self.share.note_progress(len(parts[-1]))
            self.share.reserve(size)
            if not message.get("more_body"):
                self.share.stop_waiting()
                return b"".join(parts)
            message = await self._receive()

    async def _send_in_pieces(self, send: Send, reply: Reply) -> None:
        """Each `send` waits for the one before to leave, so the share lasts until the end."""
        parts = deque(reply.parts)
        reply.parts.clear()  # so that each part is freed once it is sent
        while parts:
            part = parts.popleft()
            for first in range(0, len(part), _PIECE_BYTES):
                if self._client.is_gone():
                    return
                piece = part[first : first + _PIECE_BYTES]
                await send({"type": "http.response.body", "body": piece, "more_body": True})
                self.share.note_progress(len(piece))
        await send({"type": "http.response.body"})


def _too_long(limit: int) -> TooLargeError:
    return TooLargeError(f"A body may hold at most {limit} bytes.")
