"""The console's files. They are public, and hold nothing about any model."""

from functools import cache
from importlib.resources import files
from mimetypes import types_map
from pathlib import Path

from .errors import HttpError
from .replies import Reply
from .requests import Request

_OUR_FILES = Path(__file__).parent / "static"
_THEME = Path(__file__).parents[2] / "pages" / "theme.css"
_SWAGGER_FILES = ("swagger-ui-bundle.js", "swagger-ui.css")  # BentoML ships them
_POLICY = (
    b"default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    b"frame-ancestors 'none'"
)
_HEADERS = [(b"content-security-policy", _POLICY), (b"x-content-type-options", b"nosniff")]


async def static(request: Request, file: str) -> Reply:
    content = _contents().get(file)
    if content is None:
        raise HttpError(404, "There is no such file.")
    media_type = types_map[Path(file).suffix]
    if media_type == "text/html" and request.engine.settings.api_key:
        content = content.replace(b"<body", b"<body data-needs-key")
    return Reply([content], content_type=f"{media_type}; charset=utf-8".encode(), headers=_HEADERS)


@cache
def _contents() -> dict[str, bytes]:
    bentoml_files = files("bentoml") / "_internal" / "server" / "static_content"
    contents = {name: (bentoml_files / name).read_bytes() for name in _SWAGGER_FILES}
    for path in (*_OUR_FILES.iterdir(), _THEME):
        contents[path.name] = path.read_bytes()
    return contents
