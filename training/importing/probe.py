"""The encoding of a scikit-learn pipeline, measured by running it.

`steps` has shown that the pipeline is affine in its numbers and one-hot features. So a base row,
and that row with one cell changed at a time, give the whole map, whatever the steps' options.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ...compute.arrays import Array, Floats, Matrix, csr, dense, stack
from ...errors import InputError
from ...models.columns.schema import Category, Column, Number, cell_text
from .steps import Categories

_FAR = 2.0**40  # a step this long measures a slope to full precision, whatever the offset
_TILE_ROWS = 256


@dataclass
class Preprocessing:
    steps: list[Any]
    width: int
    names: list[str] | None  # if it was fitted on a data frame
    categories: dict[int, Categories]

    def __call__(self, cells: Array) -> Matrix:
        """The SVM's input for rows of objects."""
        data: Any = cells if self.categories else cells.astype(np.float64)
        if self.names:
            try:
                import pandas as pd
            except ImportError:
                raise InputError("This model was fitted on a data frame: install pandas.") from None
            data = pd.DataFrame(data, columns=self.names, dtype=object)
            numbers = [name for at, name in enumerate(self.names) if at not in self.categories]
            data = data.astype(dict.fromkeys(numbers, float))
        for step in self.steps:
            data = step.transform(data)
        return csr(data) if sparse.issparse(data) else np.asarray(data, dtype=np.float64)

    @cached_property
    def base(self) -> Array:
        """Zero in each number column, and an unknown value in each category column."""
        row = np.full(self.width, 0.0, dtype=object)
        for at, (values, _) in self.categories.items():
            is_text = any(isinstance(value, str) for value in values)
            row[at] = max(map(str, values), key=len) + "?" if is_text else 2 * abs(max(values)) + 1
        return row

    def responses(self, changes: list[tuple[int, Any]]) -> Matrix:
        """How the output moves for each (column, value): sparse, (changes, outputs)."""
        parts = []
        for top in range(0, len(changes), _TILE_ROWS):
            tile = changes[top : top + _TILE_ROWS]
            cells = np.tile(self.base, (len(tile) + 1, 1))
            for row, (at, value) in enumerate(tile, 1):
                cells[row, at] = value
            outputs = dense(self(cells))
            parts.append(csr(outputs[1:] - outputs[0]))
        return stack(parts)

    def measure(self, at: int, name: str) -> tuple[Column, Matrix] | None:
        """A column, and the response to each of its features. None if it changes nothing."""
        values = self.categories[at].values if at in self.categories else None
        responses = self.responses([(at, value) for value in values or [_FAR]])
        blank = self._response_to_blank(at)
        if values is None:
            slope = responses.toarray()[0] / _FAR
            if np.abs(slope).max() < 1e-20:
                return None
            fill = 0.0 if blank is None else float(blank @ slope / (slope @ slope))
            return Number(name, fill, blanks=blank is not None), responses / _FAR
        blank = np.zeros(responses.shape[1]) if blank is None else blank
        gaps = responses.multiply(responses).sum(axis=1) - 2 * responses @ blank + blank @ blank
        fill = int(gaps.argmin())
        if gaps[fill] > 1e-12:
            fill, responses = len(values), stack([responses, csr(blank[None])])
        common = fill % len(values)
        return Category(
            name, tuple(map(cell_text, values)), fill, bool(blank.any()), common
        ), responses

    def _response_to_blank(self, at: int) -> Floats | None:
        blank = self.categories[at].blank if at in self.categories else np.nan
        try:
            response: Floats = self.responses([(at, blank)]).toarray()[0]
        except (ValueError, TypeError):
            return None
        return response if np.isfinite(response).all() else None
