"""Parquet, read a few thousand rows at a time and only in the columns that are wanted."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO

import pyarrow as pa
import pyarrow.parquet

from ..cells.notation import Notation
from ..table import Chunk, Piece, ReadOptions, Table, Wanted
from .header import check_unique


def open_parquet(source: str, stream: IO[bytes], options: ReadOptions) -> Table:
    file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
    check_unique(names := file.schema_arrow.names)

    def pieces(positions: Sequence[int]) -> Iterator[Piece]:
        columns, read = [names[at] for at in sorted(set(positions))], 0
        rows = options.piece_bytes // (4 * len(columns)) + 1
        for batch in file.iter_batches(min(rows, 1 << 16), columns=columns, use_threads=False):
            lines = range(read + 1, (read := read + len(batch)) + 1)
            yield Piece(partial(_chunk, batch, names, lines), read / file.metadata.num_rows)

    return Table(source, names, pieces, Notation.given(options.decimal), typed=True, unit="row")


def _chunk(batch: pa.RecordBatch, names: list[str], lines: range, wanted: Wanted) -> Chunk:
    return Chunk({at: batch[names[at]] for at in wanted}, lines)
