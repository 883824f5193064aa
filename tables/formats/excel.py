"""Excel and OpenDocument workbooks. A sheet is held in memory whole, and is read as a CSV is."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from ...errors import InputError
from ...models.columns.schema import Spellings, cell_text
from ..cells.notation import Notation
from ..table import Piece, ReadOptions, Table
from .csv_records import Record
from .delimited import gather
from .header import find_header

Sheet = Sequence[Sequence[object]]

_HEADER_SAMPLE = 200

log = logging.getLogger(__name__)


def open_excel(
    source: str, stream: IO[bytes], options: ReadOptions, expected: Sequence[str]
) -> Table:
    sheet, rows = _cells(stream, options.sheet, expected), []
    notation = Notation(options.decimal) if options.decimal else _notation(sheet)
    for number, row in enumerate(sheet, 1):
        cells = [
            cell_text(cell).replace(".", notation.decimal)
            if isinstance(cell, float)
            else cell_text(cell)
            for cell in row
        ]
        if "".join(cells).strip():
            rows.append(Record(number, number, cells))
    if not rows:
        raise InputError("it is empty.")
    header = find_header([row.cells for row in rows[:_HEADER_SAMPLE]], expected, options.header)
    data = rows if header.row is None else rows[header.row + 1 :]
    width, step = len(rows[0].cells), options.piece_bytes // (8 * header.fields) + 1

    def pieces(_positions: Sequence[int]) -> Iterator[Piece]:
        for top in range(0, len(data), step):
            parse = partial(gather, data[top : top + step], len(header.names), width)
            yield Piece(parse, (top + step) / len(data))

    return Table(source, header.names, pieces, notation, header.row is not None, unit="row")


def _notation(sheet: Sheet) -> Notation:
    """That of the numbers that are stored as text."""
    return Notation.of((c for row in sheet[:_HEADER_SAMPLE] for c in row if isinstance(c, str)), "")


def _cells(stream: IO[bytes], wanted: str | None, expected: Sequence[str]) -> Sheet:
    """The rows of the named sheet, or of the first that is neither empty nor a cover."""
    found: tuple[str, Sheet] = ("", [])
    try:
        workbook = CalamineWorkbook.from_filelike(stream)
        names = workbook.sheet_names
        if wanted is not None and wanted not in names:
            raise InputError(f"it has no sheet {wanted!r}, only {', '.join(map(repr, names))}.")
        shown = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        for name in shown if wanted is None else [wanted]:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            if rows := sheet.to_python(skip_empty_area=False):
                is_cover = _is_cover(rows, expected)
                found = found if is_cover and found[1] else (name, rows)
                if not is_cover:
                    break
    except CalamineError as error:
        raise InputError(f"it is not a workbook that can be read: {error}.") from None
    if wanted is None and len(shown) > 1:
        log.info("Reading the sheet %r. For another, use --sheet.", found[0])
    return found[1]


def _is_cover(sheet: Sheet, expected: Sequence[str]) -> bool:
    """A few lone lines of text, none of which names a column."""
    lines, names = [[cell for cell in row if cell != ""] for row in sheet[:20]], Spellings(expected)
    if len(sheet) > len(lines) or any(len(line) > 1 for line in lines):
        return False
    return all(isinstance(c, str) and names.find(c) is None for line in lines for c in line)
