"""JSON Lines: an object on each line. A key that a line lacks is a blank."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import msgspec

from ...errors import InputError
from ..cells.conversion import from_values
from ..cells.notation import Notation
from ..table import Chunk, Piece, ReadOptions, Table, Wanted
from .record_keys import names_of, respelt
from .text import Block, Text

_decode = msgspec.json.Decoder(dict[str, Any]).decode


def open_json_lines(
    source: str, text: Text, options: ReadOptions, done: Callable[[], float]
) -> Table:
    rows = [row for _, row in _objects(Block(text.head, 1, 0)) if row is not None]
    if not rows:
        raise InputError("JSON Lines needs one whole object on each line, and this has none.")
    if len(rows) == 1 and rows[0] and all(isinstance(v, dict | list) for v in rows[0].values()):
        raise InputError("it is one object of whole columns; JSON Lines has a row on each line.")
    names = names_of(rows)
    blocks = text.blocks(options.piece_bytes)
    return Table(
        source,
        names,
        lambda _: (Piece(partial(_parse, block, names), done()) for block in blocks),
        Notation.given(options.decimal),
        typed=True,
    )


def _objects(block: Block) -> Iterator[tuple[int, dict[str, Any] | None]]:
    """Each line that is not empty, by number, with its object or None."""
    for number, line in enumerate(block.content.splitlines(), block.first_line):
        try:
            yield number, _decode(line)
        except (ValueError, msgspec.DecodeError, RecursionError):
            if line.strip():
                yield number, _with_nan(line)


def _with_nan(line: bytes) -> dict[str, Any] | None:
    """Python's own json module writes a missing number as NaN, which is not JSON."""
    try:
        row = json.loads(line)
        json.dumps(row, ensure_ascii=False).encode()  # refuses half of a surrogate pair
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else None


def _parse(block: Block, names: list[str], wanted: Wanted) -> Chunk:
    block.check_encoding()
    found = list(_objects(block))
    chunk = Chunk({}, [number for number, _ in found])
    chunk.errors = {
        at: (None, "it is not a JSON object") for at, (_, row) in enumerate(found) if row is None
    }
    chunk.records = rows = respelt((row or {} for _, row in found), names)
    chunk.values = {at: [row.get(names[at]) for row in rows] for at in wanted}
    chunk.columns = {at: from_values(values) for at, values in chunk.values.items()}
    return chunk
