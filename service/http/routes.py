"""Which function answers which path."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from ..inference.questions import QUESTIONS
from ..oip import rest
from . import console, overview
from .json_routes import score
from .messages import Reply


class Route(NamedTuple):
    method: str
    path: str  # with {names}, which are passed to the handler
    handler: Callable[..., Awaitable[Reply]] | None  # None leaves it to BentoML
    is_public: bool = False


ROUTES = [
    *(
        Route("POST", f"{prefix}/{question}", partial(score, question=question))
        for prefix in ("", "/models/{model}")
        for question in QUESTIONS
    ),
    Route("GET", "/models", overview.list_models),
    Route("GET", "/models/{model}", overview.show_model),
    Route("GET", "/docs.json", overview.openapi),
    Route("GET", "/metrics", overview.metrics),
    Route("GET", "/livez", overview.live, is_public=True),
    Route("GET", "/healthz", overview.live, is_public=True),
    Route("GET", "/readyz", overview.ready, is_public=True),
    Route("GET", "/v2", rest.server_metadata),
    Route("GET", "/v2/health/live", overview.live, is_public=True),
    Route("GET", "/v2/health/ready", overview.ready, is_public=True),
    *(
        Route(method, f"/v2/models/{{model}}{version}{action}", handler)
        for version in ("", "/versions/{version}")
        for method, action, handler in (
            ("POST", "/infer", rest.infer),
            ("GET", "/ready", rest.model_ready),
            ("GET", "", rest.model_metadata),
        )
    ),
    Route("GET", "/", partial(console.static, file="console.html"), is_public=True),
    Route("GET", "/docs", partial(console.static, file="docs.html"), is_public=True),
    Route("GET", "/static/{file}", console.static, is_public=True),
    Route("GET", "/schema.json", None),  # what BentoML's client reads first
]

_FIXED = {route.path: route for route in ROUTES if "{" not in route.path}
_PATTERNS = [
    (re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", route.path)), route)
    for route in ROUTES
    if "{" in route.path
]


def find_route(path: str) -> tuple[Route | None, dict[str, str]]:
    if route := _FIXED.get(path):
        return route, {}
    for pattern, route in _PATTERNS:
        if match := pattern.fullmatch(path):
            return route, match.groupdict()
    return None, {}
