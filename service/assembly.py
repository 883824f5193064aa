"""An engine with the observers that the settings ask for."""

from ..models.store.registry import Registry
from .inference.engine import Engine
from .inference.watcher import StoreWatcher
from .observers.drift import DriftWatch
from .observers.shadow import ShadowScorer
from .settings import ServiceSettings


def start_engine(settings: ServiceSettings, registry: Registry) -> Engine:
    """Load the models, and start the background threads."""
    engine = Engine(settings, registry)
    for observer in (ShadowScorer(engine.limits), DriftWatch()):
        observer.start()
        engine.observers.append(observer.observe)
    if settings.log_to:
        from .observers.prediction_log import PredictionLog  # it loads pyarrow

        log = PredictionLog(settings.log_to)
        log.start()
        engine.observers.append(log.observe)
        engine.log = log
    StoreWatcher(engine.catalog).start()
    return engine
