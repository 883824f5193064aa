"""Cells that a model answers for, but that its training did not prepare it for."""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Floats
from ..columns.schema import Number, Schema


class UnusualCells(NamedTuple):
    kind: str  # blank, unseen or out_of_range
    column: int
    first_row: int
    rows: int


class Inspector:
    def __init__(self, schema: Schema) -> None:
        self.is_category = schema.is_category
        bounds = [
            (c.low, c.high) if isinstance(c, Number) else (0, c.width) for c in schema.columns
        ]
        self.low = np.array([-np.inf if low is None else low for low, _ in bounds], dtype=float)
        self.high = np.array([np.inf if high is None else high for _, high in bounds], dtype=float)

    def inspect(self, rows: Floats) -> list[UnusualCells]:
        if not len(self.low):  # a sparse model
            return []
        usual = (rows >= self.low) & (rows <= self.high)
        if np.count_nonzero(usual) == usual.size:
            return []
        found = []
        columns = np.flatnonzero(~usual.all(axis=0))
        blank = np.isnan(rows[:, columns])
        for is_blank, mask in ((True, blank), (False, ~(usual[:, columns] | blank))):
            facts = (columns.tolist(), mask.argmax(axis=0).tolist(), mask.sum(axis=0).tolist())
            for column, first, count in zip(*facts, strict=True):
                if count:
                    outside = "unseen" if self.is_category[column] else "out_of_range"
                    found.append(
                        UnusualCells("blank" if is_blank else outside, column, first, count)
                    )
        return found
