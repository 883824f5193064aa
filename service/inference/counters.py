"""A version's counts of rows, classes and unusual cells."""

import numpy as np
from prometheus_client import Counter

from ...compute.arrays import Ints
from ...models.columns.spelling import cell_text
from ...models.inspection.unusual import UnusualCells
from ...models.model import Model
from .. import metrics


class VersionCounters:
    """All but the series of columns are made at once, so that they show as 0 before they grow."""

    def __init__(self, model: Model) -> None:
        self._version = (model.name, model.version)
        self._column_names = model.schema.names
        self._rows = metrics.ROWS.labels(*self._version)
        self._predictions = [
            metrics.PREDICTIONS.labels(*self._version, cell_text(label)) for label in model.classes
        ]
        self._unnamed = {
            kind: counter.labels(*self._version, "")
            for kind, counter in metrics.UNUSUAL_CELLS.items()
        }
        self._named: dict[tuple[str, int], Counter] = {}

    def count(self, labels: Ints, unusual: list[UnusualCells]) -> None:
        self._rows.inc(len(labels))
        counts = np.bincount(labels)
        for label in counts.nonzero()[0].tolist():
            self._predictions[label].inc(counts.item(label))
        for cells in unusual:
            self._series(cells.kind, cells.column).inc(cells.rows)

    def _series(self, kind: str, column: int) -> Counter:
        if (kind, column) not in self._named:
            if len(self._named) >= metrics.MAX_COLUMN_SERIES:
                return self._unnamed[kind]
            name = self._column_names[column]
            self._named[kind, column] = metrics.UNUSUAL_CELLS[kind].labels(*self._version, name)
        return self._named[kind, column]
