"""Rows under a header that are not data: units, totals, subtotals and notes at a table's foot.

No word alone decides this, since Total is also a company and a kind of eclipse. A row must also
fail to fit the columns above it, or add them up. A row in doubt stays a row.
"""

import math
import re
from collections.abc import Sequence

from .cells.notation import MISSING_MARKERS, Mark, looks_numeric, loose_number
from .formats.grid import Record
from .header import Cells, filled_cells, mostly_numbers, usual_width

_FOOTER_ROWS = 30  # totals and notes are looked for this far up
_CAPTION_ROWS = 2  # a survey's export has the questions and their codes under its header
_FEWEST_CAPTIONS = 2  # one word in a column of numbers may be a typo
_FEWEST_TERMS = 2
_FEWEST_UNNAMED_TERMS = 5  # with no word to go by, the sum must be beyond chance
_ROUNDING = 1e-3  # a total may be of more digits than its terms show

_TOTAL = re.compile(
    r"\b((sub|grand)?[ -]?total(s|e|es|en)?|totaal|sum|summe|summa|suma|somme|gesamt\w*|insgesamt"
    r"|overall|all|razem|итого|всего)\b|合计|总计|合計|總計",
    re.IGNORECASE,
)
_AVERAGE = re.compile(r"\b(average|avg|mean|mittelwert|moyenne|promedio)\b", re.IGNORECASE)
_RULE = re.compile(r"[-+=| ]{8,}")  # the line that a database's console draws under a header
_NOTE = re.compile(
    r"[#*†‡©]+\s*\w.*\s|(data )?(sources?|(foot)?notes?|quelle|fuente|fonte)\s*:", re.IGNORECASE
)


def caption_lines(rows: Sequence[Record]) -> set[int]:
    """The lines of units or descriptions. `rows` are the first below a header."""
    lines = set()
    below = [row.cells for row in rows[_CAPTION_ROWS : _CAPTION_ROWS + _FOOTER_ROWS]]
    for row in rows[:_CAPTION_ROWS]:
        if not _is_caption(row, below):
            break
        lines.add(row.line)
    return lines


def _is_caption(row: Record, below: Sequence[Cells]) -> bool:
    """Whether the row has words above numbers, and nothing that a row of data would have."""
    if _RULE.fullmatch("".join(row.cells)):
        return True
    words_above_numbers = 0
    for position, cell in _filled(row).items():
        column = filled_cells(below, position)
        if looks_numeric(cell) or cell in MISSING_MARKERS or cell in column:
            return False
        if mostly_numbers(column):
            words_above_numbers += 1
    return words_above_numbers >= _FEWEST_CAPTIONS


def total_and_note_lines(rows: Sequence[Record], is_whole: bool, decimal: Mark) -> set[int]:
    """`rows` are a table's last rows, or all below its header if `is_whole`."""
    subtotals = _subtotal_lines(rows, decimal) if is_whole else set()
    rows = [row for row in rows if row.line not in subtotals]
    # The footer is the longest run of last rows of which none fits the rows above the run.
    footer: Sequence[Record] = []
    for first in reversed(range(1, len(rows))[-_FOOTER_ROWS:]):
        above = _Others(rows[:first], is_whole, decimal)
        if all(_is_note(row, above) or _is_total(row, above) for row in rows[first:]):
            footer = rows[first:]
        elif _is_plainly_data(rows[first], above):
            break
    lines = subtotals | {row.line for row in footer}

    # Official statistics often put the total first.
    body = [row for row in rows[1:] if row.line not in lines]
    if is_whole and body and _is_total(rows[0], _Others(body, is_whole, decimal)):
        lines.add(rows[0].line)
    return lines


class _Others:
    """The rows that the one in question is compared with, by column: as a rule, those above it."""

    def __init__(self, rows: Sequence[Record], is_whole: bool, decimal: Mark) -> None:
        self.last_line = rows[-1].last_line
        self.is_whole = is_whole
        self.decimal = decimal
        self.rows = rows
        self.width = usual_width([row.cells for row in rows[-2 * _FOOTER_ROWS :]])

    def cells(self, position: int) -> list[str]:
        return [row.cells[position].strip() for row in self.rows if position < len(row.cells)]

    def holds_numbers(self, position: int) -> bool:
        recent = [cell for cell in self.cells(position)[-2 * _FOOTER_ROWS :] if cell]
        return mostly_numbers(recent)

    def terms(self, position: int) -> list[float]:
        numbers = (loose_number(cell, self.decimal) for cell in self.cells(position))
        return [number for number in numbers if number is not None]

    def add_up_to(self, position: int, total: float, fewest_terms: int) -> bool:
        terms = [term for term in self.terms(position) if term]
        if len(terms) < fewest_terms:
            return False
        if self.is_whole:
            return _is_close(sum(terms), total)
        return min(terms) > 0 and total >= sum(terms)  # the rest of the terms are out of sight

    def average(self, position: int, mean: float) -> bool:
        terms = self.terms(position)
        return len(set(terms)) > 1 and _is_close(sum(terms) / len(terms), mean)


