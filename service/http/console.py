"""The console's files. They are public, and hold nothing about any model."""

from functools import cache
from importlib.resources import files
from mimetypes import types_map
from pathlib import Path

from ..inference.engine import Core
from .errors import HttpError
from .messages import Reply, Request

_OURS = Path(__file__).parent / "static"
_SWAGGER = ("swagger-ui-bundle.js", "swagger-ui.css")  # BentoML ships them
_POLICY = (
    b"default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    b"frame-ancestors 'none'"
)


async def static(core: Core, request: Request, file: str) -> Reply:
    if file not in _contents():
        raise HttpError(404, "There is no such file.")
    content, kind = _contents()[file], types_map[Path(file).suffix]
    if kind == "text/html" and core.settings.api_key:
        content = content.replace(b"<body", b"<body data-needs-key")
    headers = [(b"content-security-policy", _POLICY), (b"x-content-type-options", b"nosniff")]
    return Reply(content, f"{kind}; charset=utf-8".encode(), headers=headers)


@cache
def _contents() -> dict[str, bytes]:
    theirs = files("bentoml") / "_internal" / "server" / "static_content"
    contents = {name: (theirs / name).read_bytes() for name in _SWAGGER}
    return contents | {path.name: path.read_bytes() for path in _OURS.iterdir()}
