"""Which of a table's first rows names its columns, if any does."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ..errors import InputError
from ..models.columns.category import Category
from ..models.columns.schema import Schema
from ..models.columns.spelling import Spellings, normal_spelling
from .cells.identifiers import YEARS
from .cells.notation import is_missing, looks_numeric, loose_number
from .names import TARGET_NAMES, unnamed
from .table import Hints

Cells = Sequence[str]

_TITLE_ROWS = 30  # a header is looked for this far down
_TITLE_SHARE = 0.6  # a title fills at most this share of the cells that a row does
_COMPARED_ROWS = 100
_SHARE_OF_REPEATED_HEADERS = 0.1  # of the rows, in files that were joined end to end
_WORDS_IN_A_SENTENCE = 8
_SHORTEST_SERIES = 3  # any two numbers are evenly spaced
_SERIES_BEYOND_CHANCE = 5  # a row of data is hardly ever 0, 1, 2, 3, 4


class Header(NamedTuple):
    names: list[str]
    row: int | None  # None if the table has no header
    fields: int  # in a usual row, which exceeds the names by any trailing separators


def usual_width(rows: Sequence[Cells]) -> int:
    # Weighted by width, so that a short table outweighs its title rows.
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: widths[width] * min(width, 3), default=0)


def find_header(rows: Sequence[Cells], hints: Hints, row_names: bool = False) -> Header:
    """`rows` are the first that are not empty.

    With `row_names`, a header that is one cell short lacks its first name, as R writes it.
    """
    row = None
    if hints.options.header is not False:
        row = _header_row(rows, hints)
    if row is None:
        data = rows
        names = [""] * usual_width(data)
    else:
        data = rows[row + 1 :]
        names = _respelt_numerals(rows[row], hints.names)
    fields = usual_width(data)
    data = [cells for cells in data if len(cells) == fields]

    if row_names and fields == len(names) + 1 and _starts_with_row_names(data):
        names.insert(0, "")
    if names[:1] == ["#"] and fields == len(names) - 1:  # as numpy's savetxt marks its header
        del names[0]
    while names and not names[-1] and not filled_cells(data, len(names) - 1):
        names.pop()
    if any(filled_cells(data, position) for position in range(len(names), fields)):
        fields = len(names)
    if row is not None and names[:1] == [""]:
        # As pandas calls the index that it wrote, and the next if the table is saved again.
        names[0] = "Unnamed: 0.1" if "Unnamed: 0" in names else "Unnamed: 0"
    names = [name or unnamed(position) for position, name in enumerate(names)]
    return Header(names, row, max(fields, len(names)))


def _respelt_numerals(cells: Cells, expected: Sequence[str]) -> list[str]:
    """The cells as names. A spreadsheet may write the expected name 400.0 as 400 or as 400,0."""
    names = [cell.strip() for cell in cells]
    absent = set(expected) - set(names)
    numerals = {loose_number(name): name for name in absent if looks_numeric(name)}
    if not numerals:
        return names
    return [name if name in expected else numerals.get(loose_number(name), name) for name in names]


def could_be_data(cells: Cells, others: Sequence[Cells]) -> bool:
    """Whether each of the cells is a value that its column has in some different row."""
    others = [row for row in others if row != cells]
    return all(
        cell.strip() in filled_cells(others, at) for at, cell in enumerate(cells) if cell.strip()
    )


def filled_cells(rows: Sequence[Cells], position: int) -> list[str]:
    """Those of one column that are not blank."""
    cells = (row[position].strip() for row in rows if position < len(row))
    return [cell for cell in cells if cell]


def mostly_numbers(cells: Cells) -> bool:
    return len(list(filter(looks_numeric, cells))) > len(cells) / 2


def _starts_with_row_names(data: Sequence[Cells]) -> bool:
    first = filled_cells(data, 0)
    has_fractions = any((loose_number(cell) or 0) % 1 for cell in first)
    has_last_cells = bool(filled_cells(data, len(data[0]) - 1))
    return has_last_cells and len(set(first)) == len(data) and not has_fractions


def _header_row(rows: Sequence[Cells], hints: Hints) -> int | None:
    top = rows[:_TITLE_ROWS]
    filled = [len([cell for cell in row if cell.strip()]) for row in top]

    words = [name for name in hints.names if not looks_numeric(name)]
    known = Spellings(words)
    matches = [len({known.find(cell) for cell in row} - {None}) for row in top]
    # A title may mention a column, but it is narrower than the header.
    best = max(range(len(top)), key=lambda row: (matches[row], filled[row]))
    if matches[best] > len(words) / 2:
        return best

    # Names that are numbers also turn up in data, so they count only in the first full row.
    first = next(row for row, count in enumerate(filled) if count > _TITLE_SHARE * max(filled))
    cells = rows[first]
    below = rows[first + 1 : first + 1 + _COMPARED_ROWS]
    numerals = [name for name in hints.names if looks_numeric(name)]
    if hints.options.header or _has_numerals(cells, below, numerals):
        return first
    if hints.schema and not matches[first] and _are_known_categories(cells, hints.schema):
        return None
    if _is_series(cells, below) or _reads_as_names(cells, below):
        return first
    return None


def _has_numerals(cells: Cells, below: Sequence[Cells], numerals: list[str]) -> bool:
    """Whether the row holds the expected names that are numbers, such as years."""
    names = _respelt_numerals(cells, numerals)
    found = list(dict.fromkeys(name for name in names if name in numerals))
    if len(found) <= len(numerals) / 2:
        return False
    if found == numerals or not could_be_data(cells, below):
        return True
    if len(found) == len(numerals):
        raise _in_doubt(cells)
    return False


def _are_known_categories(cells: Cells, schema: Schema) -> bool:
    """Whether most of the row's cells are values of the model's columns, and so are no names."""
    categories = [column for column in schema.columns if isinstance(column, Category)]
    known = {value for column in categories for value in column.values}
    return len([cell for cell in cells if cell.strip() in known]) > len(cells) / 2


def _is_series(cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether the row numbers the columns: 0, 1, 2 as pandas does, or years, or wavelengths."""
    series = [number for number in map(loose_number, cells) if number is not None]
    steps = {round(second - first, 6) for first, second in pairwise(series)}
    if not below or len(series) < _SHORTEST_SERIES or len(steps) > 1 or steps == {0}:
        return False
    words = {at: cell.strip() for at, cell in enumerate(cells) if not looks_numeric(cell)}
    words = {at: word for at, word in words.items() if word}
    if any(word in filled_cells(below, at) for at, word in words.items()):
        return False

    is_long = len(series) >= _SERIES_BEYOND_CHANCE
    counts_from_zero = series[0] == 0 and steps == {1}
    are_years = all(number in YEARS for number in series)
    if not (counts_from_zero or are_years or (is_long and words)):
        return False
    if not is_long and could_be_data(cells, below):
        raise _in_doubt(cells)
    return True


