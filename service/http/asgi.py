"""The ASGI application. It stands in front of BentoML's, whose middleware costs more than scoring.

Every request passes the guard, gets an id, and is counted here.
"""

import itertools
import re
import secrets
import time
from collections.abc import Callable
from datetime import UTC, datetime

from starlette.types import ASGIApp, Receive, Scope, Send

from ..faults import report_fault
from ..inference.engine import Engine
from ..metrics import count_request
from .errors import HttpError, error_reply
from .guard import Guard
from .replies import encode_json
from .requests import Request
from .routes import Endpoint, find_endpoint

_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")


class Application:
    def __init__(
        self, *, engine: Engine, bentoml_app: ASGIApp, access_log: Callable[[str], None] | None
    ) -> None:
        self._engine = engine
        self._bentoml_app = bentoml_app
        self._access_log = access_log
        self._guard = Guard(engine.settings)
        self._id_prefix = secrets.token_hex(6).encode()
        self._id_numbers = itertools.count()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._bentoml_app(scope, receive, send)
            return
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
            return

        started = time.perf_counter()
        request = Request(self._engine, scope, receive)
        request_id = self._request_id(request)
        endpoint, parameters = find_endpoint(scope["path"])
        try:
            try:
                handler = self._admit(request, endpoint).handler
                if handler is None:
                    await self._bentoml_app(scope, receive, send)
                    return
                reply = await handler(request, **parameters)
            except Exception as error:
                reply = error_reply(error, request_id.decode())
                error.__traceback__ = None  # its frames hold the rows, in a cycle
            await request.send_reply(send, reply, request_id)
        finally:
            request.share.release()

        # The route and not the path, which is the caller's own text.
        route = endpoint.path if endpoint else "other"
        seconds = time.perf_counter() - started
        try:
            count_request(route, reply.status, seconds)
        except Exception as error:
            report_fault("metrics", error)
        if self._access_log:
            self._access_log(_access_line(request, request_id, route, reply.status, seconds))

    def _request_id(self, request: Request) -> bytes:
        given = request.headers.get(b"x-request-id")
        if given and _REQUEST_ID.fullmatch(given):
            return given
        return b"%b-%x" % (self._id_prefix, next(self._id_numbers))

    def _admit(self, request: Request, endpoint: Endpoint | None) -> Endpoint:
        """The guard comes first, so that a stranger cannot learn which routes exist."""
        if endpoint is None or not endpoint.is_public:
            self._guard.check(request.headers, request.scope.get("client"))
        if endpoint is None:
            raise HttpError(404, "There is no such route: /docs.json lists them.")
        method = request.scope["method"]
        if method == "HEAD":
            method = "GET"
        if method != endpoint.method:
            allow = [(b"allow", endpoint.method.encode())]
            raise HttpError(405, f"This route takes {endpoint.method}.", allow)
        return endpoint


def _access_line(
    request: Request, request_id: bytes, route: str, status: int, seconds: float
) -> str:
    entry = {
        "time": datetime.now(UTC),
        "request_id": request_id.decode(),
        "route": route,
        "status": status,
        "ms": round(1000 * seconds, 3),
        "model": None,
        "rows": None,
    }
    if request.call and request.call.model:
        entry["model"] = request.call.model.tag
        entry["rows"] = request.call.row_count
    return encode_json(entry).decode() + "\n"
