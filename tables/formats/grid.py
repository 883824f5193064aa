"""Rows of text cells, as CSV files and spreadsheets have them, gathered into columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import pyarrow as pa

from ..header import Header, could_be_data
from ..table import Chunk

_AROUND_A_NAME = ' "\N{ZERO WIDTH NO-BREAK SPACE}'  # a joined file keeps its byte-order marks


class Record(NamedTuple):
    line: int
    last_line: int
    cells: list[str]
    problem: str | None = None


@dataclass(frozen=True, kw_only=True)
class Grid:
    """The shape that a table's rows should have."""

    columns: int
    fields: int  # the columns, and any trailing separators
    header: list[str]  # what a repeated header would hold; empty if that cannot be told from data
    not_data: frozenset[int] = frozenset()  # the lines of units, totals and notes

    @classmethod
    def of(cls, header: Header, first_rows: Sequence[list[str]], fields: int) -> Self:
        names = []
        if header.row is not None and len(header.names) > 1:
            cells = first_rows[header.row]
            if not could_be_data(cells, first_rows[header.row + 1 :]):
                names = _as_names(cells)
        return cls(columns=len(header.names), fields=fields, header=names)

    def passing_over(self, lines: Iterable[int]) -> Self:
        return replace(self, not_data=self.not_data.union(lines))

    def is_data(self, record: Record) -> bool:
        if record.line in self.not_data:
            return False
        # A look at one cell spares nearly every row the whole comparison.
        last = len(self.header) - 1
        if not 0 <= last < len(record.cells) or _as_name(record.cells[last]) != self.header[last]:
            return True
        return _as_names(record.cells) != self.header

    def gather(self, records: Sequence[Record], wanted: Iterable[int]) -> Chunk:
        """Records as columns. One of the wrong width is an error, and is never shifted to fit."""
        data = [record for record in records if self.is_data(record)]
        rows = [record.cells for record in data]
        errors: dict[int, tuple[str | None, str]] = {}
        for row, record in enumerate(data):
            problem = record.problem or self._wrong_width(record.cells)
            if problem:
                errors[row] = (None, problem)
                # Only the first cell is sure to be in its place. It is often an id, so it is kept.
                rows[row] = [record.cells[0]] + [""] * self.columns
        return Chunk(
            columns={at: pa.array([cells[at] for cells in rows], pa.string()) for at in wanted},
            lines=[record.line for record in data],
            errors=errors,
            passed_over=len(records) - len(data),
        )

    def _wrong_width(self, cells: list[str]) -> str | None:
        if len(cells) == self.fields and not "".join(cells[self.columns :]).strip():
            return None
        count = len(cells)
        if not cells[-1].strip():
            count -= self.fields - self.columns
        elif count == self.columns:
            return None
        return f"expected {self.columns} cells, found {count}"


def _as_name(cell: str) -> str:
    return cell.strip(_AROUND_A_NAME).casefold()


def _as_names(cells: list[str]) -> list[str]:
    names = list(map(_as_name, cells))
    while names and not names[-1]:
        names.pop()
    return names
