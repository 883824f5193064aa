"""All the pieces of a table as one chunk, for work that needs every row at once."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from ..compute.arrays import Ints, Matrix, stack
from ..compute.threads import parallel_map
from ..errors import InputError
from .cells.conversion import as_text
from .sources import naming
from .table import Chunk, Table, locate


def read_all(table: Table, positions: Sequence[int]) -> Chunk:
    wanted, pieces = dict.fromkeys(positions, False), list(table.pieces(positions))
    with naming(table.source):
        chunks = parallel_map(lambda piece: piece.parse(wanted), pieces)
    for chunk in chunks:
        if chunk.errors:
            row = min(chunk.errors)
            raise cell_error(table, chunk, row, *chunk.errors[row])
    lines = [line for chunk in chunks for line in chunk.lines]
    if not lines:
        raise InputError(f"{table.source} has no rows.")
    whole = Chunk({at: _join([chunk.columns[at] for chunk in chunks]) for at in wanted}, lines)
    whole.records = [record for chunk in chunks for record in chunk.records]
    if table.sparse:
        parts: list[Matrix] = [chunk.sparse for chunk in chunks]
        for part in parts:
            part.resize(part.shape[0], max(each.shape[1] for each in parts))
        whole.sparse = stack(parts)
    return whole


def _join(parts: list[pa.Array]) -> pa.Array:
    kinds = {part.type for part in parts} - {pa.null()}
    if kinds == {pa.int64(), pa.float64()}:
        kinds = {pa.float64()}
    if len(kinds) != 1:
        return pa.concat_arrays([as_text(part) for part in parts])
    (kind,) = kinds
    return pa.concat_arrays([part.cast(kind, safe=False) for part in parts])


def take_rows(chunk: Chunk, rows: Ints) -> Chunk:
    return replace(
        chunk,
        columns={at: column.take(rows) for at, column in chunk.columns.items()},
        lines=[chunk.lines[row] for row in rows],
        records=(),
        sparse=None if chunk.sparse is None else chunk.sparse[rows],
    )


def cell_error(table: Table, chunk: Chunk, row: int, column: str | None, cause: str) -> InputError:
    return InputError(f"{table.source}: {locate(table.unit, chunk.lines[row], column, cause)}.")
