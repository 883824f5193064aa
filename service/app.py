"""The BentoML service: `bentoml serve svmserve.service.app:SvmService`."""

import atexit
import gc
import logging
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import bentoml
import msgspec
from bentoml.images import Image
from bentoml.models import BentoModel
from starlette.types import ASGIApp

from ..models.store.registry import Registry
from .settings import ServiceSettings

if TYPE_CHECKING:
    from .inference.engine import Core

os.environ["BENTOML_DO_NOT_TRACK"] = "true"

_METRICS_FOLDER = "SVMSERVE_METRICS_FOLDER"  # passed from the supervisor to its workers

_api: Callable[[Any], Any] = bentoml.api
_on_deployment: Callable[[Any], Any] = bentoml.on_deployment
_settings = ServiceSettings()
_bento = os.environ.get("BENTO_PATH")  # set in the images that `bentoml containerize` builds


def _registry() -> Registry:
    """A store that is named comes first, then the models baked into a bento, then the default."""
    if _bento and not _settings.store and (baked := Registry(Path(_bento, "models"))).names():
        return baked
    return Registry(_settings.store)


@cache
def _core() -> "Core":
    """One for each worker. The supervisor imports this module too, and needs none of it."""
    # BentoML's own folder is shared by, and wiped by, every server with the same home.
    if folder := os.environ.get(_METRICS_FOLDER):
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin on our cores
    from .inference.engine import Core

    core = Core(_settings, _registry())
    core.catalog.start()
    return core


def _end_with(supervisor: int) -> None:
    """A supervisor that is killed outright would leave its workers holding the port."""
    while os.getppid() == supervisor:
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)


class _WithLane(bentoml.Service[Any]):  # type: ignore[misc]
    def to_asgi(self, is_main: bool = True) -> ASGIApp:
        core = _core()
        from .http.asgi import Lane

        # A small request waits this long for the GIL, several times, while a large one is parsed.
        sys.setswitchinterval(0.0005)
        # With a handler above it, uvicorn prepares a log line for every request.
        logging.getLogger("uvicorn.access").propagate = False
        lane = Lane(core, super().to_asgi(is_main))
        # Rows are many small objects with no cycles, which the collector would scan in vain.
        gc.freeze()
        gc.set_threshold(20_000)
        return lane


@bentoml.service(
    name="svmserve",
    service_class=_WithLane,
    image=Image().build_include("."),
    workers=_settings.worker_count,
    http={"host": "0.0.0.0" if _bento else _settings.host, "port": _settings.port},
    metrics={"enabled": False},
    logging={"access": {"enabled": False}},
)
class SvmService:
    """Predictions and scores from every SVM in the store."""

    @_on_deployment
    def prepare() -> None:
        """Runs once in the supervisor, so a worker that is replaced inherits the same choices."""
        names = _registry().names()
        if not _settings.model and len(names) == 1:
            os.environ["SVMSERVE_MODEL"] = names[0]
        os.environ[_METRICS_FOLDER] = folder = tempfile.mkdtemp(prefix="svmserve-metrics-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        os.environ.pop("BENTOML_CONTAINERIZED", None)  # with it, a dead worker stays dead

    # Over HTTP the lane answers these routes. They give BentoML's client its methods.

    @_api
    def predict(self, instances: list[Any], model: str | None = None) -> dict[str, Any]:
        return _ask("predict", instances, model)

    @_api
    def decision_scores(
        self, instances: list[Any], model: str | None = None, pairwise: bool = False
    ) -> dict[str, Any]:
        return _ask("decision_scores", instances, model, pairwise)

    @_api
    def predict_proba(self, instances: list[Any], model: str | None = None) -> dict[str, Any]:
        return _ask("predict_proba", instances, model)

    @_api
    def explain(self, instances: list[Any], model: str | None = None) -> dict[str, Any]:
        return _ask("explain", instances, model)


_baked = (Registry().resolve(reference) for reference in _settings.bake.split(",") if reference)
cast(Any, SvmService).models += [BentoModel(f"{name}:{version}") for name, version in _baked]


def _ask(
    name: str, instances: list[Any], model: str | None, pairwise: bool = False
) -> dict[str, Any]:
    catalog = _core().catalog
    from .http.json_routes import pick_question

    served = catalog.load(catalog.reference(model))
    rows = served.reader.read([msgspec.Raw(msgspec.json.encode(row)) for row in instances])
    return pick_question(name, pairwise)(served, rows)
