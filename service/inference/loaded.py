"""A version that is ready for calls, and how it gets so."""

import time
from dataclasses import dataclass

import numpy as np

from ...compute.arrays import Ints
from ...errors import DamagedModelError, NotFoundError, StoreUnavailableError
from ...models.columns.spelling import Label
from ...models.model import Model
from ...models.store.registry import Registry, Stamp
from ..faults import report_fault
from ..metrics import LOAD_FAILURES
from ..rows.instances import InstanceReader
from .counters import VersionCounters

_RETRY_SECONDS = 5  # a failure may pass, as when the process ran out of memory


class LoadedModel:
    """A warm model, with everything that is worth preparing once and not for each call."""

    def __init__(self, model: Model, stamp: Stamp) -> None:
        model.warm()
        self.model = model
        self.stamp = stamp
        self.reader = InstanceReader(model.schema)
        self.counters = VersionCounters(model)
        self.cells = model.schema.cells  # of one row
        self.multiplications = model.scorer.work  # for one row
        self._classes = np.array(model.classes, dtype=object)

    def classes_of(self, labels: Ints) -> list[Label]:
        classes: list[Label] = self._classes[labels].tolist()
        return classes


@dataclass(frozen=True, kw_only=True)
class _Failure:
    message: str
    retry_at: float


class Loader:
    """Remembers failures for a while, so that a damaged version is not read for every call."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._failures: dict[Stamp, _Failure] = {}

    def load(self, stamp: Stamp) -> LoadedModel:
        failure = self._failures.get(stamp)
        if failure and time.monotonic() < failure.retry_at:
            raise DamagedModelError(failure.message)
        try:
            loaded = LoadedModel(self._registry.load_stamped(stamp), stamp)
        except (StoreUnavailableError, NotFoundError):
            raise  # no fault of this version
        except Exception as error:
            report_fault("store", error)
            raise DamagedModelError(self._note_failure(stamp, error)) from None
        self._failures.pop(stamp, None)
        return loaded

    def _note_failure(self, stamp: Stamp, error: Exception) -> str:
        if stamp not in self._failures:
            LOAD_FAILURES.labels(stamp.name, stamp.version).inc()
        if isinstance(error, DamagedModelError):
            message = str(error)
        else:
            message = f"{stamp.name}:{stamp.version} failed to load ({type(error).__name__})."
        retry_at = time.monotonic() + _RETRY_SECONDS
        self._failures[stamp] = _Failure(message=message, retry_at=retry_at)
        return message
