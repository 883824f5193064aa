"""A version that is ready for calls."""

import numpy as np

from ...compute.arrays import Ints
from ...models.columns.spelling import Label, cell_text
from ...models.inspection.unusual import UnusualCells
from ...models.model import Model
from .. import metrics
from ..rows.instances import InstanceReader


class LoadedModel:
    """A warm model, with everything that is worth preparing once and not for each call."""

    def __init__(self, model: Model) -> None:
        model.warm()
        self.model = model
        self.reader = InstanceReader(model.schema)
        self.counters = VersionCounters(model)
        self.cells = model.schema.cells  # of one row
        self.multiplications = model.scorer.work  # for one row
        self._classes = np.array(model.classes, dtype=object)

    def classes_of(self, labels: Ints) -> list[Label]:
        classes: list[Label] = self._classes[labels].tolist()
        return classes


class VersionCounters:
    """A version's metrics. They are made at once, so that each shows as 0 before it first grows."""

    def __init__(self, model: Model) -> None:
        version = (model.name, model.version)
        self._rows = metrics.ROWS.labels(*version)
        self._predictions = [
            metrics.PREDICTIONS.labels(*version, cell_text(label)) for label in model.classes
        ]
        self._unusual = {
            kind: counter.labels(*version) for kind, counter in metrics.UNUSUAL_CELLS.items()
        }

    def count(self, labels: Ints, unusual: list[UnusualCells]) -> None:
        self._rows.inc(len(labels))
        counts = np.bincount(labels)
        for label in counts.nonzero()[0].tolist():
            self._predictions[label].inc(counts.item(label))
        for cells in unusual:
            self._unusual[cells.kind].inc(cells.rows)
