"""The lean lane: an ASGI app in front of BentoML's, whose middleware costs more than scoring does.

Every request passes its guard, gets an id, and is counted here.
"""

import itertools
import re
import secrets
import sys
import time
from datetime import UTC, datetime

from starlette.types import ASGIApp, Receive, Scope, Send

from ..inference.engine import Core
from ..inference.metrics import count_request
from .errors import HttpError, as_http_error
from .guard import Guard
from .messages import JSON, Reply, Request, Slots, encode_json
from .routes import find_route

_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")


class Lane:
    def __init__(self, core: Core, bentoml_app: ASGIApp) -> None:
        self.core, self.bentoml_app = core, bentoml_app
        self.guard, self.slots = Guard(core.settings), Slots(core.settings.max_in_flight)
        self._ids = map((secrets.token_hex(6).encode() + b"-%x").__mod__, itertools.count())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            if scope["type"] == "lifespan":
                return await self.bentoml_app(scope, receive, send)
            return await send({"type": "websocket.close"})
        started = time.perf_counter()
        request = Request(scope, receive, self.slots)
        request_id = request.headers.get(b"x-request-id")
        if not (request_id and _REQUEST_ID.fullmatch(request_id)):
            request_id = next(self._ids)
        route, parameters = find_route(scope["path"])
        try:
            if not (route and route.is_public):
                self.guard.check(request)
            if not route:
                raise HttpError(404, "There is no such route: /docs.json lists them.")
            if route.method != ("GET" if scope["method"] == "HEAD" else scope["method"]):
                raise HttpError(405, f"This route takes {route.method}.", allow=route.method)
            if not route.handler:
                return await self.bentoml_app(scope, receive, send)
            reply = await route.handler(self.core, request, **parameters)
        except Exception as error:
            failure = as_http_error(error, request_id.decode())
            reply = Reply(encode_json(failure.reply), JSON, failure.status, failure.headers)
        finally:
            request.close()
        headers = [
            (b"content-type", reply.content_type),
            (b"content-length", b"%d" % len(reply.body)),
            (b"x-request-id", request_id),
            *reply.headers,
        ]
        await send({"type": "http.response.start", "status": reply.status, "headers": headers})
        await send({"type": "http.response.body", "body": reply.body})
        label, seconds = route.path if route else "other", time.perf_counter() - started
        count_request(label, reply.status, seconds)
        if self.core.settings.access_log:
            _log_access(request, request_id, label, reply.status, seconds)
        return None


def _log_access(
    request: Request, request_id: bytes, route: str, status: int, seconds: float
) -> None:
    """One JSON line. It has the route and not the path, which is the caller's own text."""
    entry = {
        "time": datetime.now(UTC),
        "request_id": request_id.decode(),
        "route": route,
        "status": status,
        "ms": round(1000 * seconds, 3),
        "model": request.model,
        "rows": request.rows,
    }
    sys.stdout.buffer.write(encode_json(entry) + b"\n")
    sys.stdout.buffer.flush()
