"""uvicorn's HTTP/1.1 connection, with what it lacks for facing any client.

- Every wait on the client has a deadline, which `ConnectionWatch` checks.
- Headers have a size limit, and pipelined requests are read no faster than they are answered.
- A request that offers an upgrade, as Java's client and `curl --http2` do, keeps its body.
"""

import asyncio
from collections.abc import Sized
from enum import Enum, auto
from time import monotonic
from typing import Any

import httptools
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from ..metrics import count_request
from ..settings import TIMEOUTS_PER_UPLOAD
from .errors import error_body
from .watch import ConnectionWatch

CLIENT_KEY = "svmserve.client"  # in the ASGI scope

_MAX_HEADER_BYTES = 1 << 16
_TIMEOUT_AT_SHUTDOWN = 4


class Client:
    """The other end of a request. Under another ASGI server, nothing is known about it."""

    is_late = False  # with its upload

    def is_gone(self) -> bool:
        return False

    def end_upload(self) -> None:
        """Set `is_late`, and wake the request that waits for its body."""

    def disconnect(self) -> None:
        """Drop the connection, and whatever is unsent."""

    def join_head_and_body(self) -> None:
        """Send the head of the coming reply together with its body, which must be one message."""


class _Reading(Enum):
    NOTHING = auto()
    HEADERS = auto()
    BODY = auto()


# Looking up a member is slow before Python 3.12, and these are needed for every request.
_NOTHING = _Reading.NOTHING
_HEADERS = _Reading.HEADERS
_BODY = _Reading.BODY


class _PipelineFlow(FlowControl):
    """Reads no more while whole requests are waiting their turn."""

    def __init__(self, transport: asyncio.Transport, pipeline: Sized) -> None:
        super().__init__(transport)
        self._pipeline = pipeline

    def resume_reading(self) -> None:
        if self.read_paused and not self._pipeline:
            super().resume_reading()


class _JoinedWrites:
    """Stands in for one reply's transport. A write costs a tenth of a small request."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head = b""

    def write(self, data: bytes) -> None:
        if self._head:
            self._transport.write(self._head + data)
        else:
            self._head = data

    def close(self) -> None:
        self._transport.close()


class Connection(HttpToolsProtocol, Client):
    def __init__(self, *, watch: ConnectionWatch, timeout: float, **options: Any) -> None:
        super().__init__(**options)
        self._watch = watch
        self._timeout = timeout
        self._reading = _NOTHING
        self._header_bytes = 0
        self._unsent_bytes = 0
        self._began = monotonic()  # the headers, the body, or the idleness
        self._last_sent = self._began
        self.last_heard = self._began

    # What a request can ask of its client

    def is_gone(self) -> bool:
        return self.transport.is_closing()

    def end_upload(self) -> None:
        self.is_late = True
        self.cycle.message_event.set()

    def disconnect(self) -> None:
        self.transport.abort()

    def join_head_and_body(self) -> None:
        # Under pipelining, `cycle` is a later request's. A reply to HEAD has no second write.
        if not self.pipeline and self.cycle.scope["method"] != "HEAD":
            self.cycle.transport = _JoinedWrites(self.transport)  # type: ignore[assignment]

    # Deadlines

    def is_waiting_on_client(self) -> bool:
        if self._unsent_bytes or (self._reading is _BODY and not self.pipeline):
            return True
        return self.cycle is None or self.cycle.response_complete

    def check_deadlines(self, now: float) -> None:
        unsent_bytes = self.transport.get_write_buffer_size()
        if unsent_bytes != self._unsent_bytes:
            self._unsent_bytes = unsent_bytes
            self._last_sent = now
        if not self.is_waiting_on_client():
            return
        waited = now - self._began
        if unsent_bytes:
            if now - self._last_sent > self._timeout:
                self.disconnect()
        elif self._reading is _BODY:
            is_silent = now - self.last_heard > self._timeout
            if is_silent or waited > TIMEOUTS_PER_UPLOAD * self._timeout:
                self._give_up_on_body()
        elif self._reading is _HEADERS:
            if waited > self._timeout:
                self._refuse(408, "The headers came too slowly.")
        elif waited > self.timeout_keep_alive:
            self.transport.close()

    def _give_up_on_body(self) -> None:
        if self.cycle.response_complete:
            self.transport.close()
        else:
            self.end_upload()

    def _refuse(self, status: int, message: str) -> None:
        """Answer a request that never reaches the application, and close."""
        if self.transport.is_closing():
            return
        body = error_body(message)
        headers = b"content-type: application/json\r\ncontent-length: %d\r\n" % len(body)
        self.transport.write(STATUS_LINE[status] + headers + b"connection: close\r\n\r\n" + body)
        self.transport.close()
        count_request("other", status, monotonic() - self._began)

    # asyncio's and uvicorn's callbacks

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.flow = _PipelineFlow(transport, self.pipeline)
        self._watch.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._watch.discard(self)
        # These refer back to this object, and would keep their buffers until a collection.
        self.pipeline.clear()
        if self.cycle is not None:
            self.cycle.body.clear()

    def data_received(self, data: bytes) -> None:
        self.last_heard = monotonic()
        self._header_bytes += len(data)
        while data:
            try:
                self.parser.feed_data(data)
                break
            except httptools.HttpParserUpgrade as upgrade:
                data = self._decline_upgrade(rest=data[upgrade.args[0] :])
            except httptools.HttpParserError:
                self._refuse(400, "The request is not valid HTTP/1.1.")
                return
        if self._header_bytes > _MAX_HEADER_BYTES:
            self._refuse(431, f"The headers may hold at most {_MAX_HEADER_BYTES} bytes.")

    def resume_writing(self) -> None:
        super().resume_writing()
        self._last_sent = monotonic()

    def on_response_complete(self) -> None:
        """As uvicorn's, but without a keep-alive timer for each request."""
        self.server_state.total_requests += 1
        self._began = self.last_heard = monotonic()
        if self.transport.is_closing():
            return
        if self.pipeline:
            self._start_asgi_task(*self.pipeline.pop())
        self.flow.resume_reading()

    def shutdown(self) -> None:
        super().shutdown()
        self._timeout = min(self._timeout, _TIMEOUT_AT_SHUTDOWN)

    # The parser's callbacks

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self.scope[CLIENT_KEY] = self  # type: ignore[literal-required]
        self._reading = _HEADERS
        self._began = self.last_heard

    def on_headers_complete(self) -> None:
        if self.parser.should_upgrade():
            return  # `_decline_upgrade` has the request parsed again
        super().on_headers_complete()
        self._reading = _BODY
        self._began = self.last_heard
        self._header_bytes = 0

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        self._header_bytes = 0

    def on_message_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        super().on_message_complete()
        self._reading = _NOTHING
        self.flow.resume_reading()  # or a client that leaves would go unnoticed

    def _decline_upgrade(self, rest: bytes) -> bytes:
        """The request again, without its Upgrade header, for a new parser.

        The parser takes whatever follows such headers for another protocol, but a server is free
        to ignore the offer (RFC 9110, section 7.8), and then it is the body.
        """
        method = self.parser.get_method()
        if method == b"CONNECT":
            self._refuse(400, "This server is no proxy.")
            return b""
        version = self.parser.get_http_version().encode()
        lines = [b"%b %b HTTP/%b" % (method, self.url, version)]
        for name, value in self.headers:
            if name != b"upgrade":
                lines.append(name + b": " + value)
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn does
        return b"\r\n".join(lines) + b"\r\n\r\n" + rest
