"""Refusing a worksheet whose few cells lie far apart.

calamine allocates the whole rectangle around a sheet's cells, so one space in Z1048576 costs a
gigabyte. It cannot tell that size beforehand, so the sheet's XML is scanned for it.
"""

import re
import zipfile
from pathlib import PurePosixPath
from typing import IO
from xml.etree import ElementTree

from ...errors import InputError

_HARMLESS_AREA = 2_000_000  # about 100 MB
_MOST_AREA_FOR_A_CELL = 50
_READ_BYTES = 1 << 20

# The address of a cell that has content. One that only has a style closes its own tag.
_FILLED_CELL = re.compile(rb'[<:]c r="([A-Z]{1,3})([0-9]{1,7})"[^>/]*>(?!</)')


def check_extent(workbook: IO[bytes], sheet: str) -> None:
    """Only .xlsx and .xlsm files are checked."""
    if not zipfile.is_zipfile(workbook):
        return
    cells = 0
    last_row = 0
    columns = {b"A"}
    with zipfile.ZipFile(workbook) as archive:
        member = _member_of(archive, sheet)
        if member is None:
            return
        with archive.open(member) as xml:
            for content in iter(lambda: xml.read(_READ_BYTES), b""):
                addresses = _FILLED_CELL.findall(content)
                cells += len(addresses)
                columns.update(column for column, _ in addresses)
                if addresses:  # which are in the order of their rows
                    last_row = int(addresses[-1][1])

    last_column = max(columns, key=_column_number)
    area = last_row * _column_number(last_column)
    if area > max(_HARMLESS_AREA, _MOST_AREA_FOR_A_CELL * cells):
        raise InputError(
            f"the sheet {sheet!r} has only {cells:,} cells, but they reach to column "
            f"{last_column.decode()} and row {last_row:,}: delete the cells outside its table."
        )


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _member_of(archive: zipfile.ZipFile, sheet: str) -> str | None:
    try:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    except (KeyError, ElementTree.ParseError):
        return None
    targets = {relation.get("Id"): relation.get("Target", "") for relation in relations}
    for entry in book.iterfind("{*}sheets/{*}sheet"):
        for key, value in entry.items():
            if entry.get("name") == sheet and key.endswith("}id"):
                member = str(PurePosixPath("/xl", targets.get(value, ""))).lstrip("/")
                return member if member in archive.namelist() else None
    return None
