"""The gRPC server, on the event loop that answers HTTP, behind the same guard and metrics."""

import asyncio
import time
from typing import Any

import grpc
from grpc import StatusCode

from ..http.errors import message_of, status_of
from ..http.guard import Guard
from ..inference.engine import Engine
from ..observers.requests import RequestRecorder
from ..settings import ServiceSettings
from .methods import METHODS, SERVICE, Method
from .requests import Request

_CODES = {  # by HTTP's status
    400: StatusCode.INVALID_ARGUMENT,
    401: StatusCode.UNAUTHENTICATED,
    403: StatusCode.PERMISSION_DENIED,
    404: StatusCode.NOT_FOUND,
    408: StatusCode.DEADLINE_EXCEEDED,
    409: StatusCode.FAILED_PRECONDITION,
    413: StatusCode.RESOURCE_EXHAUSTED,
    422: StatusCode.INVALID_ARGUMENT,
    499: StatusCode.CANCELLED,
    500: StatusCode.INTERNAL,
    503: StatusCode.UNAVAILABLE,
}
_ABANDONED = 499

_MAX_REQUESTS = 4096  # at once, for each worker
_LONGEST_MESSAGE = 600  # characters of a refusal. Clients drop trailers of over 8 kB
# Clients reconnect without noticing. That spreads them over new workers and replicas, and ends a
# reply that is never read.
_CONNECTION_SECONDS = 300
_SHUTDOWN_SECONDS = 3


class GrpcServer:
    def __init__(self, *, engine: Engine, recorder: RequestRecorder) -> None:
        self._engine = engine
        self._recorder = recorder
        self._guard = Guard(engine.settings)
        handlers = {name: self._handler(name, method) for name, method in METHODS.items()}
        self._server = grpc.aio.server(
            handlers=[grpc.method_handlers_generic_handler(SERVICE, handlers)],
            options=list(_options(engine.settings).items()),
            maximum_concurrent_rpcs=_MAX_REQUESTS,
        )

    async def start(self, host: str, port: int) -> None:
        if ":" in host:
            host = f"[{host}]"
        self._server.add_insecure_port(f"{host}:{port}")
        await self._server.start()

    async def stop(self) -> None:
        await self._server.stop(_SHUTDOWN_SECONDS)

    def _handler(self, name: str, method: Method) -> Any:
        """On the wire a stream of one message is a unary call.

        Handled as a stream, its message is read only once the guard has passed it, and under a
        deadline.
        """

        async def answer(messages: Any, context: Any) -> Any:
            return await self._answer(name, method, context)

        return grpc.stream_unary_rpc_method_handler(answer)

    async def _answer(self, name: str, method: Method, context: Any) -> Any:
        started = time.perf_counter()
        request = Request(self._engine, context)
        request_id = self._recorder.request_id(request.headers.get(b"x-request-id"))
        status = 200
        try:
            if not method.is_public:
                self._guard.check(request.headers, request.peer())
            reply = await method.answer(request, await request.read(method.message_class))
            return reply.SerializeToString()
        except asyncio.CancelledError:  # the caller has left, or its own deadline has passed
            status = _ABANDONED
            raise
        except Exception as error:
            status = status_of(error)
            message = message_of(error, request_id.decode())
            error.__traceback__ = None  # its frames hold the rows, in a cycle
        finally:
            self._recorder.record(request_id, f"/{SERVICE}/{name}", status, started, request.call)
        return await context.abort(_CODES[status], message[:_LONGEST_MESSAGE])


def _options(settings: ServiceSettings) -> dict[str, int]:
    patience = _milliseconds(settings.client_timeout)
    return {
        "grpc.so_reuseport": settings.worker_count > 1,  # the system shares out the connections
        "grpc.max_receive_message_length": settings.max_body_bytes,
        "grpc.server_handshake_timeout_ms": patience,
        # A client that has gone silent is pinged, and dropped unless it answers.
        "grpc.keepalive_time_ms": patience,
        "grpc.keepalive_timeout_ms": patience,
        "grpc.http2.ping_timeout_ms": patience,
        "grpc.max_connection_idle_ms": _milliseconds(settings.keep_alive),
        "grpc.max_connection_age_ms": _milliseconds(_CONNECTION_SECONDS),
        "grpc.max_connection_age_grace_ms": _milliseconds(settings.upload_timeout),
    }


def _milliseconds(seconds: float) -> int:
    return min(int(1000 * seconds), 2**31 - 1)
