"""Parquet and Feather, read a few thousand rows at a time and only in the wanted columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet

from ...models.columns.category import Category
from ...models.columns.spelling import Spellings
from ..table import Chunk, Hints, OpenFile, Piece, Table, Wanted

_BYTES_A_CELL = 4  # about what a cell takes in a CSV file, by which pieces are sized
_CELLS_A_TEXT = 100
_MOST_ROWS = 1 << 16
_BUFFER_BYTES = 1 << 16

# Given the names of some columns and a number of rows, yields those columns in such batches.
Batches = Callable[[list[str], int], Iterable[pa.RecordBatch]]


def open_parquet(file: OpenFile, hints: Hints) -> Table:
    metadata = pyarrow.parquet.read_metadata(file.stream)
    parquet = pyarrow.parquet.ParquetFile(
        file.stream,
        metadata=metadata,
        read_dictionary=_categories_among(metadata.schema.names, hints),
        buffer_size=_BUFFER_BYTES,
        pre_buffer=False,
    )

    def batches(names: list[str], rows: int) -> Iterable[pa.RecordBatch]:
        yield from parquet.iter_batches(rows, columns=names, use_threads=False)

    return _table(file, hints, parquet.schema_arrow, metadata.num_rows, batches)


def _categories_among(names: list[str], hints: Hints) -> list[int]:
    """The positions of the model's categories, which are fastest read as dictionaries."""
    if not hints.schema:
        return []
    categories = {column.name for column in hints.schema.columns if isinstance(column, Category)}
    kept = Spellings(hints.kept)
    return [at for at, name in enumerate(names) if name in categories and kept.find(name) is None]


def open_feather(file: OpenFile, hints: Hints) -> Table:
    """The file is held in memory whole."""
    whole = pyarrow.feather.read_table(file.stream)

    def batches(names: list[str], rows: int) -> Iterable[pa.RecordBatch]:
        positions = [at for at, name in enumerate(whole.column_names) if name in names]
        for batch in whole.select(positions).to_batches(rows):
            yield pa.concat_batches([batch])  # a copy, since a slice would pickle its whole column

    return _table(file, hints, whole.schema, whole.num_rows, batches)


def _table(file: OpenFile, hints: Hints, schema: pa.Schema, rows: int, batches: Batches) -> Table:
    # Parquet keeps a categorical of numbers as plain numbers, but pandas notes what it was.
    notes = (schema.pandas_metadata or {}).get("columns", [])
    categorical = {note["name"] for note in notes if note["pandas_type"] == "categorical"}

    def pieces(positions: Sequence[int]) -> Iterator[Piece]:
        # One column is read even if none is wanted, to count the rows.
        names = list(dict.fromkeys(schema.names[at] for at in sorted(positions or [0])))
        cells = len(names)
        if hints.schema:
            cells = max(cells, hints.schema.cells + _CELLS_A_TEXT * len(hints.schema.text_slots))
        batch_rows = hints.options.piece_bytes // (_BYTES_A_CELL * cells) + 1
        rows_read = 0
        for batch in batches(names, min(batch_rows, _MOST_ROWS)):
            lines = range(rows_read + 1, rows_read + len(batch) + 1)
            rows_read += len(batch)
            parse = partial(_chunk, batch, schema.names, categorical, lines)
            yield Piece(parse, rows_read / max(rows, 1))

    return Table(
        source=file.name,
        names=schema.names,
        pieces=pieces,
        notation=hints.notation(),
        typed=True,
        unit="row",
    )


def _chunk(
    batch: pa.RecordBatch, names: list[str], categorical: set[str], lines: range, wanted: Wanted
) -> Chunk:
    columns = {}
    for position, is_number in wanted.items():
        name = names[position]
        column = batch[batch.schema.get_all_field_indices(name)[0]]
        if name in categorical and not is_number:
            column = column.dictionary_encode()
        columns[position] = column
    return Chunk(columns=columns, lines=lines)
