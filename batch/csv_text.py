"""Columns as CSV lines, quoted only where they must be, which Arrow's own writer cannot do."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..tables.cells.conversion import as_text, is_numeric
from ..tables.cells.notation import PLAIN

_STARTS_LIKE_FORMULA = r"^(\s*[=+@-]|[\t\r])"
_NUMBER_OR_LONE_SIGN = f"^ *({PLAIN}|[+-]) *$"


def csv_lines(columns: Sequence[pa.Array], *, separator: str, raw: bool) -> bytes:
    """With `raw`, cells that a spreadsheet would run as formulas are left as they are."""
    first, *others = columns
    has_few_values = pa.types.is_dictionary(first.type) and not first.null_count
    if has_few_values and all(map(_is_constant, others)):
        # The usual output has one line for each class, so each is made only once.
        lines = _lines([first.dictionary, *others], separator, raw).take(first.indices)
    else:
        lines = _lines(columns, separator, raw)
    # Arrow keeps the strings of an array end to end, so its buffer already is the text.
    _, offsets, text = lines.buffers()
    end = np.frombuffer(offsets, np.int32)[len(lines)]
    return bytes(text[:end])


def _lines(columns: Sequence[pa.Array], separator: str, raw: bool) -> pa.Array:
    cells = [_cells(columns[0], separator, raw).fill_null("")]
    for column in columns[1:]:
        if _is_constant(column):  # as the model and the error mostly are
            cells.append(_cells(column[:1], separator, raw).fill_null("")[0])
        else:
            cells.append(_cells(column, separator, raw).fill_null(""))
    cells[-1] = pc.binary_join_element_wise(cells[-1], "\n", "")
    return pc.binary_join_element_wise(*cells, separator)


def _is_constant(column: pa.Array) -> bool:
    if not pa.types.is_dictionary(column.type) or len(column) == 0:
        return False
    if column.null_count:
        return bool(column.null_count == len(column))
    return len(column.dictionary) == 1


def _cells(column: pa.Array, separator: str, raw: bool) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _cells(column.dictionary, separator, raw).take(column.indices)
    if is_numeric(column):
        return column.cast(pa.string())
    text = as_text(column)
    if not raw:
        text = _disarm_formulas(text)
    return _quote(text, separator)


def _disarm_formulas(text: pa.Array) -> pa.Array:
    is_suspect = pc.match_substring_regex(text, _STARTS_LIKE_FORMULA)
    if not pc.any(is_suspect).as_py():
        return text
    is_formula = pc.and_not(is_suspect, pc.match_substring_regex(text, _NUMBER_OR_LONE_SIGN))
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)


def _quote(text: pa.Array, separator: str) -> pa.Array:
    # A spreadsheet may split on a semicolon or a tab too, and find a formula after it.
    needs_quotes = pc.match_substring_regex(text, f'["\r\n\t;{separator}]')
    if not pc.any(needs_quotes).as_py():
        return text
    doubled = pc.replace_substring(text, '"', '""')
    quoted = pc.binary_join_element_wise('"', doubled, '"', "")
    return pc.if_else(needs_quotes, quoted, text)
