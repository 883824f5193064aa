"""The encoding of a scikit-learn pipeline, measured by running it.

`steps` has shown that the pipeline is affine in its numbers and one-hot features. So a base row,
and that row with one cell changed at a time, give the whole map, whatever the steps' options. How
far the output moves for one such change is called its *response*.
"""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ...compute.arrays import Array, Floats, Matrix, Sparse, csr, is_dense, squared_lengths, stack
from ...errors import InputError
from ...models.columns.category import Category
from ...models.columns.number import Number
from ...models.columns.spelling import cell_text
from ...models.columns.text import Text
from .steps import Categories
from .vectorizers import Vectorizer

_FAR = 2.0**40  # a step this long measures a slope to full precision, whatever the offset
_NO_SLOPE = 1e-20  # a smaller slope is rounding noise
_SAME_RESPONSE = 1e-12  # and so is a smaller squared distance
_TILE_ROWS = 256
_SPARSE_TILE_ROWS = 16_384


class Measured(NamedTuple):
    column: Number | Category | Text
    responses: Sparse  # to each of the column's features


@dataclass(kw_only=True)
class Preprocessing:
    """The steps before the SVM."""

    steps: list[Any]
    width: int
    names: list[str] | None  # if it was fitted on a data frame
    categories: dict[int, Categories]
    texts: dict[int, list[Vectorizer]]
    takes_bare_texts: bool  # rather than rows

    def __call__(self, cells: Array) -> Matrix:
        """The SVM's input for rows of objects."""
        return self.transform(self.as_input(cells))

    def as_input(self, cells: Array) -> Any:
        """Rows of objects in the form that the first step takes."""
        if self.takes_bare_texts:
            return cells[:, 0]
        if self.names:
            return self._as_frame(cells, self.names)
        if self.categories or self.texts:
            return cells
        return cells.astype(np.float64)

    def transform(self, data: Any) -> Matrix:
        for step in self.steps:
            data = step.transform(data)
        if sparse.issparse(data):
            return csr(data)
        return np.asarray(data, dtype=np.float64)

    @cached_property
    def base(self) -> Array:
        """Zero in each number column, an unknown value in each category, and empty texts."""
        row = np.full(self.width, 0.0, dtype=object)
        row[list(self.texts)] = ""
        for at, categories in self.categories.items():
            row[at] = _unknown_value(categories.values)
        return row

    def measure(self, at: int, name: str) -> Measured | None:
        """One input column, or None if it changes nothing."""
        if at in self.categories:
            return self._measure_category(at, name)
        if at in self.texts:
            return self._measure_text(at, name)
        return self._measure_number(at, name)

    def _measure_text(self, at: int, name: str) -> Measured:
        probes = [probe for vectorizer in self.texts[at] for probe in vectorizer.probes()]
        step = _TILE_ROWS if is_dense(self(self.base[None])) else _SPARSE_TILE_ROWS
        with ExitStack() as stand_ins:
            for vectorizer in self.texts[at]:
                stand_ins.enter_context(vectorizer.standing_in())
            return Measured(Text(name=name), self._responses(at, probes, step))

    def _measure_number(self, at: int, name: str) -> Measured | None:
        response = self._responses(at, [_FAR]) / _FAR
        slope = response.toarray()[0]
        if np.abs(slope).max() < _NO_SLOPE:
            return None
        blank = self._response_to_blank(at, np.nan)
        if blank is None:
            return Measured(Number(name=name, fill=0.0), response)
        fill = float(blank @ slope / (slope @ slope))
        return Measured(Number(name=name, fill=fill, blanks=True), response)

    def _measure_category(self, at: int, name: str) -> Measured:
        values, blank_value = self.categories[at]
        responses = self._responses(at, values)
        blank = self._response_to_blank(at, blank_value)
        if blank is None:
            blank = np.zeros(responses.shape[1])
        squared_distances = squared_lengths(responses) - 2 * (responses @ blank) + blank @ blank
        fill = common = int(squared_distances.argmin())
        if squared_distances[fill] > _SAME_RESPONSE:  # a blank is a value of its own
            fill = len(values)
            common = 0
            responses = csr(stack([responses, csr(blank[None])]))
        column = Category(
            name=name,
            values=tuple(cell_text(value) for value in values),
            fill=fill,
            blanks=bool(blank.any()),
            common=common,
        )
        return Measured(column, responses)

    def _responses(self, at: int, values: list[Any], step: int = _TILE_ROWS) -> Sparse:
        """To each of `values` in one column: (values, outputs)."""
        parts = []
        for top in range(0, len(values), step):
            tile = values[top : top + step]
            cells = np.tile(self.base, (len(tile) + 1, 1))
            for row, value in enumerate(tile, start=1):
                cells[row, at] = value
            outputs = csr(self(cells))
            parts.append(outputs[1:] - outputs[[0] * len(tile)])
        return csr(stack(parts))

    def _response_to_blank(self, at: int, blank: Any) -> Floats | None:
        """None if the pipeline takes no blank in this column."""
        try:
            response: Floats = self._responses(at, [blank]).toarray()[0]
        except (ValueError, TypeError):
            return None
        if not np.isfinite(response).all():
            return None
        return response

    def _as_frame(self, cells: Array, names: list[str]) -> Any:
        try:
            import pandas as pd  # not a dependency
        except ImportError:
            raise InputError("This model was fitted on a data frame: install pandas.") from None
        objects = {*self.categories, *self.texts}
        numbers = [name for at, name in enumerate(names) if at not in objects]
        frame = pd.DataFrame(cells, columns=names, dtype=object)
        return frame.astype(dict.fromkeys(numbers, float))


def _unknown_value(values: list[Any]) -> Any:
    """Of the same type as `values`, and none of them."""
    if any(isinstance(value, str) for value in values):
        longest = max(map(str, values), key=len)
        return longest + "?"
    return 2 * abs(max(values)) + 1
