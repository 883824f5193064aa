"""CSV records: where they end in a run of bytes, and their cells with exact line numbers."""

import importlib.util
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from ..cells.notation import looks_numeric
from .grid import Record
from .text import MAX_RECORD_BYTES, last_line_end


def _own_csv_module() -> Any:
    """The csv module limits a cell to 128 kB for the whole process, so we load a copy to raise."""
    spec = importlib.util.find_spec("_csv")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(2 * MAX_RECORD_BYTES)
    return module


_csv = _own_csv_module()
# Exports write ="012" so that a spreadsheet keeps the zero. It means what is between the quotes.
_LITERAL = re.compile(r'="([^"]*)"')


@dataclass(frozen=True, kw_only=True)
class Dialect:
    separator: str  # a space stands for any run of spaces and tabs
    quote: str = '"'
    spaced: bool = True  # whether spaces after a separator are no part of the cell
    width: int = 0  # the cells in a usual row, once that is known

    def reader(self, lines: Iterator[str], strict: bool) -> Iterator[list[str]]:
        reader: Iterator[list[str]] = _csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            skipinitialspace=self.spaced,
            strict=strict,
        )
        return reader


class _Lines:
    """An iterator over lines that can be set back."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.position = 0

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        if self.position == len(self.lines):
            raise StopIteration
        self.position += 1
        return self.lines[self.position - 1]


def records(text: str, dialect: Dialect, first_line: int = 1) -> Iterator[Record]:
    """The records that are not empty. A stray quote spoils no line but its own."""
    lines = io.StringIO(text, newline="").readlines()
    if dialect.separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    has_literals = '="' in text
    for record in _all_records(lines, dialect, first_line):
        if has_literals:
            record.cells[:] = map(_without_literal, record.cells)
        if "".join(record.cells).strip():
            yield record


def may_hold_literals(block: bytes, dialect: Dialect) -> bool:
    """Whether some cell starts as ="012" does, inside quotes or not."""
    if b"=" not in block:  # looking for one byte is many times as fast
        return False
    before = rf'[^{re.escape(dialect.separator)}\r\n" ]'
    return re.search(f'="(?<!{before}=")'.encode(), block) is not None


def _without_literal(cell: str) -> str:
    literal = _LITERAL.fullmatch(cell)
    if literal is None:
        return cell
    return literal[1]


def _all_records(lines: list[str], dialect: Dialect, first_line: int) -> Iterator[Record]:
    cursor = _Lines(lines)
    reader = dialect.reader(cursor, strict=True)
    while cursor.position < len(lines):
        start = cursor.position
        number = first_line + start
        try:
            cells = next(reader)
        except _csv.Error:
            cursor.position = start + 1
            yield _badly_quoted(lines[start], number, dialect)
            continue
        spanned = lines[start : cursor.position]
        is_suspect = len(spanned) > 1 or len(cells) != dialect.width
        if is_suspect and _are_rows(spanned, dialect):
            for offset, line in enumerate(spanned):
                yield Record(number + offset, number + offset, _split(line, dialect))
        else:
            yield Record(number, number + len(spanned) - 1, cells)


def _badly_quoted(line: str, number: int, dialect: Dialect) -> Record:
    cells = next(dialect.reader(iter([line.rstrip("\r\n") + "\n"]), strict=False))
    is_open = cells[-1].endswith("\n")
    if (is_open or len(cells) != dialect.width) and _are_rows([line], dialect):
        return Record(number, number, _split(line, dialect))
    return Record(number, number, cells, "a quote is never closed" if is_open else None)


def _split(line: str, dialect: Dialect) -> list[str]:
    return line.rstrip("\r\n").split(dialect.separator)


def _are_rows(lines: list[str], dialect: Dialect) -> bool:
    """Whether lines that quotes would join are each a row, whose quotes are ditto or inch marks."""
    rows = [_split(line, dialect) for line in lines if line.strip()]
    if dialect.width < 2 or not rows or any(len(row) != dialect.width for row in rows):
        return False
    if dialect.separator == "\t":
        return True
    # Prose in a cell has commas too, but it does not line up under a column of numbers.
    return len(rows) > 1 and any(
        all(map(looks_numeric, cells)) for cells in zip(*rows, strict=True)
    )


def last_record_end(block: bytes, dialect: Dialect) -> int:
    """Where the last whole record of `block` ends, or 0. `block` starts with a record."""
    end = last_line_end(block)
    quote = dialect.quote.encode()
    separator = dialect.separator.encode()
    last_quote = block.rfind(quote, 0, end)
    if last_quote < 0:
        return end
    # A quote that follows text cannot open a cell, so no cell is open after it.
    if last_quote > 0 and block[last_quote - 1] not in b"\r\n " + quote + separator:
        return end

    q = dialect.quote
    ending = rf"{re.escape(dialect.separator)}\r\n"
    opened = rf" *{q}(?:[^{q}]++|{q}{q})*+"
    # A cell is quoted, or else is plain text that opens no quote which outlasts the block.
    cell = rf"(?>{opened}{q}(?=[{ending}])|(?!{opened}\Z)[^{ending}]*+)"
    whole_records = rf"(?:{cell}(?:{re.escape(dialect.separator)}{cell})*+[\r\n])*+"
    match = re.compile(whole_records.encode()).match(block, 0, end)
    return match.end() if match else 0


def last_row_end(block: bytes, dialect: Dialect) -> int:
    """As `last_record_end`, but a stray quote in a TSV file holds back no rows after it."""
    end = last_record_end(block, dialect)
    if dialect.separator != "\t":
        return end
    held_back = block[end : last_line_end(block)]
    last_lines = [line.decode("latin-1") for line in held_back.splitlines(keepends=True)[-2:]]
    if len(last_lines) == 2 and all(_are_rows([line], dialect) for line in last_lines):
        return end + len(held_back) - len(last_lines[-1])
    return end
