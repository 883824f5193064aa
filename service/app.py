"""The BentoML service: `bentoml serve svmserve.service.app:SvmService`.

This is the server's entry point: the only module that imports BentoML, and the only one that
changes anything for the whole process.

The supervisor imports it too, and needs neither numpy nor the engine. A worker must set some
variables before those are loaded. That is why they are imported inside functions.
"""

import asyncio
import atexit
import gc
import logging
import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable
from functools import cache, partial
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, cast

import bentoml
import uvicorn
from bentoml.container import BentoMLContainer  # type: ignore[attr-defined]
from bentoml.exceptions import BentoMLException
from bentoml.images import Image
from bentoml.models import BentoModel
from starlette.types import ASGIApp, Receive, Scope, Send

from ..errors import SvmserveError
from ..models.store.registry import Registry
from .metrics_folder import MetricsFolder
from .settings import ServiceSettings

if TYPE_CHECKING:
    from .grpc.server import GrpcServer
    from .inference.engine import Engine
    from .log_stream import LogStream
    from .observers.requests import RequestRecorder

os.environ["BENTOML_DO_NOT_TRACK"] = "true"

_METRICS_FOLDER = "SVMSERVE_METRICS_FOLDER"  # passed from the supervisor to its workers
_SHUTDOWN_SECONDS = 15  # Kubernetes allows 30, of which its preStop hook takes a part
_LOG_DRAIN_SECONDS = 1
_HOUSEKEEPING_SECONDS = 0.5
_MAX_CONNECTIONS = 4096  # for each worker
_SPARE_FILES = 128  # descriptors that connections leave to the store and the metrics

_api: Callable[[Any], Any] = bentoml.api
_on_deployment: Callable[[Any], Any] = bentoml.on_deployment
_on_startup: Callable[[Any], Any] = bentoml.on_startup
_on_shutdown: Callable[[Any], Any] = bentoml.on_shutdown

_Ids = list[Any]  # strings or integers

_settings = ServiceSettings()
_bento_path = os.environ.get("BENTO_PATH")  # set in the images that `bentoml containerize` builds
_host = "0.0.0.0" if _bento_path else _settings.host


def _registry() -> Registry:
    """A store that is named comes first, then the models baked into a bento, then the default."""
    if _bento_path and not _settings.store:
        baked = Registry(Path(_bento_path, "models"))
        if baked.names():
            return baked
    return Registry(_settings.store)


@cache
def _engine() -> "Engine":
    from .assembly import start_engine

    return start_engine(_settings, _registry())


# What a worker changes in its process


def _prepare_worker() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin on our cores
    # A small request waits this long for the GIL, several times, while a large one is parsed.
    sys.setswitchinterval(0.0005)
    if _METRICS_FOLDER in os.environ:
        _share_metrics(Path(os.environ[_METRICS_FOLDER]))
    if bentoml.server_context.worker_index is not None:
        _end_with_supervisor()
    for handler in logging.getLogger().handlers:
        if isinstance(handler, logging.StreamHandler) and handler.stream is sys.stdout:
            handler.setStream(cast(TextIO, _log_stream()))
    _configure_uvicorn()


def _share_metrics(path: Path) -> None:
    """BentoML's own folder is shared by, and wiped by, every server with the same home."""
    from prometheus_client import values

    folder = MetricsFolder(path)
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(path)
    values.ValueClass = values.MultiProcessValue(folder.identifier)

    from .faults import repeat_in_background, report_fault

    def restore() -> None:
        if not folder.is_intact():
            folder.renew()
            report_fault("metrics", f"{path} was removed, so the counts start again from 0.")

    repeat_in_background("metrics", restore, pause=_HOUSEKEEPING_SECONDS)


def _end_with_supervisor() -> None:
    """A supervisor that is killed outright would leave its workers holding the port."""
    from .faults import repeat_in_background

    supervisor = os.getppid()

    def end_if_orphaned() -> None:
        if os.getppid() != supervisor:
            os.kill(os.getpid(), signal.SIGTERM)

    repeat_in_background("supervisor", end_if_orphaned, pause=_HOUSEKEEPING_SECONDS)


