"""`svmserve serve` and `svmserve demo`.

What needs numpy or pydantic is imported inside functions, so that `--help` starts at once.
"""

import json
import os
import shlex
import socket
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from click import BadParameter, command, option

from ..errors import DamagedModelError, InputError
from ..models.store.registry import Registry
from . import options
from .output import say

if TYPE_CHECKING:
    from ..service.settings import ServiceSettings

_SERVICE = "svmserve.service.app:SvmService"
_LONGEST_SUGGESTION = 2000  # characters of an example body that are still worth printing

_host = option("--host", help="The address to listen on. [default: 127.0.0.1]")
_port = option("--port", type=int, help="[default: 3000]")
_no_auth = option("--no-auth", is_flag=True, help="Without a key, answer other machines too.")


@command()
@_host
@_port
@option("--grpc-port", type=int, help="Speak the Open Inference Protocol over gRPC here.")
@option("--workers", help="A number, or auto for one a core. [default: 1]")
@option("--model", help="The model for requests that name none.")
@_no_auth
@option("--cors", metavar="ORIGIN", multiple=True, help="Let this origin's pages call. Repeatable.")
@option("--access-log", is_flag=True, help="Print JSON for each request.")
@option("--log-to", metavar="FOLDER|URL", help="Keep every prediction, and take feedback.")
@option("--keep-alive", type=float, help="Seconds to keep an idle connection. [default: 75]")
@option("--client-timeout", type=float, help="Seconds to wait on a stalled client. [default: 20]")
@option("--max-body-mb", type=float, help="[default: 16]")
@option("--max-rows", type=int, help="In one request. [default: 10000]")
@option("--max-in-flight", type=int, help="Large requests a worker. [default: 16]")
@option("--max-held-mb", type=float, help="Of bodies and replies a worker. [default: 320]")
@option("--max-loaded-mb", type=float, help="Of models a worker. [default: 1024]")
@options.store
def serve(cors: tuple[str, ...], **given: Any) -> None:
    """Serve every model in the store. Each option has a variable, such as SVMSERVE_PORT.

    Set SVMSERVE_API_KEY to require a bearer token.
    """
    if cors:
        given["cors"] = ",".join(cors)
    _start(given)


@command()
@_host
@_port
@_no_auth
@option("--store", help="[default: ~/.cache/svmserve/demo]")
def demo(store: str | None, **given: Any) -> None:
    """Train the bundled examples into a store of their own, and serve them."""
    from .. import api
    from ..training.examples import EXAMPLES

    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    store = store or str(cache / "svmserve" / "demo")
    for name, table in EXAMPLES.items():
        if not Registry(store).versions(name):
            trained = api.train(table(), name=name, store=store)
            kernel = trained.model.machine.kernel.name
            accuracy = trained.card["metrics"]["cv"]["accuracy"]
            say(f"Trained {trained.model.tag} ({kernel}): {accuracy:.1%} cross-validated.")
    _start({**given, "store": store, "model": "subscribers"})


def _start(given: dict[str, Any]) -> NoReturn:
    """Check what would make a worker fail over and over, then become `bentoml serve`."""
    settings = _export_settings(given)
    registry = Registry(settings.store)
    os.environ["SVMSERVE_STORE"] = registry.location
    address = _free_address(settings.host, settings.port)
    if settings.grpc_port:
        _check_grpc(address, settings.grpc_port, settings.port)
        os.environ["SVMSERVE_HOST"] = address
    if settings.log_to:
        os.environ["SVMSERVE_LOG_TO"] = _writable_log(settings.log_to)

    references = [settings.model] if settings.model else registry.names()
    if references:
        url = _url(address, settings.port)
        _suggest_request(registry, references[0], url, has_key=bool(settings.api_key))
    else:
        say(f"There are no models in {registry.location} yet. Each is served once it is trained.")
    sys.stdout.flush()

    # BentoML puts its working folder first on the import path, so that must not be the user's.
    os.chdir(sys.prefix)
    listen = ["--host", address, "--port", str(settings.port)]
    os.execv(sys.executable, [sys.executable, "-m", "bentoml", "serve", _SERVICE, *listen])


def _export_settings(given: dict[str, Any]) -> "ServiceSettings":
    """Put the options into their variables, which is where the workers look."""
    from pydantic import ValidationError

    from ..service.settings import ServiceSettings

    for key, value in given.items():
        if value is not None and value is not False:
            os.environ[f"SVMSERVE_{key.upper()}"] = str(value)
    try:
        return ServiceSettings()
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"].removeprefix("Value error, ")
        raise BadParameter(f"{problem['loc'][0]}: {cause}.") from None


def _check_grpc(address: str, port: int, http_port: int) -> None:
    if not find_spec("open_inference"):
        raise InputError("gRPC needs an extra: pip install 'svmserve[grpc]'.")
    if port == http_port:
        raise InputError(f"HTTP and gRPC cannot both listen on port {port}.")
    _free_address(address, port)


def _writable_log(location: str) -> str:
    """The log's location, in a form that does not depend on the working folder."""
    from ..monitoring.log.location import LogLocation

    LogLocation(location).check_writable()
    if "://" in location:
        return location
    return str(Path(location).expanduser().absolute())


def _free_address(host: str, port: int) -> str:
    """The host's numeric address, once it is known that the port is free there."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as trial:
            return str(trial.getsockname()[0])
    except OSError as error:
        cause = error.strerror
        if error.errno and error.errno > 0:  # Python's own text repeats the address
            cause = os.strerror(error.errno)
        raise InputError(f"Cannot listen on {host}:{port}: {cause}.") from None


def _url(address: str, port: int) -> str:
    if address in ("0.0.0.0", "::"):
        return f"http://127.0.0.1:{port}"
    if ":" in address:
        return f"http://[{address}]:{port}"
    return f"http://{address}:{port}"


def _suggest_request(registry: Registry, reference: str, url: str, *, has_key: bool) -> None:
    from ..models.store.description import read_schema
    from ..service.rows.row_types import example_row

    try:
        schema = read_schema(registry.describe(*registry.resolve(reference)))
    except DamagedModelError as error:
        say(str(error))
        return
    say(f"Serving {registry.location} at {url}")
    body = json.dumps({"instances": [example_row(schema)]})
    if len(body) < _LONGEST_SUGGESTION:
        key = ' -H "Authorization: Bearer $SVMSERVE_API_KEY"' if has_key else ""
        say(f"  curl {url}/models/{reference}/predict{key} -d {shlex.quote(body)}")
