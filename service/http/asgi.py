"""The ASGI application. It stands in front of BentoML's, whose middleware costs more than scoring.

Every request passes the guard, gets an id, and is counted here.
"""

import time

from starlette.types import ASGIApp, Receive, Scope, Send

from ..inference.engine import Engine
from ..observers.requests import RequestRecorder
from .errors import HttpError, error_reply
from .guard import Guard
from .requests import Request
from .routes import Endpoint, find_endpoint


class Application:
    def __init__(self, *, engine: Engine, bentoml_app: ASGIApp, recorder: RequestRecorder) -> None:
        self._engine = engine
        self._bentoml_app = bentoml_app
        self._recorder = recorder
        self._guard = Guard(engine.settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._bentoml_app(scope, receive, send)
            return
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
            return

        started = time.perf_counter()
        request = Request(self._engine, scope, receive)
        request_id = self._recorder.request_id(request.headers.get(b"x-request-id"))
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
        self._recorder.record(request_id, route, reply.status, started, request.call)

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