def _filled(row: Record) -> dict[int, str]:
    return {position: cell.strip() for position, cell in enumerate(row.cells) if cell.strip()}


def _numbers(row: Record, decimal: Mark) -> dict[int, float]:
    found = {position: loose_number(cell, decimal) for position, cell in _filled(row).items()}
    return {position: number for position, number in found.items() if number is not None}


def _is_plainly_data(row: Record, above: _Others) -> bool:
    """Whether no footer can start above this row."""
    text = " ".join(row.cells).strip()
    if _TOTAL.search(text) or _AVERAGE.search(text) or _NOTE.match(text):
        return False
    return len(_filled(row)) > above.width / 2


def _is_close(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=_ROUNDING)


def _is_note(row: Record, above: _Others) -> bool:
    """Whether the row is a line of text that its first column would not hold."""
    filled = _filled(row)
    position = min(filled)
    text = filled[position]
    column = above.cells(position)
    if looks_numeric(text) or text in column:
        return False
    if _NOTE.match(text) and not any(map(_NOTE.match, column)):
        return True

    width = above.width
    is_set_apart = row.line > above.last_line + 1
    if width == 1:
        return False
    if len(filled) > 1:
        # Commas in a note split it, but so does a cut in a row, which leaves its numbers.
        is_short = len(row.cells) < width and not _numbers(row, above.decimal)
        if not (is_short or (is_set_apart and len(filled) <= width / 2)):
            return False
    most_words = max((len(cell.split()) for cell in column), default=0)
    is_wordy = len(text.split()) > most_words
    return is_wordy or above.holds_numbers(position) or (is_set_apart and len(filled) == 1)


def _is_total(row: Record, above: _Others) -> bool:
    numbers = _numbers(row, above.decimal)
    words = {at: cell for at, cell in _filled(row).items() if at not in numbers}
    new_words = {at: word for at, word in words.items() if word not in above.cells(at)}
    totals = [at for at, word in new_words.items() if _TOTAL.search(word)]
    averages = [at for at, word in new_words.items() if _AVERAGE.search(word)]

    if totals and any(above.add_up_to(at, n, _FEWEST_TERMS) for at, n in numbers.items()):
        return True
    if averages and numbers and all(above.average(at, n) for at, n in numbers.items()):
        return True
    for position in totals + averages:
        is_lone_word = len(words) == 1 and len(words[position].split()) <= 2
        if is_lone_word and (above.holds_numbers(position) or _lacks_a_category(row, above)):
            return True
    # Under any other word or none, every number must be its column's sum.
    if not above.is_whole or words != new_words or not numbers or len(row.cells) < 2:
        return False
    return all(above.add_up_to(at, n, _FEWEST_UNNAMED_TERMS) for at, n in numbers.items())


def _lacks_a_category(row: Record, above: _Others) -> bool:
    """Whether the row is blank in a text column that every row above has filled."""
    blanks = [position for position, cell in enumerate(row.cells) if not cell.strip()]
    columns = {position: above.cells(position) for position in blanks}
    return any(
        cells and all(cells) and not above.holds_numbers(at) for at, cells in columns.items()
    )


def _subtotal_lines(rows: Sequence[Record], decimal: Mark) -> set[int]:
    """Rows that say total, have blanks, and add up the rows since the last that said so."""
    lines = set()
    start = 0
    for index, row in enumerate(rows):
        if index == start or "" not in row.cells or not _TOTAL.search(" ".join(row.cells)):
            continue
        group = _Others(rows[start:index], is_whole=True, decimal=decimal)
        sums = _numbers(row, decimal).items()
        if sums and all(group.add_up_to(at, total, _FEWEST_TERMS) for at, total in sums):
            lines.add(row.line)
        start = index + 1
    return lines