@cache
def _log_stream() -> "LogStream":
    from .log_stream import LogStream

    return LogStream(descriptor=1)


def _configure_uvicorn() -> None:
    """BentoML's worker is about to make its `uvicorn.Config`, and offers no way to add to it."""
    from .http.connection import Connection
    from .http.watch import ConnectionWatch

    make_config = uvicorn.Config
    watch = ConnectionWatch(max_connections=_make_room_for_connections())

    def make_our_config(*arguments: Any, **options: Any) -> uvicorn.Config:
        options["http"] = partial(Connection, watch=watch, timeout=_settings.client_timeout)
        options["ws"] = "none"
        options["access_log"] = False
        options["proxy_headers"] = False  # the guard must see the real peer
        if "--timeout-keep-alive" not in sys.argv:  # BentoML passes it on only if it was given
            options["timeout_keep_alive"] = _settings.keep_alive
        if options.get("timeout_graceful_shutdown") is None:
            options["timeout_graceful_shutdown"] = _SHUTDOWN_SECONDS
        return make_config(*arguments, **options)

    uvicorn.Config = make_our_config  # type: ignore[assignment, misc]


def _make_room_for_connections() -> int:
    """Raise the limit on open files as far as is needed and allowed. Return how many fit."""
    if sys.platform == "win32":
        return _MAX_CONNECTIONS
    import resource  # Windows has none

    allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MAX_CONNECTIONS + _SPARE_FILES
    if ceiling != resource.RLIM_INFINITY:
        wanted = min(wanted, ceiling)
    if allowed != resource.RLIM_INFINITY and allowed < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, ceiling))
    return wanted - _SPARE_FILES


def _relax_garbage_collector() -> None:
    """Rows are many small objects with no cycles, which the collector would scan in vain."""
    gc.freeze()
    gc.set_threshold(20_000)


# The service


@cache
def _recorder() -> "RequestRecorder":
    from .observers.requests import RequestRecorder

    return RequestRecorder(access_log=_log_stream().write if _settings.access_log else None)


def _application(bentoml_app: ASGIApp) -> ASGIApp:
    from .http.asgi import Application
    from .middleware import with_cors, with_tracing

    app: ASGIApp = Application(engine=_engine(), bentoml_app=bentoml_app, recorder=_recorder())

    cors_options = {}
    if BentoMLContainer.http.cors.enabled.get():
        cors_options = BentoMLContainer.access_control_options.get()
    app = with_cors(app, _settings.cors_origins, cors_options)

    if BentoMLContainer.tracing.exporter_type.get():
        provider = BentoMLContainer.tracer_provider.get()
        app = with_tracing(app, provider, BentoMLContainer.tracing_excluded_urls.get())
    return app


def _as_dependency(app: ASGIApp, bentoml_app: ASGIApp) -> ASGIApp:
    """`bentoml.depends` sends pickles, over a Unix socket in a folder that only its user can enter.

    BentoML's own application gets those. Whatever comes over a network never reaches it.
    """

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        _, port = scope.get("server") or ("", 0)
        is_unix_socket = port is None
        if is_unix_socket:
            await bentoml_app(scope, receive, send)
        else:
            await app(scope, receive, send)

    return dispatch


class _Service(bentoml.Service[Any]):  # type: ignore[misc]
    def to_asgi(self, is_main: bool = True) -> ASGIApp:
        _prepare_worker()
        bentoml_app = super().to_asgi(is_main)
        app = _application(bentoml_app)
        _relax_garbage_collector()
        if is_main:
            return app
        return _as_dependency(app, bentoml_app)


