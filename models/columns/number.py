"""Columns of numbers. Each becomes one feature: (number - offset) * scale."""

import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from ...compute.arrays import Array, Floats, Ints, take_columns
from .blocks import DenseBlock, Entries, Placement, Product, fill_blanks
from .column import BaseColumn
from .rows import Rows

# Offsets are moved into the intercepts only while they add less than this to a margin. A larger
# sum would cancel digits that the promise of 1e-6 needs.
_LARGEST_FOLDED_OFFSET = 1e4


class Number(BaseColumn, frozen=True, tag="number"):
    """A numeric column. Blanks take `fill`; `low` and `high` are its range in training."""

    kind: ClassVar[str] = "number"
    unusual_kind: ClassVar[str] = "out_of_range"
    json_type: ClassVar[str] = "number"

    fill: float
    low: float | None = None
    high: float | None = None
    blanks: bool = False  # whether training had blanks here
    unit: str = ""  # a word that may follow the number in a file, such as kg

    @classmethod
    def block(cls, placement: Placement["Number"]) -> "NumberBlock":
        return NumberBlock(placement)

    @property
    def width(self) -> int:
        return 1

    @property
    def is_optional(self) -> bool:
        return self.blanks

    @property
    def typical(self) -> float:
        return self.fill

    @property
    def example(self) -> float:
        return float(f"{self.fill:.12g}")  # a median such as 0.30000000000000004 reads badly

    @property
    def summary(self) -> str:
        if self.low is None or self.high is None:
            return "a number"
        return f"{self.low:g} to {self.high:g}"

    @property
    def usual_range(self) -> tuple[float, float]:
        if self.low is None or self.high is None:
            return -math.inf, math.inf
        return self.low, self.high

    @property
    def unusual_message(self) -> str:
        return f"it is outside the training range, {self.summary}"

    def decode(self, cells: Floats, originals: Callable[[Ints], Sequence[object]]) -> Array:
        return cells[:, 0]


class NumberBlock(DenseBlock):
    """For any columns whose cells are their features, once scaled: numbers, or vectors."""

    def __init__(self, placement: Placement[Any]) -> None:
        self.entries_per_row = len(placement.cells)
        self.cells = placement.cells
        self.features = placement.features
        self.offset = placement.offset
        self.scale = placement.scale
        self.fills = np.hstack([column.fill for column in placement.columns], dtype=np.float64)
        self._is_unscaled = not self.offset.any() and bool((self.scale == 1).all())

    def entries(self, rows: Rows) -> Entries:
        return Entries(self.features, self.encode(rows))

    def encode(self, rows: Rows) -> Floats:
        """(rows, columns). The result may be `rows.cells` itself."""
        numbers = fill_blanks(self._numbers(rows), self.fills)
        if self._is_unscaled and numbers.dtype == np.float64 and numbers.flags.carray:
            return numbers
        features: Floats = numbers - self.offset
        features *= self.scale
        return features

    def fold(self, weights: Floats, intercepts: Floats) -> Product:
        scaled = np.ascontiguousarray(weights[self.features] * self.scale[:, None])

        def centring_first(rows: Rows) -> Floats:
            centred = fill_blanks(self._numbers(rows), self.fills) - self.offset
            sums: Floats = centred.dot(scaled)
            sums += intercepts
            return sums

        if (np.abs(self.offset) @ np.abs(scaled)).max() >= _LARGEST_FOLDED_OFFSET:
            return centring_first
        moved_intercepts = intercepts - self.offset @ scaled

        def in_one_product(rows: Rows) -> Floats:
            sums: Floats = self._numbers(rows).dot(scaled)  # for one row, quicker than @
            # A blank shows as NaN here, which spares the usual rows a search for blanks.
            if np.count_nonzero(np.isnan(sums)):
                return centring_first(rows)
            sums += moved_intercepts
            return sums

        return in_one_product

    def _numbers(self, rows: Rows) -> Array:
        if rows.cells.shape[1] == self.entries_per_row:
            return rows.cells
        return take_columns(rows.cells, self.cells)
