"""Columns of named values. Each becomes one-hot features, all zero for a value never seen."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from ...compute.arrays import Array, Bools, Floats, Ints, take_columns
from .blocks import DenseBlock, Entries, Placement, Product
from .column import BaseColumn
from .rows import Rows
from .spelling import Spellings, cell_text, is_blank, loose_spelling, unpadded_spelling

UNSEEN = -1.0  # the cell of a value that training never saw
BLANK = -2.0  # stands for NaN where a cell is used as an index

_LISTED_VALUES = 4


class Category(BaseColumn, frozen=True, dict=True, tag="category"):
    """A column of named values. Blanks take the index `fill`.

    A `fill` of `len(values)` makes the blank a value of its own.
    """

    kind: ClassVar[str] = "category"
    unusual_kind: ClassVar[str] = "unseen"

    values: tuple[str, ...]
    fill: int
    blanks: bool = False  # whether training had blanks here
    common: int = 0  # the index of the commonest value

    @classmethod
    def block(cls, placement: Placement["Category"]) -> "CategoryBlock":
        return CategoryBlock(placement)

    @property
    def width(self) -> int:
        return max(len(self.values), self.fill + 1)

    @property
    def one_hot(self) -> Bools:
        return np.ones(self.width, dtype=bool)

    @property
    def is_optional(self) -> bool:
        return self.blanks

    @property
    def typical(self) -> float:
        return self.common

    @property
    def example(self) -> str:
        return self.values[self.common]

    @property
    def choices(self) -> tuple[str, ...]:
        return self.values

    @property
    def summary(self) -> str:
        listed = ", ".join(self.values[:_LISTED_VALUES])
        if len(self.values) > _LISTED_VALUES:
            return f"{listed} and {len(self.values) - _LISTED_VALUES} more"
        return listed

    @property
    def usual_range(self) -> tuple[float, float]:
        return 0, self.width

    @property
    def unusual_message(self) -> str:
        return "it is a category that training never saw"

    def decode(self, cells: Floats, originals: Callable[[Ints], Sequence[object]]) -> Array:
        codes = np.nan_to_num(cells[:, 0], nan=BLANK).astype(np.intp)
        texts = np.array([*self.values, None, None], dtype=object)[codes]  # BLANK, UNSEEN
        unseen = np.flatnonzero(codes == UNSEEN)
        if len(unseen):
            texts[unseen] = [cell_text(value) for value in originals(unseen)]
        return texts

    def check(self) -> None:
        count = len(self.values)
        if not (UNSEEN <= self.fill <= count and 0 <= self.common < count):
            raise ValueError(f"the column {self.name!r} refers to a value that it lacks")

    @cached_property
    def codes(self) -> "Codes":
        return Codes(self.values)


class Codes(dict[object, float]):
    """Maps any value to its category's index, to UNSEEN, or to NaN for a blank."""

    def __init__(self, values: tuple[str, ...]) -> None:
        super().__init__({value: float(index) for index, value in enumerate(values)})
        self._spellings = [Spellings(values, key) for key in (loose_spelling, unpadded_spelling)]

    def __missing__(self, value: object) -> float:
        if is_blank(value):
            return math.nan
        text = cell_text(value)
        for spellings in self._spellings:
            index = spellings.find(text)
            if index is not None:
                return index
        if text.strip():
            return UNSEEN
        return math.nan


class CategoryBlock(DenseBlock):
    """Works by look-up. Each column has a run of *slots*: BLANK, UNSEEN, then its features.

    A slot stands for one feature with one value, and the value of an UNSEEN slot is zero.
    """

    def __init__(self, placement: Placement[Category]) -> None:
        self.entries_per_row = len(placement.cells)
        self.cells = placement.cells
        slots = [_slot_codes(column) for column in placement.columns]
        counts = np.array([len(own) for own in slots])
        widths = np.array([column.width for column in placement.columns])
        self._blank_slots = (np.cumsum(counts) - counts).astype(np.float64)
        self.zero_slots = self._blank_slots - BLANK  # each column's slot for index 0
        self._first_column_slots = counts[0]

        codes = np.concatenate(slots)
        first_features = np.cumsum(widths) - widths  # among this block's own
        own_features = first_features.repeat(counts) + codes.clip(min=0)
        self._features = placement.features[own_features]
        self._values = np.where(codes == UNSEEN, 0, placement.scale[own_features])

    def entries(self, rows: Rows) -> Entries:
        slots = self._slots(rows)
        return Entries(self._features.take(slots), self._values.take(slots))

    def table(self, weights: Floats) -> Floats:
        """What each slot adds to basis @ weights: (slots, outputs)."""
        table: Floats = weights[self._features] * self._values[:, None]
        return table

    def fold(self, weights: Floats, intercepts: Floats) -> Product:
        table = self.table(weights)
        # Every row takes exactly one slot of the first column, so those can carry the intercepts.
        table[: self._first_column_slots] += intercepts

        def product(rows: Rows) -> Floats:
            sums: Floats = np.add.reduce(table.take(self._slots(rows).T, axis=0))
            return sums

        return product

    def _slots(self, rows: Rows) -> Ints:
        places = take_columns(rows.cells, self.cells) + self.zero_slots
        slots: Ints = np.fmax(places, self._blank_slots).astype(np.intp)  # fmax passes over NaN
        return slots


def _slot_codes(column: Category) -> Ints:
    """The index that each of a column's slots stands for."""
    return np.array([column.fill, UNSEEN, *range(column.width)], dtype=np.intp)