@bentoml.service(
    name="svmserve",
    service_class=_Service,
    image=Image().build_include("."),
    workers=_settings.worker_count,
    threads=_settings.max_in_flight,
    http={"host": _host, "port": _settings.port},
    metrics={"enabled": False},
    logging={"access": {"enabled": False}},
)
class SvmService:
    """Predictions and scores from every SVM in the store."""

    _grpc_server: "GrpcServer | None" = None

    @_on_deployment
    def prepare() -> None:
        """Runs once in the supervisor, so a worker that is replaced inherits the same choices."""
        names = _registry().names()
        if not _settings.model and len(names) == 1:
            os.environ["SVMSERVE_MODEL"] = names[0]
        folder = tempfile.mkdtemp(prefix="svmserve-metrics-")
        os.environ[_METRICS_FOLDER] = folder
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        os.environ.pop("BENTOML_CONTAINERIZED", None)  # with it, a dead worker stays dead
        # glibc would keep a heap for each thread, and what one has freed is no use to another.
        os.environ.setdefault("MALLOC_ARENA_MAX", "1")

    @_on_startup
    async def listen_for_grpc(self) -> None:
        is_dependency = bentoml.server_context.service_type != "entry_service"
        if _settings.grpc_port and not is_dependency:
            from .grpc.server import GrpcServer

            self._grpc_server = GrpcServer(engine=_engine(), recorder=_recorder())
            await self._grpc_server.start(_host, _settings.grpc_port)

    @_on_shutdown
    async def finish(self) -> None:
        if self._grpc_server:
            await self._grpc_server.stop()
        log = _engine().log
        if log:
            log.close()
        _log_stream().drain(_LOG_DRAIN_SECONDS)

    # These answer a service that depends on this one, and give BentoML's client its methods.
    # Over a network, our own application answers the routes of the same names.

    @_api
    def predict(
        self,
        instances: list[Any],
        model: str | None = None,
        ids: _Ids | None = None,
        top_k: int | None = None,
    ) -> dict[str, Any]:
        return _answer("predict", instances=instances, model=model, ids=ids, top_k=top_k)

    @_api
    def decision_scores(
        self,
        instances: list[Any],
        model: str | None = None,
        pairwise: bool = False,
        ids: _Ids | None = None,
        top_k: int | None = None,
    ) -> dict[str, Any]:
        return _answer(
            "decision_scores",
            instances=instances,
            model=model,
            pairwise=pairwise,
            ids=ids,
            top_k=top_k,
        )

    @_api
    def predict_proba(
        self,
        instances: list[Any],
        model: str | None = None,
        ids: _Ids | None = None,
        top_k: int | None = None,
    ) -> dict[str, Any]:
        return _answer("predict_proba", instances=instances, model=model, ids=ids, top_k=top_k)

    @_api
    def explain(
        self,
        instances: list[Any],
        model: str | None = None,
        ids: _Ids | None = None,
        top_k: int | None = None,
    ) -> dict[str, Any]:
        return _answer("explain", instances=instances, model=model, ids=ids, top_k=top_k)

    @_api
    def feedback(self, ids: _Ids, labels: list[Any], model: str | None = None) -> dict[str, Any]:
        return _answer("feedback", ids=ids, labels=labels, model=model)


def _bake_models() -> None:
    """Tell `bentoml build` which versions to put in."""
    for reference in _settings.baked_references:
        name, version = Registry().resolve(reference)
        cast(Any, SvmService).models.append(BentoModel(f"{name}:{version}"))


_bake_models()

_first_call = threading.Lock()


def _answer(route: str, **content: Any) -> dict[str, Any]:
    from .http.errors import status_of
    from .http.json_routes import answer_objects

    with _first_call:
        engine = _engine()
        loop = _loop_for_methods()
    answer = answer_objects(engine, route, content)
    try:
        return asyncio.run_coroutine_threadsafe(answer, loop).result()
    except SvmserveError as error:
        raise BentoMLException(str(error), error_code=HTTPStatus(status_of(error))) from None


@cache
def _loop_for_methods() -> asyncio.AbstractEventLoop:
    """BentoML calls the methods on many threads, and an engine lives on one event loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="svmserve-methods", daemon=True).start()
    return loop
