"""Columns of vectors, such as embeddings. Each of a vector's numbers is one cell and one feature.

A vector is one column to its user, so it is blank as a whole, and judged by its length alone.
"""

import math
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np

from ...compute.arrays import Array, Floats, Ints, squared_lengths
from .blocks import Placement
from .column import BaseColumn
from .number import NumberBlock

# A new vector is often a little longer or shorter than any in training. One from another embedding
# model, or one that was not normalised, is off by more than this factor.
_LENGTH_TOLERANCE = 1.5


class Vector(BaseColumn, frozen=True, tag="vector"):
    """Blanks take `fill`, the mean vector. `low` and `high` bound the lengths seen in training."""

    kind: ClassVar[str] = "vector"
    unusual_kind: ClassVar[str] = "out_of_range"
    first_format: ClassVar[int] = 2
    json_type: ClassVar[str] = "array"
    is_long: ClassVar[bool] = True

    fill: tuple[float, ...]
    low: float
    high: float
    blanks: bool = False  # whether training had blanks here

    @classmethod
    def block(cls, placement: Placement["Vector"]) -> NumberBlock:
        return NumberBlock(placement)

    @property
    def cells(self) -> int:
        return len(self.fill)

    @property
    def width(self) -> int:
        return len(self.fill)

    @property
    def is_optional(self) -> bool:
        return self.blanks

    @property
    def typical(self) -> tuple[float, ...]:
        return self.fill

    @property
    def example(self) -> list[float]:
        """The mean's direction at a usual length, since the mean itself is shorter than any."""
        direction = np.array(self.fill)
        if not direction.any():
            direction[0] = 1
        usual = direction * ((self.low + self.high) / 2 / math.hypot(*direction))
        return [float(f"{number:.4g}") for number in usual]

    @property
    def summary(self) -> str:
        return f"a vector of {self.cells:,} numbers"

    @property
    def usual_range(self) -> tuple[float, float]:
        return self.low / _LENGTH_TOLERANCE, self.high * _LENGTH_TOLERANCE

    @property
    def unusual_message(self) -> str:
        lengths = f"{self.low:.3g} to {self.high:.3g}"
        return f"its Euclidean length is far from those in training, {lengths}"

    def wrong_size(self, size: int) -> str:
        """What to tell a caller who gives `size` numbers."""
        return f"expected {self.cells:,} numbers, found {size:,}"

    @np.errstate(over="ignore")
    def gauge(self, cells: Array) -> Array:
        return np.sqrt(squared_lengths(cells.astype(np.float64, copy=False)))

    def decode(self, cells: Floats, originals: Callable[[Ints], Sequence[object]]) -> Array:
        return cells

    def check(self) -> None:
        if not self.fill:
            raise ValueError(f"the vector {self.name!r} has no numbers")