def _in_doubt(cells: Cells) -> InputError:
    shown = ", ".join(cells)[:60]
    return InputError(
        f"its first row ({shown}) could be names or data: say which with --header or --no-header."
    )


def _reads_as_names(cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether the row has words above numbers, or else words that its columns do not repeat."""
    if not below:
        return not any(map(looks_numeric, cells))
    if below.count(cells) <= _SHARE_OF_REPEATED_HEADERS * len(below):
        below = [row for row in below if row != cells]
    last = normal_spelling(cells[-1])
    is_target_name = last in TARGET_NAMES and last != "y"  # which may as well mean yes
    if is_target_name and all(row[-1] != cells[-1] for row in below):
        return True

    is_word_above_numbers = []
    is_like_its_column = False
    for position, cell in enumerate(cells):
        column = [value for value in filled_cells(below, position) if not is_missing(value)]
        if is_missing(cell) or not column:
            continue
        if mostly_numbers(column):
            is_word_above_numbers.append(not looks_numeric(cell))
        elif cell.strip() in column or _is_prose_above_prose(cell, column):
            is_like_its_column = True
    if not is_word_above_numbers:
        return not is_like_its_column
    # One word above numbers may be a typo in a first row of data.
    return all(is_word_above_numbers) or (any(is_word_above_numbers) and not is_like_its_column)


def _is_prose_above_prose(cell: str, column: Cells) -> bool:
    """A survey's header has sentences too, but they ask for something."""
    if len(cell.split()) < _WORDS_IN_A_SENTENCE or cell.rstrip().endswith(("?", ":")):
        return False
    sentences = {text for text in column if len(text.split()) >= _WORDS_IN_A_SENTENCE}
    return len(sentences) > len(column) / 2
