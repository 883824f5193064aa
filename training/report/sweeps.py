"""Rows that differ from the typical row in one input alone, to see what that input does."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...compute.arrays import Floats, csr
from ...models.card import Histogram
from ...models.columns.category import Category
from ...models.columns.date import DAY, Date
from ...models.columns.number import Number
from ...models.columns.rows import Rows
from ...models.columns.schema import Schema
from ...models.inspection.profile import FIRST_BIN
from ...pages.axes import Axis, Scale, Tick

_POINTS = 60
_MOST_NAMED_NUMBERS = 3  # a column with no more values than this is no curve
_MOST_NAMED_CATEGORIES = 12
_LONGEST_TICK = 6  # characters, past which there is room for only two
_WEEK = 7 * DAY
_FEWEST_WEEKS = 12  # a shorter period is drawn with the ups and downs of its weekdays
_DATE_TICKS = (15, 85)  # percent of the axis


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """Values either lie evenly along an `axis`, or else have `names`."""

    cells: Floats
    axis: Axis | None = None
    names: tuple[str, ...] = ()
    unlisted: int = 0  # rarer values that are left out


def sweep_of(schema: Schema, position: int, profile: list[Histogram]) -> Sweep | None:
    """None for a column that has no order and no list of values, such as a text."""
    if position >= len(schema.columns):
        return Sweep(cells=np.array([0.0, 1.0]), names=("0", "1"))
    column = schema.columns[position]
    if column.kind not in _SWEEPS:
        return None
    histogram = next((each for each in profile if each["column"] == column.name), None)
    return _SWEEPS[column.kind](column, histogram)


def swept_rows(schema: Schema, position: int, cells: Floats) -> Rows:
    rows = schema.typical_row()[np.zeros(len(cells), np.intp)]
    if position < len(schema.columns):
        rows.cells[:, schema.cell_starts[position]] = cells
        return rows
    places = (np.arange(len(cells)), np.full(len(cells), position - len(schema.columns)))
    rows.sparse = csr((cells, places), shape=(len(cells), schema.sparse_width))
    return rows


def _of_number(column: Number, histogram: Histogram | None) -> Sweep | None:
    if column.low is None or column.high is None:
        return None
    low = column.low
    high = column.high
    if histogram and histogram["lows"]:
        lows = histogram["lows"]
        highs = histogram["highs"]
        if lows == highs and len(lows) <= _MOST_NAMED_NUMBERS:
            return Sweep(cells=np.array(lows), names=tuple(f"{value:g}" for value in lows))
        # The outer bins may reach to an outlier, which would squeeze the rest into a corner.
        reach = lows[-1] - highs[0]
        if reach > 0:
            low = max(low, highs[0] - reach)
            high = min(high, lows[-1] + reach)
    scale = Scale.between(low, high)
    axis = scale.across(column.name)
    if any(len(tick.text) > _LONGEST_TICK for tick in axis.ticks):
        ticks = scale.across(column.name, ".7g").ticks
        axis = Axis(column.name, [ticks[0], ticks[-1]])
    return Sweep(cells=np.linspace(low, high, _POINTS), axis=axis)


def _of_category(column: Category, histogram: Histogram | None) -> Sweep:
    counts = np.zeros(len(column.values))
    if histogram:
        bins = zip(
            histogram["lows"], histogram["highs"], histogram["counts"][FIRST_BIN:], strict=False
        )
        for low, high, rows in bins:
            if low == high and 0 <= low < len(counts):
                counts[int(low)] = rows
    commonest = np.sort(np.argsort(-counts, kind="stable")[:_MOST_NAMED_CATEGORIES])
    return Sweep(
        cells=commonest.astype(np.float64),
        names=tuple(column.values[index] for index in commonest),
        unlisted=len(counts) - len(commonest),
    )


def _of_date(column: Date, histogram: Histogram | None) -> Sweep:
    weeks = (column.high - column.low) // _WEEK
    cells = np.linspace(column.low, column.high, _POINTS).round()
    if weeks >= _FEWEST_WEEKS:
        cells = np.arange(column.low, column.high + 1.0, _WEEK * (weeks // _POINTS + 1))
    moments = np.percentile(cells, _DATE_TICKS).astype("datetime64[s]")
    days = np.datetime_as_string(moments, "D").tolist()
    return Sweep(cells=cells, axis=Axis(column.name, list(map(Tick, _DATE_TICKS, days))))


_SWEEPS: dict[str, Callable[[Any, Histogram | None], Sweep | None]] = {
    "number": _of_number,
    "category": _of_category,
    "date": _of_date,
}
