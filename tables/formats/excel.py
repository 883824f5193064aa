"""Excel and OpenDocument workbooks. A sheet is held in memory whole, and is read as a CSV is."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO, Any

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from ...errors import InputError
from ...models.columns.spelling import Spellings, cell_text
from ..header import find_header
from ..not_data import caption_lines, total_and_note_lines
from ..table import Hints, OpenFile, Piece, Table
from .grid import Grid, Record
from .sheet_extent import check_extent

Sheet = list[list[Any]]

_SAMPLED_ROWS = 200
_COVER_ROWS = 20
_BYTES_A_CELL = 8  # about what a cell takes as text, by which pieces are sized

log = logging.getLogger(__name__)


def open_excel(file: OpenFile, hints: Hints) -> Table:
    try:
        sheet = _choose_sheet(file.stream, hints)
    except CalamineError as error:
        raise InputError(f"it is not a workbook that can be read: {error}.") from None
    texts = (cell for row in sheet[:_SAMPLED_ROWS] for cell in row if isinstance(cell, str))
    notation = hints.notation(texts)  # that of the numbers that are stored as text
    data = list(_records(sheet, notation.decimal))
    if not data:
        raise InputError("it is empty.")

    first_rows = [record.cells for record in data[:_SAMPLED_ROWS]]
    header = find_header(first_rows, hints)
    grid = Grid.of(header, first_rows, fields=len(first_rows[0]))
    if header.row is not None:
        del data[: header.row + 1]
        grid = grid.passing_over(caption_lines(data))
    rows = [record for record in data if grid.is_data(record)]
    grid = grid.passing_over(total_and_note_lines(rows, is_whole=True, decimal=notation.decimal))
    step = hints.options.piece_bytes // (_BYTES_A_CELL * header.fields) + 1

    def pieces(_positions: Sequence[int]) -> Iterator[Piece]:
        for start in range(0, len(data), step):
            some = data[start : start + step]
            yield Piece(partial(grid.gather, some), (start + len(some)) / len(data))

    return Table(
        source=file.name,
        names=header.names,
        pieces=pieces,
        notation=notation,
        has_header=header.row is not None,
        unit="row",
    )


def _records(sheet: Sheet, decimal: str) -> Iterator[Record]:
    def text_of(cell: Any) -> str:
        if isinstance(cell, float):
            return cell_text(cell).replace(".", decimal)
        return cell_text(cell)

    for number, row in enumerate(sheet, 1):
        cells = list(map(text_of, row))
        if "".join(cells).strip():
            yield Record(number, number, cells)


def _choose_sheet(stream: IO[bytes], hints: Hints) -> Sheet:
    """The named sheet, or the first visible one that is neither empty nor a cover."""
    workbook = CalamineWorkbook.from_filelike(stream)
    wanted = hints.options.sheet
    if wanted is not None:
        if wanted not in workbook.sheet_names:
            names = ", ".join(map(repr, workbook.sheet_names))
            raise InputError(f"it has no sheet {wanted!r}, only {names}.")
        return _read_sheet(workbook, stream, wanted)

    visible = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    chosen_name = ""
    chosen: Sheet = []
    for name in visible:
        sheet = _read_sheet(workbook, stream, name)
        is_table = not _is_cover(sheet, hints.names)
        if is_table or not chosen:
            chosen_name = name
            chosen = sheet
        if is_table:
            break
    if len(visible) > 1:
        log.info("Reading the sheet %r. For another, use --sheet.", chosen_name)
    return chosen


def _read_sheet(workbook: CalamineWorkbook, stream: IO[bytes], name: str) -> Sheet:
    """Its cells from A1 on. A cell merged down several rows gives each of them its value."""
    check_extent(stream, name)
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        merged = []
    rows: Sheet = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _right) in merged:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and any(cell != "" for cell in row):
                row[left] = rows[top][left]
    return rows


def _is_cover(sheet: Sheet, expected: Sequence[str]) -> bool:
    """Whether a sheet is at most a few lone lines of text, none of which names a column."""
    if len(sheet) > _COVER_ROWS:
        return False
    names = Spellings(expected)
    for row in sheet:
        cells = [cell for cell in row if cell != ""]
        if len(cells) > 1:
            return False
        if any(not isinstance(cell, str) or names.find(cell) is not None for cell in cells):
            return False
    return True
