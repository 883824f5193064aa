"""From a table to a tuned, versioned SVM behind a typed HTTP API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import load, threshold, train
    from .errors import DataWarning, SvmserveError
    from .monitoring.api import monitor
    from .predictor import Predictor
    from .training.estimator import SVC

__version__ = "0.1.0"
__all__ = [
    "SVC",
    "DataWarning",
    "Predictor",
    "SvmserveError",
    "load",
    "monitor",
    "threshold",
    "train",
]

_HOMES = {
    "SVC": ".training.estimator",
    "DataWarning": ".errors",
    "Predictor": ".predictor",
    "SvmserveError": ".errors",
    "monitor": ".monitoring.api",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command and the server pay only for what they need."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, ".api"), __name__), name)
