"""Columns of dates, with or without a time of day. A cell is whole seconds since 1970.

A date becomes calendar features, which come round again, and its place in the period of training.
A later date counts as that period's end, so no date is out of range.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np

from ...compute.arrays import Array, Bools, Floats, Ints
from ..text.dates import DateSpelling
from .blocks import DenseBlock, Entries, Placement
from .column import BaseColumn
from .rows import Rows

HOUR = 3600
DAY = 24 * HOUR

_WEEKDAY_OF_1970 = 3  # it began on a Thursday, and Monday is 0
_LAST_DAY = 30  # of the longest month, counted from 0

PartName: TypeAlias = Literal["period", "month", "day", "weekday", "hour"]


class Date(BaseColumn, frozen=True, dict=True, tag="date"):
    """Blanks take `fill`, the median. If training had some, a last feature marks them."""

    kind: ClassVar[str] = "date"
    unusual_kind: ClassVar[str] = "out_of_range"
    first_format: ClassVar[int] = 2
    advances: ClassVar[bool] = True

    parts: tuple[PartName, ...]
    fill: int
    low: int  # the period of training, without a few outlying dates
    high: int
    day_first: bool | None = None  # how to read 03/04/2024, if training settled it
    utc: bool = False  # whether a time with an offset is moved to UTC, or read as it stands
    blanks: bool = False  # whether training had blanks here

    @classmethod
    def block(cls, placement: Placement["Date"]) -> "DateBlock":
        return DateBlock(placement)

    @cached_property
    def spelling(self) -> DateSpelling:
        return DateSpelling(day_first=self.day_first, utc=self.utc)

    @property
    def width(self) -> int:
        return len(self.one_hot)

    @cached_property
    def one_hot(self) -> Bools:
        is_one_hot: list[bool] = []
        for name in self.parts:
            is_one_hot += [PARTS[name].width > 1] * PARTS[name].width
        if self.blanks:
            is_one_hot.append(True)
        return np.array(is_one_hot, dtype=bool)

    @property
    def is_optional(self) -> bool:
        return self.blanks

    @property
    def typical(self) -> float:
        return self.fill

    @property
    def example(self) -> str:
        return str(self._as_text(np.array([self.fill]))[0])

    @property
    def summary(self) -> str:
        first, last = np.datetime_as_string(_moments(np.array([self.low, self.high])), "D")
        return f"a date, mostly {first} to {last}"

    @property
    def usual_range(self) -> tuple[float, float]:
        return -math.inf, math.inf

    @property
    def unusual_message(self) -> str:
        return "it is not a date"

    def decode(self, cells: Floats, originals: Callable[[Ints], Sequence[object]]) -> Array:
        is_present = ~np.isnan(cells[:, 0])
        texts = np.full(len(cells), None)
        texts[is_present] = self._as_text(cells[is_present, 0].astype(np.int64))
        return texts

    def check(self) -> None:
        if not self.parts or self.low > self.high:
            raise ValueError(f"the date {self.name!r} has no parts, or ends before it starts")

    def _as_text(self, seconds: Array) -> Array:
        if self.utc:
            return np.datetime_as_string(_moments(seconds), "s", "UTC")
        if "hour" in self.parts or (seconds % DAY).any():
            return np.datetime_as_string(_moments(seconds), "s")
        return np.datetime_as_string(_moments(seconds), "D")


class Part(NamedTuple):
    """A part of width 1 is an amount. A wider one is an index, which is one-hot encoded."""

    width: int
    of: Callable[[Array, Date], Array]  # given whole seconds and their column


def _moments(seconds: Array) -> Array:
    return seconds.astype("datetime64[s]")


def _place_in_period(seconds: Array, date: Date) -> Array:
    """From -1 to 1."""
    shares = (seconds - date.low) / max(1, date.high - date.low)
    places: Array = 2 * shares.clip(0, 1) - 1
    return places


def _month(seconds: Array, date: Date) -> Array:
    return _moments(seconds).astype("datetime64[M]").astype(np.int64) % 12


def _place_in_month(seconds: Array, date: Date) -> Array:
    """From 0 to 1."""
    days = _moments(seconds).astype("datetime64[D]")
    places: Array = (days - days.astype("datetime64[M]")).astype(np.int64) / _LAST_DAY
    return places


PARTS: dict[PartName, Part] = {
    "period": Part(1, _place_in_period),
    "month": Part(12, _month),
    "day": Part(1, _place_in_month),
    "weekday": Part(7, lambda seconds, date: (seconds // DAY + _WEEKDAY_OF_1970) % 7),
    "hour": Part(24, lambda seconds, date: seconds // HOUR % 24),
}


class DateBlock(DenseBlock):
    """Each part of each date is one entry."""

    def __init__(self, placement: Placement[Date]) -> None:
        self._placement = placement
        self.entries_per_row = sum(len(date.parts) + date.blanks for date in placement.columns)

    def entries(self, rows: Rows) -> Entries:
        placement = self._placement
        own_features = np.zeros((len(rows), self.entries_per_row), np.intp)
        values = np.ones(own_features.shape)
        entry = 0
        first = 0
        for date, cell in zip(placement.columns, placement.cells.tolist(), strict=True):
            is_blank = np.isnan(rows.cells[:, cell])
            seconds = np.where(is_blank, date.fill, rows.cells[:, cell]).astype(np.int64)
            for name in date.parts:
                part = PARTS[name]
                if part.width == 1:
                    own_features[:, entry] = first
                    values[:, entry] = part.of(seconds, date)
                else:
                    own_features[:, entry] = first + part.of(seconds, date)
                entry += 1
                first += part.width
            if date.blanks:
                own_features[:, entry] = first
                values[:, entry] = is_blank
                entry += 1
                first += 1
        return Entries(placement.features[own_features], values * placement.scale[own_features])
