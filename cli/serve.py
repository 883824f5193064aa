"""`svmserve serve` and `svmserve demo`."""

import json
import os
import shlex
import socket
import sys
from pathlib import Path
from typing import Any, NoReturn

from click import BadParameter, command, option

from ..errors import InputError
from ..models.store.registry import Registry
from . import options
from .output import say

_host = option("--host", help="The address to listen on. [default: 127.0.0.1]")
_port = option("--port", type=int, help="[default: 3000]")
_no_auth = option("--no-auth", is_flag=True, help="Without a key, answer other machines too.")


@command()
@_host
@_port
@option("--workers", help="A number, or auto for one a core. [default: 1]")
@option("--model", help="The model for requests that name none.")
@_no_auth
@option("--access-log", is_flag=True, help="Print JSON for each request.")
@option("--max-body-mb", type=float, help="[default: 16]")
@option("--max-rows", type=int, help="In one request. [default: 10000]")
@option("--max-in-flight", type=int, help="Large requests a worker. [default: 16]")
@option("--max-loaded-mb", type=float, help="Of models a worker. [default: 1024]")
@options.store
def serve(**given: Any) -> None:
    """Serve every model in the store. Each option has a variable, such as SVMSERVE_PORT.

    Set SVMSERVE_API_KEY to require a bearer token.
    """
    _start(given)


@command()
@_host
@_port
@_no_auth
@option("--store", type=options.PATH, help="[default: ~/.cache/svmserve/demo]")
def demo(store: Path | None, **given: Any) -> None:
    """Train the bundled examples into a store of their own, and serve them."""
    from .. import api
    from ..training.examples import EXAMPLES

    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    store = store or cache / "svmserve" / "demo"
    for name, example in EXAMPLES.items():
        if not Registry(store).versions(name):
            trained = api.train(example.table(), name=name, store=store, kernel=example.kernel)
            accuracy = trained.card["metrics"]["cv"]["accuracy"]
            say(f"Trained {trained.model.tag} ({example.kernel}): {accuracy:.1%} cross-validated.")
    _start({**given, "store": store, "model": "subscribers"})


def _start(given: dict[str, Any]) -> NoReturn:
    """Check what would make a worker fail over and over, then become `bentoml serve`."""
    from pydantic import ValidationError

    from ..service.settings import ServiceSettings

    for key, value in given.items():
        if value is not None and value is not False:
            os.environ[f"SVMSERVE_{key.upper()}"] = str(value)
    try:
        settings = ServiceSettings()
    except ValidationError as error:
        problem = error.errors()[0]
        raise BadParameter(f"{problem['loc'][0]}: {problem['msg']}.") from None
    registry = Registry(settings.store)
    os.environ["SVMSERVE_STORE"] = str(registry.root)
    address = _free_address(settings.host, settings.port)
    if names := [settings.model] if settings.model else registry.names():
        host = "127.0.0.1" if address in ("0.0.0.0", "::") else address
        host = f"[{host}]" if ":" in host else host
        url = f"http://{host}:{settings.port}"
        _suggest_request(registry, names[0], url, bool(settings.api_key))
    else:
        say(f"There are no models in {registry.root} yet. Each is served once it is trained.")
    sys.stdout.flush()
    # BentoML puts its working folder first on the import path, so that must not be the user's.
    os.chdir(sys.prefix)
    service = "svmserve.service.app:SvmService"
    arguments = ["-m", "bentoml", "serve", service, "--host", address, "--port", str(settings.port)]
    os.execv(sys.executable, [sys.executable, *arguments])


def _free_address(host: str, port: int) -> str:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as trial:
            return str(trial.getsockname()[0])
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InputError(f"Cannot listen on {host}:{port}: {cause}.") from None


def _suggest_request(registry: Registry, reference: str, url: str, has_key: bool) -> None:
    import msgspec

    from ..errors import DamagedModelError
    from ..models.columns.schema import Schema
    from ..service.rows.row_types import example_row

    try:
        description = registry.describe(*registry.resolve(reference))
    except DamagedModelError as error:
        say(str(error))
        return
    body = json.dumps({"instances": [example_row(msgspec.convert(description["schema"], Schema))]})
    key = ' -H "Authorization: Bearer $SVMSERVE_API_KEY"' * has_key
    say(f"Serving {registry.root} at {url}")
    if len(body) < 2000:
        say(f"  curl {url}/models/{reference}/predict{key} -d {shlex.quote(body)}")
