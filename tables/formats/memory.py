"""Arrays, records and data frames as tables."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import count as count_up
from typing import Any

import numpy as np
import pyarrow as pa

from ...compute.arrays import csr
from ...errors import InputError
from ..cells.conversion import from_values, text_of_values
from ..table import Chunk, Piece, Table, Wanted
from .header import check_unique, unnamed
from .record_keys import Record, names_of, respelt


def open_memory(data: Any, labels: Any = None, optional: Sequence[str] = ()) -> Table:
    """`labels` become a last column called label, and records may all lack an `optional` key."""
    sparse = csr(data, dtype=np.float64, copy=True) if hasattr(data, "tocsr") else None
    names: list[str] | None = None
    columns, records = list[Any](), list[Record]()
    if isinstance(data, Sequence) and all(isinstance(row, Mapping) for row in data):
        names = names_of([*data, dict.fromkeys(optional)])
        records = respelt(data, names)
        columns = [[record.get(name) for record in records] for name in names]
    elif sparse is None:
        names, columns = _columns(data)
    count = len(columns[0]) if columns else len(data) if sparse is None else sparse.shape[0]
    has_header = names is not None
    names = names or [unnamed(at) for at in range(len(columns))]
    if labels is not None:
        target = next(name for name in ("label" + "_" * n for n in count_up()) if name not in names)
        names, columns = [*names, target], [*columns, label_column(labels)]
    check_unique(names)
    if any(len(column) != count for column in columns):
        raise InputError("The columns and labels must all have the same length.")
    piece = Piece(partial(_chunk, columns, count, sparse, records), 1.0)
    return Table(
        "the data",
        names,
        lambda _: iter([piece]),
        has_header=has_header,
        typed=True,
        unit="row",
        sparse=sparse is not None,
    )


def label_column(labels: Any) -> pa.Array:
    if getattr(labels, "shape", ())[1:] == (1,):
        labels = np.asarray(labels)[:, 0]
    if np.ndim(labels) != 1:
        raise InputError("The labels must be one column.")
    return _arrow(labels)


def _chunk(columns: list[Any], count: int, sparse: Any, records: Any, wanted: Wanted) -> Chunk:
    arrays = {at: _arrow(columns[at]) for at in wanted}
    return Chunk(arrays, range(count), sparse=sparse, records=records)


def _columns(data: Any) -> tuple[list[str] | None, list[Any]]:
    if isinstance(data, pa.Table):
        return data.column_names, data.columns
    if hasattr(data, "columns"):  # pandas, Polars and their kin
        check_unique(names := list(map(str, data.columns)))
        by_position = list(data.columns) == list(range(len(names)))
        return None if by_position else names, [data[name] for name in data.columns]
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return None, list(data.T)
    if isinstance(data, Mapping) and all(np.ndim(column) == 1 for column in data.values()):
        return list(map(str, data)), list(data.values())
    if isinstance(data, Sequence) and all(isinstance(r, list | tuple | np.ndarray) for r in data):
        if len(set(map(len, data))) > 1:
            raise InputError("The rows must all have the same length.")
        return None, list(zip(*data, strict=True))
    raise InputError("Give a data frame, a 2-D array or a list of rows; for one row, [row].")


def _arrow(column: Any) -> pa.Array:
    if isinstance(column, list | tuple):
        return from_values(column)
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        try:
            array = pa.array(column, from_pandas=True)
        except (pa.ArrowException, TypeError, OverflowError):
            return from_values(list(column))
        # pandas' intervals and periods have names that Arrow's form of them lacks.
        if isinstance(getattr(array.type, "value_type", array.type), pa.BaseExtensionType):
            return text_of_values(list(column))
        column = array
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
