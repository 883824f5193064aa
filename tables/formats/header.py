"""Which of a table's first rows names its columns, if any does."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ...errors import InputError
from ...models.columns.schema import Spellings, normal_spelling
from ..cells.notation import is_missing, looks_numeric

TARGET_NAMES = ("label", "target", "class", "y")

_TITLE_ROWS = 30  # a header is looked for this far down

Cells = Sequence[str]


class Header(NamedTuple):
    names: list[str]
    row: int | None  # None if the table has no header
    fields: int  # in a usual row, which exceeds the names by any trailing separators


def usual_width(rows: Sequence[Cells]) -> int:
    # Weighted by width, so that a short table outweighs its title rows.
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: widths[width] * min(width, 3), default=0)


def find_header(rows: Sequence[Cells], expected: Sequence[str], has_header: bool | None) -> Header:
    """`rows` are the first that are not empty. `expected` are names that a header would have."""
    at = None if has_header is False else _header_row(rows, expected, bool(has_header))
    data = rows if at is None else rows[at + 1 :]
    fields = usual_width(data)
    names = [""] * fields if at is None else [name.strip() for name in rows[at]]
    while names and not names[-1] and _is_empty(data, len(names) - 1, fields):
        names.pop()
    if not all(_is_empty(data, column, fields) for column in range(len(names), fields)):
        fields = len(names)
    if at is not None and names[:1] == [""]:
        names[0] = "Unnamed: 0"  # as pandas calls the index that it wrote
    names = [name or unnamed(position) for position, name in enumerate(names)]
    check_unique(names)
    return Header(names, at, max(fields, len(names)))


def unnamed(position: int) -> str:
    return f"column_{position + 1}"


def check_unique(names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{count} columns are named {name!r}: give each its own name.")


def _is_empty(rows: Sequence[Cells], column: int, fields: int) -> bool:
    return not any(row[column].strip() for row in rows if column < len(row) == fields)


def _header_row(rows: Sequence[Cells], expected: Sequence[str], required: bool) -> int | None:
    top, known = rows[:_TITLE_ROWS], Spellings(expected)
    if len(expected) > 1 and all(map(looks_numeric, expected)):
        # Names that are numbers also turn up in data, so they count only at the top and in order.
        named = [at for cell in top[0] if (at := known.find(cell)) is not None]
        return 0 if required or named == list(range(len(expected))) else None
    width = usual_width(rows)
    filled = [sum(bool(cell.strip()) for cell in row) for row in top]
    matches = [len({known.find(cell) for cell in row} - {None}) for row in top]
    # A title may mention a column, but it is narrower than the header.
    best = max(range(len(top)), key=lambda at: (matches[at], min(filled[at], width - 1)))
    if expected and matches[best] > len(expected) / 2:
        return best
    first = next((at for at, count in enumerate(filled) if count > 0.6 * max(filled)), 0)
    return first if required or _reads_as_names(rows[first], rows[first + 1 :]) else None


def _reads_as_names(cells: Cells, below: Sequence[Cells]) -> bool:
    if not below:
        return not any(map(looks_numeric, cells))
    if normal_spelling(cells[-1]) in TARGET_NAMES[:3] and all(
        row[-1] != cells[-1] for row in below
    ):
        return True
    over_numbers, repeats = [], False
    for at, cell in enumerate(cells):
        column = [
            row[at].strip() for row in below[:100] if at < len(row) and not is_missing(row[at])
        ]
        if is_missing(cell) or not column:
            continue
        if sum(map(looks_numeric, column)) > len(column) / 2:
            over_numbers.append(not looks_numeric(cell))
        else:
            repeats |= cell.strip() in column
    if over_numbers:
        # One word over a number column may be a typo in a first row of data.
        return any(over_numbers) and (all(over_numbers) or not repeats)
    return not repeats
