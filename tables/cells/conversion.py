"""Arrow columns as numbers or as category indices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...compute.arrays import Floats, Ints
from ...models.columns.schema import Category, cell_text, is_blank
from .notation import PLAIN, Notation


def is_numeric(column: pa.Array) -> bool:
    return bool(pa.types.is_integer(column.type) or pa.types.is_floating(column.type))


def from_values(values: Sequence[Any]) -> pa.Array:
    """A column of Python values. One that mixes types holds each as its text."""
    try:
        # Arrow would take True among numbers as 1.
        if len(kinds := set(map(type, values)) - {type(None)}) == 1 or bool not in kinds:
            return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        pass
    return text_of_values(values)


def text_of_values(values: Sequence[Any]) -> pa.Array:
    return pa.array([None if is_blank(v) else cell_text(v) for v in values], pa.string())


def distinct(column: pa.Array) -> tuple[list[Any], Ints]:
    """The different values, None standing for blanks, and each row's place among them."""
    column = _plain(column)
    is_exotic = isinstance(column.type, pa.BaseExtensionType) or pa.types.is_nested(column.type)
    if is_exotic or pa.types.is_null(column.type):
        column = text_of_values(column.to_pylist())
    if column.type == pa.float32():  # so that 0.1 is spelt 0.1
        column = column.cast(pa.string()).cast(pa.float64())
    encoded = column.dictionary_encode()
    values = [None if is_blank(v) else v for v in encoded.dictionary.to_pylist()]
    places = encoded.indices.cast(pa.int64()).fill_null(len(values))
    return [*values, None], places.to_numpy()


def as_text(column: pa.Array) -> pa.Array:
    column = _plain(column)
    if column.type == pa.string() or pa.types.is_integer(column.type):
        return column.cast(pa.string())
    values, places = distinct(column)
    return pa.array([v if v is None else cell_text(v) for v in values], pa.string()).take(places)


def without_unit(column: pa.Array, unit: str) -> pa.Array:
    if not unit or is_numeric(column):
        return column
    # Only after a digit, or the unit A would take the end of NA. In a unit, case is the meaning.
    return pc.replace_substring_regex(as_text(column), rf"(\d\)?)[\s\pZ]*\Q{unit}\E\s*$", r"\1")


def codes(column: pa.Array, category: Category) -> Floats:
    values, places = distinct(column)
    return np.array([category.codes[value] for value in values], dtype=np.float64)[places]


def numbers(column: pa.Array, notation: Notation) -> tuple[Floats, dict[int, ValueError]]:
    """Each cell's number, NaN where it is missing or bad, and what is wrong with each bad one."""
    if not is_numeric(column):
        return _parse(as_text(column), notation)
    values: Floats = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    infinite = np.isinf(values)
    if not infinite.any():
        return values, {}
    problem = ValueError("it is not a finite number")
    return np.where(infinite, np.nan, values), dict.fromkeys(np.flatnonzero(infinite), problem)


def _parse(text: pa.Array, notation: Notation) -> tuple[Floats, dict[int, ValueError]]:
    if notation.is_plain:
        try:
            return numbers(text.cast(pa.float64()), notation)
        except pa.ArrowInvalid:
            pass
    # Arrow takes the plain cells. Python takes the others, once for each spelling.
    text = pc.ascii_trim_whitespace(text).fill_null("")
    plain = PLAIN.replace(r"\.", "[,]" if notation.decimal == "," else "[.]")
    is_plain = pc.match_substring_regex(
        text, r"^-?\d+$" if "." in notation.unsure else f"^{plain}$"
    )
    pointed = pc.replace_substring(text, ",", ".") if notation.decimal == "," else text
    values, problems = numbers(pc.if_else(is_plain, pointed, None).cast(pa.float64()), notation)
    rest = np.flatnonzero(~is_plain.to_numpy(zero_copy_only=False))
    spellings, places = distinct(text.take(rest))
    parsed, failed = np.full(len(spellings), np.nan), {}
    for at, spelling in enumerate(spellings):
        try:
            parsed[at] = notation.parse(spelling or "")
        except ValueError as error:
            failed[at] = error.with_traceback(None)
    values = values.copy()
    values[rest] = parsed[places]
    bad = np.isin(places, list(failed))
    problems |= {r: failed[at] for r, at in zip(rest[bad].tolist(), places[bad], strict=True)}
    return values, problems


def _plain(column: pa.Array) -> pa.Array:
    """Without a dictionary, which may hold values that no row has, and with one type for text."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    is_text = column.type in (pa.large_string(), pa.string_view())
    return column.cast(pa.string()) if is_text else column
