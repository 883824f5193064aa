"""Columns of whole numbers that name or count the rows, and measure nothing.

In a file that is sorted by class, such a column gives the label away.
"""

import re

import numpy as np

from ...compute.arrays import Floats

ROW_COUNTER = "a row counter"  # the reason for leaving one out

_ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|guid|key)|index|row[ _]?(number|num|no)?|unnamed: 0(\.\d+)*|#)"
    r"|.*[a-z](Id|ID)|__index_level_0__"
)
_FEWEST_ROWS = 11  # fewer measurements may well be consecutive by chance
_HIGHEST_START = 10  # a counter starts at 0 or 1, but its first rows may have been removed
_LEAST_DENSITY = 0.7  # the share of a counter that is left once a test set is split off
_SERIAL_NUMBERS_FROM = 1000  # below this, a run may be ages, sizes or temperatures
_REPEATS_BEYOND_CHANCE = 10  # measurements that should repeat this often hardly ever fail to
YEARS = range(1800, 2101)


def is_named_id(name: str, values: Floats) -> bool:
    """Whether a column is named like an id, and its values bear that out."""
    if not _ID_NAME.fullmatch(name) or (values % 1).any():
        return False
    return len(np.unique(values)) > len(values) / 2


def is_row_counter(values: Floats) -> bool:
    """Whether the values number the rows.

    Measurements that crowd a range repeat, and those that never repeat leave wide gaps, as prices
    and timestamps do. Only a counter crowds its range without a repeat.
    """
    if len(values) < _FEWEST_ROWS:
        return False
    low = values.min()
    high = values.max()
    density = len(values) / (high - low + 1)
    if density > 1 or (values % 1).any():
        return False
    if int(low) in YEARS and int(high) in YEARS:
        return False

    # Some of a counter's rows, still in order. n draws from m values repeat about n² / 2m times.
    expected_repeats = len(values) * density / 2
    if expected_repeats >= _REPEATS_BEYOND_CHANCE and (values[1:] > values[:-1]).all():
        return True
    # Most of a counter's rows, in any order.
    if density < _LEAST_DENSITY or len(np.unique(values)) < len(values):
        return False
    return bool(0 <= low <= _HIGHEST_START or high >= _SERIAL_NUMBERS_FROM)
