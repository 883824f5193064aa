"""How a delimited file separates and quotes its cells, as its first lines show."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from ...errors import InputError
from ..cells.notation import looks_numeric
from ..header import usual_width
from .csv_records import Dialect, records

_SEPARATORS = "\t;|,"  # a tie goes to the first: commas also stand in numbers
_SAMPLED_ROWS = 50
_SAMPLED_CHARACTERS = 1 << 16
_NEARLY_ALL = 0.9


def find_dialect(head: str, given_separator: str | None, expected: Sequence[str]) -> Dialect:
    quote = _quote(head[:_SAMPLED_CHARACTERS])
    if given_separator is None:
        separator = _separator(head, quote, expected)
    else:
        separator = _checked(given_separator)
    spaced = separator == " " or head.count(separator + " ") > head.count(separator) / 2
    dialect = Dialect(separator=separator, quote=quote, spaced=spaced)
    return replace(dialect, width=usual_width(_first_rows(head, dialect)))


def _checked(separator: str) -> str:
    if separator in (r"\t", "tab"):
        return "\t"
    if len(separator.encode()) != 1 or separator in "\"'\r\n":
        raise InputError(f"the separator must be one plain character, not {separator!r}.")
    return separator


def _quote(sample: str) -> str:
    """A single quote, if nearly every cell that starts with one ends with one, and none has "."""
    start = rf"(?:^|[{_SEPARATORS}]) *"
    if "'" not in sample or re.search(start + '"', sample, re.MULTILINE):
        return '"'
    opened = re.findall(start + "'", sample, re.MULTILINE)
    closed = re.findall(rf"{start}'(?:[^'\n]|'')*'(?=[{_SEPARATORS} \r]|$)", sample, re.MULTILINE)
    return "'" if len(closed) > _NEARLY_ALL * len(opened) else '"'


def _first_rows(head: str, dialect: Dialect) -> list[list[str]]:
    # Only as much text as holds the rows, unless they are very long or span lines.
    for text in (head[: head.rfind("\n", 0, _SAMPLED_CHARACTERS) + 1], head):
        rows = [record.cells for record in islice(records(text, dialect), _SAMPLED_ROWS)]
        if len(rows) == _SAMPLED_ROWS:
            break
    return rows


def _agreement(rows: list[list[str]]) -> float:
    """The share of the rows that have the usual number of cells, if that is more than one."""
    width = usual_width(rows)
    if width < 2:
        return 0
    return len([row for row in rows if len(row) == width]) / len(rows)


def _separator(head: str, quote: str, expected: Sequence[str]) -> str:
    """The one that splits the most rows into the same number of cells."""

    def split_by(separator: str) -> list[list[str]]:
        return _first_rows(head, Dialect(separator=separator, quote=quote))

    splits = {separator: split_by(separator) for separator in _SEPARATORS if separator in head}
    best = max(splits, key=lambda separator: _agreement(splits[separator]), default=",")
    rows = splits.get(best, [])
    if _agreement(rows) == 1:
        return best

    aligned = split_by(" ")
    # Columns that are lined up with tabs may have two between them.
    is_tabbed = best == "\t" and usual_width(aligned) == usual_width(rows)
    is_better = _agreement(rows) < 0.5 or (is_tabbed and _agreement(aligned) == 1)
    if is_better and _are_aligned_columns(aligned, expected):
        return " "
    return best if _agreement(rows) else ","


def _are_aligned_columns(rows: list[list[str]], expected: Sequence[str]) -> bool:
    """Whether rows that were split at spaces are a table, and not one column of phrases."""
    if not rows or " ".join(rows[0]) in expected:
        return False
    # The first row may be a header, which R writes one cell short.
    body = rows[1:] or rows
    with_numbers = [row for row in body if any(map(looks_numeric, row))]
    has_names = len(set(rows[0]) & set(expected)) > len(expected) / 2
    is_tabular = has_names or len(with_numbers) > len(body) / 2
    return len(rows[0]) > 1 and _agreement(body) >= _NEARLY_ALL and is_tabular
