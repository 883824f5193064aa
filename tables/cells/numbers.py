"""A column of cells as numbers, with the cause for each cell that is none."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...compute.arrays import Array
from .conversion import as_text, distinct, is_numeric
from .notation import PLAIN, Notation, loose_number


class Converted(NamedTuple):
    values: Array  # as `Rows.from_columns` takes them, and blank where a cell is missing or bad
    problems: dict[int, ValueError]  # by row


def numbers(column: pa.Array, notation: Notation) -> Converted:
    if is_numeric(column):
        values, problems = _finite(column)
    else:
        values, problems = _parse(as_text(column), notation)
    if problems and notation.missing:
        # Arrow reads inf as a number, before anyone asks whether it is one of the user's markers.
        rows = list(problems)
        spellings, places = distinct(column.take(rows), notation.missing)
        for row, place in zip(rows, places, strict=True):
            if spellings[place] is None:
                del problems[row]
    for word in notation.missing:
        # A code such as -999 is missing however it is written.
        code = loose_number(word, notation.decimal)
        if code is not None:
            values = np.where(values == code, np.nan, values)
    return Converted(values, problems)


def without_unit(column: pa.Array, unit: str) -> pa.Array:
    if not unit or is_numeric(column):
        return column
    # Only after a digit, or the unit A would take the end of NA. In a unit, case is the meaning.
    return pc.replace_substring_regex(as_text(column), rf"(\d\)?)[\s\pZ]*\Q{unit}\E\s*$", r"\1")


def _finite(column: pa.Array) -> Converted:
    values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    is_infinite = np.isinf(values)
    if not is_infinite.any():
        return Converted(values, {})
    problem = ValueError("it is not a finite number")
    problems = dict.fromkeys(np.flatnonzero(is_infinite).tolist(), problem)
    return Converted(np.where(is_infinite, np.nan, values), problems)


def _parse(text: pa.Array, notation: Notation) -> Converted:
    """Arrow takes the plain cells. Python takes the others, once for each spelling."""
    if notation.is_plain:
        try:
            return _finite(text.cast(pa.float64()))
        except pa.ArrowInvalid:
            pass
    text = pc.ascii_trim_whitespace(text).fill_null("")
    is_plain = pc.match_substring_regex(text, _plain_pattern(notation))
    plain_cells = pc.if_else(is_plain, text, None)
    if notation.decimal == ",":
        plain_cells = pc.replace_substring(plain_cells, ",", ".")
    values, problems = _finite(plain_cells.cast(pa.float64()))

    other_rows = np.flatnonzero(~is_plain.to_numpy(zero_copy_only=False))
    others = parse_spellings(text.take(other_rows), notation.parse)
    values = values.copy()  # Arrow's memory is read-only
    values[other_rows] = others.values
    for place, problem in others.problems.items():
        problems[int(other_rows[place])] = problem
    return Converted(values, problems)


def _plain_pattern(notation: Notation) -> str:
    if "." in notation.doubtful:
        return r"^-?\d+$"
    return "^" + PLAIN.replace(r"\.", f"[{notation.decimal}]") + "$"


def parse_spellings(text: pa.Array, parse: Callable[[str], float]) -> Converted:
    """Parse each different cell once."""
    spellings, places = distinct(text)
    values = np.full(len(spellings), np.nan)
    failures = {}
    for place, spelling in enumerate(spellings):
        try:
            values[place] = parse(spelling or "")
        except ValueError as error:
            failures[place] = error.with_traceback(None)
    bad_rows = np.flatnonzero(np.isin(places, list(failures))).tolist()
    return Converted(values[places], {row: failures[places[row]] for row in bad_rows})
