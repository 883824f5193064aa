"""Number columns as linear splines, which let a model bend the scale of a column.

A column with knots t[0] < ... < t[k - 1] has k *hat* features. A number x between t[i] and
t[i + 1] gives hat i + 1 the share (x - t[i]) / (t[i + 1] - t[i]), and hat i the rest. A number
outside the knots counts as the nearest one. A column that had blanks in training has one more
feature, which is 1 for a blank; the hats then take the column's fill.
"""

from collections.abc import Sequence

import numpy as np

from ...compute.arrays import Floats
from .blocks import DenseBlock, Entries, Placement, fill_blanks
from .number import Number
from .rows import Rows


def spline_width(column: Number, knots: Floats) -> int:
    if column.blanks:
        return len(knots) + 1
    return len(knots)


def check_knots(name: str, knots: Floats) -> None:
    is_list = knots.ndim == 1 and len(knots) > 0
    if not (is_list and np.isfinite(knots).all() and (np.diff(knots) > 0).all()):
        raise ValueError(f"the knots of the column {name!r} are not finite and ascending")


class SplineBlock(DenseBlock):
    """Builds the basis, for explanations and small jobs. Others go by `spline_pass`."""

    def __init__(self, placement: Placement[Number], knots: Sequence[Floats]) -> None:
        columns = placement.columns
        self.cells = placement.cells
        self.features = placement.features
        self.knots = knots
        self.fills = np.array([column.fill for column in columns], dtype=np.float64)
        self.has_flag = np.array([column.blanks for column in columns])

        widths = np.array(list(map(spline_width, columns, knots)))
        self.first_hats = placement.features[np.cumsum(widths) - widths]
        counts = np.array([len(own) for own in knots])
        self._flags = (self.first_hats + counts)[self.has_flag]
        self._has_intervals = counts > 1
        self.entries_per_row = len(columns) + int(self._has_intervals.sum()) + len(self._flags)

    def entries(self, rows: Rows) -> Entries:
        cells = rows.cells.take(self.cells, axis=1).astype(np.float64, copy=False)
        numbers = fill_blanks(cells, self.fills)
        intervals = np.zeros(numbers.shape, np.intp)
        shares = np.zeros(numbers.shape)
        for at in np.flatnonzero(self._has_intervals).tolist():
            knots = self.knots[at]
            within = numbers[:, at].clip(knots[0], knots[-1])
            left = np.searchsorted(knots[1:-1], within, side="right")
            intervals[:, at] = left
            shares[:, at] = (within - knots[left]) / (knots[left + 1] - knots[left])

        shares[np.isinf(numbers)] = np.nan  # an overflow, as it is in any other model

        left_hats = self.first_hats + intervals
        right_hats = left_hats[:, self._has_intervals] + 1
        is_blank = np.isnan(cells[:, self.has_flag])
        flags = np.broadcast_to(self._flags, is_blank.shape)
        return Entries(
            np.hstack([left_hats, right_hats, flags]),
            np.hstack([1 - shares, shares[:, self._has_intervals], is_blank]),
        )
