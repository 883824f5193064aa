"""One gRPC request: who sent it, its message coming in, and its share of the worker."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar
from urllib.parse import unquote

import grpc
from google.protobuf.message import DecodeError

from ..http.errors import HttpError
from ..inference.calls import Call
from ..inference.capacity import SMALL_BYTES, Share
from ..inference.engine import Engine
from ..inference.errors import BusyError, MalformedError

Result = TypeVar("Result")

# gRPC tells a message's size only once it is whole. One that takes longer than this to arrive
# counts as the largest that is allowed.
_PROMPT_SECONDS = 0.5
_SLOW_TO_PARSE = 1 << 21  # bytes


class Request:
    call: Call | None = None  # for the access log

    def __init__(self, engine: Engine, context: Any) -> None:
        self.engine = engine
        self.share = Share(engine.capacity)
        self.headers = {
            key.encode(): value.encode()
            for key, value in context.invocation_metadata()
            if isinstance(value, str)
        }
        self.size = 0  # of the message
        self._context = context
        self._has_ended = False
        context.add_done_callback(self._end)  # once the reply has gone, or the caller has

    def peer(self) -> tuple[str, int]:
        """The caller's address and port, from a text such as ipv6:%5B::1%5D:50000."""
        address, _, port = self._context.peer().partition(":")[2].rpartition(":")
        return unquote(address).strip("[]"), int(port or 0)

    def is_abandoned(self) -> bool:
        return self._has_ended

    async def read(self, kind: Any) -> Any:
        """The request's message, of this protocol buffer class."""
        content = await self._receive()
        if content is grpc.aio.EOF:
            raise MalformedError("The request has no message.")
        self.size = len(content)
        if self.size > SMALL_BYTES or self.share.size:
            self.share.reserve(self.size)
        try:
            return await self.parse(partial(kind.FromString, content))
        except DecodeError:
            raise MalformedError(f"The message is no {kind.__name__}.") from None

    async def parse(self, parse: Callable[[], Result]) -> Result:
        if self.size < _SLOW_TO_PARSE:
            return parse()
        return await self.run_on_thread(parse)

    async def run_on_thread(self, work: Callable[[], Result]) -> Result:
        return await self.engine.run_on_thread(work, self.share, self.is_abandoned)

    async def _receive(self) -> Any:
        loop = asyncio.get_running_loop()
        settings = self.engine.settings
        refusal: Exception = HttpError(408, "The message came too slowly.")

        def give_up() -> None:
            if not deadline.expired():
                deadline.reschedule(loop.time())

        def note_delay() -> None:
            nonlocal refusal
            deadline.reschedule(loop.time() + settings.upload_timeout)
            try:
                self.share.reserve(settings.max_body_bytes)
                self.share.wait_on_client(give_up)
            except BusyError as error:
                refusal = error
                give_up()

        timer = loop.call_later(_PROMPT_SECONDS, note_delay)
        try:
            async with asyncio.timeout(None) as deadline:
                return await self._context.read()
        except TimeoutError:
            raise refusal from None
        finally:
            timer.cancel()
            self.share.stop_waiting()

    def _end(self, context: Any) -> None:
        self._has_ended = True
        self.share.release()
