"""CSV records: where they end in a run of bytes, and their cells with exact line numbers."""

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

csv.field_size_limit(1 << 30)  # the reader limits whole records instead


class Record(NamedTuple):
    line: int
    last_line: int
    cells: list[str]
    problem: str | None = None


def records(text: str, separator: str, spaced: bool, first_line: int = 1) -> Iterator[Record]:
    """The records that are not empty. A quote left open spoils its own line and no other."""
    lines, end = io.StringIO(text, newline="").readlines(), 0

    def reader(source: Iterator[str], strict: bool) -> Iterator[list[str]]:
        return csv.reader(source, delimiter=separator, skipinitialspace=spaced, strict=strict)

    def feed() -> Iterator[str]:
        nonlocal end
        while end < len(lines):
            end += 1
            yield lines[end - 1]

    strict = reader(feed(), strict=True)
    while (start := end) < len(lines):
        problem = None
        try:
            cells = next(strict)
        except csv.Error:
            end, strict = start + 1, reader(feed(), strict=True)
            cells = next(reader(iter([lines[start].rstrip("\r\n") + "\n"]), strict=False))
            problem = "a quote is never closed" if cells[-1].endswith("\n") else None
        if "".join(cells).strip():
            yield Record(first_line + start, first_line + end - 1, cells, problem)


def count_lines(block: bytes) -> int:
    codes = np.frombuffer(block, np.uint8)
    count = np.count_nonzero(codes == 10)
    if b"\r" in block:
        count += np.count_nonzero((codes[:-1] == 13) & (codes[1:] != 10)) + block.endswith(b"\r")
    return int(count)


def last_line_end(block: bytes) -> int:
    # A final CR may be half of a CRLF.
    return block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1


def last_record_end(block: bytes, separator: str) -> int:
    """Where the last whole record of `block` ends, or 0. `block` starts with a record."""
    end, mark = last_line_end(block), separator.encode()
    quote = block.rfind(b'"', 0, end)
    # A quote that follows text cannot open a cell, so no cell is open after it.
    if quote < 0 or (quote > 0 and block[quote - 1] not in b'"\r\n ' + mark):
        return end
    gap = re.escape(mark)
    cell = rb'(?> *"(?:[^"]++|"")*+"(?=[%b\r\n])|(?! *"(?:[^"]++|"")*+\Z)[^%b\r\n]*+)' % (gap, gap)
    whole = re.compile(rb"(?:%b(?:%b%b)*+[\r\n])*+" % (cell, gap, cell)).match(block, 0, end)
    return whole.end() if whole else 0
