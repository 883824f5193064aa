"""Reading a log in batches of a bounded size, however large or small its files are."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, date, datetime
from pathlib import PurePosixPath
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...compute.arrays import Sparse, csr
from ...compute.threads import parallel_map
from ...errors import InputError
from ...models.columns.rows import Rows
from ...models.model import Model
from ...tables.reader import Reader
from ...tables.sources import open_table
from ...tables.table import ReadOptions
from .location import Kind, LogLocation
from .records import (
    FORMAT,
    FORMAT_KEY,
    INPUT_PREFIX,
    PROBABILITY_PREFIX,
    SPARSE_INDICES,
    SPARSE_VALUES,
    TIME,
    input_names,
)

Result = TypeVar("Result")

_BATCH_BYTES = 4 << 20  # as stored; in memory a batch takes several times as much
_BATCH_FILES = 200
_BATCHES_AT_ONCE = 4


def map_tables(
    work: Callable[[pa.Table], Result],
    location: LogLocation,
    kind: Kind,
    name: str,
    since: datetime | None,
) -> Iterator[Result]:
    """`work` on all of a model's rows, a table at a time on several threads, oldest day first.

    A table is never empty, has one day's rows, and lacks the probabilities.
    """
    first_day = date.min
    if since is not None:
        first_day = since.astimezone(UTC).date()

    def work_on_batch(paths: list[str]) -> list[Result]:
        results = []
        for table in _read(location, paths):
            if since is not None:
                table = table.filter(pc.greater_equal(table["time"], pa.scalar(since, TIME)))
            if table.num_rows:
                results.append(work(table))
        return results

    batches = _batches(location.files(kind, name, first_day=first_day))
    for first in range(0, len(batches), _BATCHES_AT_ONCE):
        for results in parallel_map(work_on_batch, batches[first : first + _BATCHES_AT_ONCE]):
            yield from results


def _inputs_of(table: pa.Table) -> pa.Table:
    """The logged inputs, under the names that the model has for them."""
    logged = [name for name in table.column_names if name.startswith(INPUT_PREFIX)]
    return pa.table({name.removeprefix(INPUT_PREFIX): table[name] for name in logged})


def rows_of(model: Model, table: pa.Table) -> Rows:
    """Logged rows as their version read them."""
    schema = model.schema
    if not set(input_names(schema)) <= set(table.column_names):
        raise InputError(
            f"The log's rows of {model.tag} lack columns that this store's {model.tag} reads: "
            "name the store that answered them."
        )
    if schema.sparse_width:
        return Rows.from_sparse(sparse_features(table, schema.sparse_width))
    with open_table(_inputs_of(table), ReadOptions(), schema) as opened:
        reader = Reader.match(schema, opened)
        return reader.read(next(opened.pieces(reader.positions))).rows


def sparse_features(table: pa.Table, width: int) -> Sparse:
    starts = np.cumsum([0, *pc.list_value_length(table[SPARSE_INDICES]).to_numpy()])
    indices = pc.list_flatten(table[SPARSE_INDICES]).to_numpy()
    values = pc.list_flatten(table[SPARSE_VALUES]).to_numpy()
    if len(indices) and indices.max() >= width:
        raise InputError(f"The log has rows of more than the model's {width:,} features.")
    return csr((values, indices, starts), shape=(table.num_rows, width), copy=True)


def _batches(sizes: Mapping[str, int]) -> list[list[str]]:
    batches: list[list[str]] = []
    day = None
    held = 0
    for path, size in sizes.items():
        is_same_day = PurePosixPath(path).parent == day
        if not is_same_day or held + size > _BATCH_BYTES or len(batches[-1]) == _BATCH_FILES:
            batches.append([])
            day = PurePosixPath(path).parent
            held = 0
        batches[-1].append(path)
        held += size
    return batches


def _read(location: LogLocation, paths: list[str]) -> list[pa.Table]:
    """One table for each set of columns that the files have."""
    by_columns: dict[Any, list[pa.Table]] = defaultdict(list)
    for path, content in zip(paths, location.read(paths), strict=True):
        try:
            table = _parse(content)
        except (pa.ArrowException, OSError, ValueError) as error:
            cause = str(error).splitlines()[0].rstrip(".")
            raise InputError(f"{location.name}/{path} cannot be read: {cause}.") from None
        by_columns[tuple(table.column_names), tuple(table.schema.types)].append(table)
    return [pa.concat_tables(tables) for tables in by_columns.values()]


def _parse(content: bytes) -> pa.Table:
    reader = pq.ParquetReader()
    reader.open(pa.BufferReader(content))
    stored_format = (reader.metadata.metadata or {}).get(FORMAT_KEY)
    if stored_format is None:
        raise ValueError("svmserve did not write it, so move it out of the log")
    if int(stored_format) > FORMAT:
        raise ValueError(f"it has log format {int(stored_format)}, which needs a newer svmserve")
    # By position, since Arrow would take a dot in a name for a path into a nested column.
    names = reader.schema_arrow.names
    wanted = [at for at, name in enumerate(names) if not name.startswith(PROBABILITY_PREFIX)]
    return reader.read_all(column_indices=wanted, use_threads=False)
