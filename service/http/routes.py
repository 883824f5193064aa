"""Which function answers which path."""

import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial

from ..oip import rest
from . import console, json_routes, overview
from .replies import Reply

# It takes the request, and the path's {names} as keywords.
Handler = Callable[..., Awaitable[Reply]]


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    method: str
    path: str
    handler: Handler | None  # None leaves it to BentoML
    is_public: bool = False


def _get(path: str, handler: Handler | None, *, is_public: bool = False) -> Endpoint:
    return Endpoint(method="GET", path=path, handler=handler, is_public=is_public)


def _post(path: str, handler: Handler) -> Endpoint:
    return Endpoint(method="POST", path=path, handler=handler)


def _endpoints() -> Iterator[Endpoint]:
    for route in json_routes.QUESTIONS:
        yield _post(f"/{route}", partial(json_routes.score, route))
        yield _post(f"/models/{{model}}/{route}", partial(json_routes.score, route))
    yield _post("/models/{model}/trial", json_routes.trial)
    yield _post("/feedback", json_routes.feedback)

    for model in ("/v2/models/{model}", "/v2/models/{model}/versions/{version}"):
        yield _post(f"{model}/infer", rest.infer)
        yield _get(f"{model}/ready", rest.model_ready)
        yield _get(model, rest.model_metadata)
    yield _get("/v2", rest.server_metadata)

    yield _get("/models", overview.list_models)
    yield _get("/models/{model}", overview.show_model)
    yield _get("/status", overview.status)
    yield _get("/docs.json", overview.openapi)
    yield _get("/metrics", overview.metrics)
    yield _get("/schema.json", None)  # what BentoML's client reads first

    for path in ("/livez", "/healthz", "/v2/health/live"):
        yield _get(path, overview.live, is_public=True)
    for path in ("/readyz", "/v2/health/ready"):
        yield _get(path, overview.ready, is_public=True)

    yield _get("/", partial(console.static, file="console.html"), is_public=True)
    yield _get("/docs", partial(console.static, file="docs.html"), is_public=True)
    yield _get("/static/{file}", console.static, is_public=True)


def _pattern(path: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", path))


_FIXED = {each.path: each for each in _endpoints() if "{" not in each.path}
_PATTERNS = {_pattern(each.path): each for each in _endpoints() if "{" in each.path}


def find_endpoint(path: str) -> tuple[Endpoint | None, dict[str, str]]:
    """The endpoint of a path, and the values of its {names}."""
    if path in _FIXED:
        return _FIXED[path], {}
    for pattern, endpoint in _PATTERNS.items():
        match = pattern.fullmatch(path)
        if match:
            return endpoint, match.groupdict()
    return None, {}
