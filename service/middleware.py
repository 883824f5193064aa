"""CORS and tracing around the application. Neither is there unless it is asked for."""

from collections.abc import Sequence
from typing import Any

from opentelemetry.instrumentation.asgi import OpenTelemetryMiddleware
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

_CORS_DEFAULTS = {
    "allow_methods": ["GET", "POST"],
    "allow_headers": ["*"],
    "expose_headers": ["X-Request-ID", "Retry-After", "Inference-Header-Content-Length"],
}


def with_cors(app: ASGIApp, origins: Sequence[str], bentoml_options: dict[str, Any]) -> ASGIApp:
    """Pages from `origins`, and from those that BentoML's settings allow, may call the server."""
    if not origins and not bentoml_options:
        return app
    options: dict[str, Any] = _CORS_DEFAULTS | bentoml_options
    options["allow_origins"] = [*origins, *bentoml_options.get("allow_origins", [])]
    for key in _CORS_DEFAULTS:
        if isinstance(options[key], str):  # BentoML allows one name in place of a list
            options[key] = [options[key]]
    return CORSMiddleware(app, **options)


def with_tracing(app: ASGIApp, tracer_provider: Any, excluded_urls: Any) -> ASGIApp:
    """A span for each request, as BentoML's own routes have."""
    return OpenTelemetryMiddleware(
        app, tracer_provider=tracer_provider, excluded_urls=excluded_urls
    )
