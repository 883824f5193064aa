"""JSON Lines, or one JSON array of objects. A key that a row lacks is a blank."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import msgspec

from ...errors import InputError
from ..cells.conversion import from_values
from ..table import Chunk, Hints, Piece, Table, Wanted
from .record_keys import names_of, respelt
from .text import Block, Text

_BYTES_A_CELL = 16  # about what a key and its value take, by which pieces are sized

_decode = msgspec.json.Decoder().decode


def open_json(text: Text, hints: Hints) -> Table:
    if text.head.lstrip().startswith(b"["):
        names, pieces = _open_array(text, hints)
        unit = "row"
    else:
        names, pieces = _open_lines(text, hints)
        unit = "line"
    return Table(
        source=text.file.name,
        names=names,
        pieces=lambda _: pieces,
        notation=hints.notation(),
        has_keys=True,
        typed=True,
        unit=unit,
    )


def _open_array(text: Text, hints: Hints) -> tuple[list[str], Iterator[Piece]]:
    """The array is held in memory whole."""
    block = Block(text.read(), first_line=1, lines=0)
    block.check_encoding()
    rows = _value(block.content)
    if rows is None:
        raise InputError("it starts as a JSON array, but is not valid JSON.")
    names = names_of(row for row in rows if isinstance(row, dict))
    if not names:
        raise InputError("a JSON array needs an object for each row, and this has none.")
    step = hints.options.piece_bytes // (_BYTES_A_CELL * len(names)) + 1

    def pieces() -> Iterator[Piece]:
        for start in range(0, len(rows), step):
            numbered = dict(enumerate(rows[start : start + step], start + 1))
            yield Piece(partial(_chunk, numbered, names), (start + len(numbered)) / len(rows))

    return names, pieces()


def _open_lines(text: Text, hints: Hints) -> tuple[list[str], Iterator[Piece]]:
    first_rows = list(_objects([Block(text.head, first_line=1, lines=0)]))
    if not first_rows:
        raise InputError(
            "JSON must have one whole object on each line, or be one array of objects."
        )
    if len(first_rows) == 1 and _holds_whole_columns(first_rows[0], hints):
        raise InputError("it is one object of whole columns; JSON Lines has a row on each line.")

    blocks: Iterable[Block] = text.blocks(hints.options.piece_bytes)
    if text.ended:
        names = names_of(first_rows)
    elif hints.schema:
        # A key that training sometimes lacked may be yet to come.
        names = names_of([*first_rows, dict.fromkeys(hints.schema.optional)])
    else:
        blocks = list(blocks)  # training holds the whole table anyway
        names = names_of(_objects(blocks))
    pieces = (Piece(partial(_parse, block, names), text.file.share_read()) for block in blocks)
    return names, pieces


def _holds_whole_columns(row: dict[str, Any], hints: Hints) -> bool:
    if hints.schema and hints.schema.cells > len(hints.schema.columns):
        return False  # its lists may be one row's vectors
    return bool(row) and all(isinstance(value, dict | list) for value in row.values())


def _value(content: bytes) -> Any:
    """None if it is not JSON."""
    try:
        return _decode(content)
    except (ValueError, msgspec.DecodeError, RecursionError):
        pass
    # Python's own json module writes a missing number as NaN, which is not JSON.
    try:
        value = json.loads(content)
        json.dumps(value, ensure_ascii=False).encode()  # refuses half of a surrogate pair
    except (ValueError, RecursionError):
        return None
    return value


def _values_by_line(block: Block) -> dict[int, Any]:
    lines = enumerate(block.content.splitlines(), block.first_line)
    return {number: _value(line) for number, line in lines if line.strip()}


def _objects(blocks: Iterable[Block]) -> Iterator[dict[str, Any]]:
    for block in blocks:
        yield from (row for row in _values_by_line(block).values() if isinstance(row, dict))


def _parse(block: Block, names: list[str], wanted: Wanted) -> Chunk:
    block.check_encoding()
    return _chunk(_values_by_line(block), names, wanted)


def _chunk(numbered: dict[int, Any], names: Sequence[str], wanted: Wanted) -> Chunk:
    chunk = Chunk(columns={}, lines=list(numbered))
    rows = list(numbered.values())
    for row, value in enumerate(rows):
        if not isinstance(value, dict):
            chunk.errors[row] = (None, "it is not a JSON object")
            rows[row] = {}
    chunk.records = respelt(rows, names)
    for position, is_number in wanted.items():
        name = names[position]
        chunk.values[position] = [record.get(name) for record in chunk.records]
        chunk.columns[position] = from_values(chunk.values[position], is_number)
    return chunk
