"""Arrays, records and data frames as tables."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa

from ...compute.arrays import Sparse, csr
from ...errors import InputError
from ...models.columns.text import Text
from ...models.columns.vector import Vector
from ..cells.conversion import from_matrix, from_values, text_of_values
from ..names import unnamed
from ..table import Chunk, Hints, Piece, Table, Wanted
from .record_keys import Keyed, names_of, respelt


@dataclass(kw_only=True)
class _Data:
    """Columns as the caller gave them. Each is converted only if it is wanted."""

    rows: int
    names: list[str] | None = None
    columns: list[Any] = field(default_factory=list)
    records: Sequence[Keyed] = ()
    sparse: Sparse | None = None

    def parse(self, wanted: Wanted) -> Chunk:
        return Chunk(
            columns={at: _arrow(self.columns[at], is_number) for at, is_number in wanted.items()},
            lines=range(self.rows),
            sparse=self.sparse,
            records=self.records,
        )


def open_memory(source: Any, hints: Hints, labels: Any = None) -> Table:
    """`labels` become a last column called label."""
    data = _data_of(source, hints)
    names = list(data.names or map(unnamed, range(len(data.columns))))
    if labels is not None:
        target = "label"
        while target in names:
            target += "_"
        names.append(target)
        data.columns.append(label_column(labels))
    if any(len(column) != data.rows for column in data.columns):
        raise InputError("The columns and labels must all have the same length.")
    return Table(
        source="the data",
        names=names,
        pieces=lambda _: iter([Piece(data.parse, 1.0)]),
        notation=hints.notation(),
        has_header=data.names is not None,
        typed=True,
        unit="row",
        sparse=data.sparse is not None,
    )


def label_column(labels: Any) -> pa.Array:
    if getattr(labels, "shape", ())[1:] == (1,):
        labels = np.asarray(labels)[:, 0]
    if np.ndim(labels) != 1:
        raise InputError("The labels must be one column.")
    return _arrow(labels)


def _data_of(source: Any, hints: Hints) -> _Data:
    if hasattr(source, "tocsr"):
        return _Data(rows=source.shape[0], sparse=csr(source, dtype=np.float64, copy=True))
    if isinstance(source, pa.Table):
        return _Data(rows=len(source), names=source.column_names, columns=source.columns)
    if hasattr(source, "columns"):
        return _data_of_frame(source)
    if _is_one_column(source, hints):
        return _Data(rows=len(source), columns=[source])
    if isinstance(source, np.ndarray) and source.ndim == 2:
        return _Data(rows=len(source), columns=list(source.T))
    if isinstance(source, Mapping) and all(map(_is_column, source.values())):
        columns = list(source.values())
        rows = max(map(len, columns), default=0)
        return _Data(rows=rows, names=list(map(str, source)), columns=columns)
    if _is_sequence_of(source, Mapping):
        return _data_of_records(source, hints)
    if _is_sequence_of(source, list | tuple | np.ndarray):
        if len(set(map(len, source))) > 1:
            raise InputError("The rows must all have the same length.")
        return _Data(rows=len(source), columns=list(zip(*source, strict=True)))
    raise InputError("Give a data frame, a 2-D array or a list of rows; for one row, [row].")


def _is_column(values: Any) -> bool:
    is_scalar = isinstance(values, str | bytes | Mapping) or getattr(values, "ndim", 1) == 0
    return isinstance(values, Sized) and not is_scalar


def _is_one_column(source: Any, hints: Hints) -> bool:
    """Whether the data is bare texts or vectors, for training or for a model of just those."""
    if not _is_column(source) or not len(source):
        return False
    first = next(iter(source))
    if hints.schema is None:
        return isinstance(first, str)
    if len(hints.schema.columns) != 1:
        return False
    (column,) = hints.schema.columns
    if isinstance(column, Text):
        return isinstance(first, str)
    if isinstance(column, Vector) and _is_column(first) and len(first):
        return isinstance(next(iter(first)), Real)
    return False


def _is_sequence_of(source: Any, kind: Any) -> bool:
    return isinstance(source, Sequence) and all(isinstance(row, kind) for row in source)


def _data_of_frame(frame: Any) -> _Data:
    """Of pandas, Polars and their kin."""
    if hasattr(frame, "items"):  # pandas, whose names may repeat
        columns = [column for _, column in frame.items()]
    else:
        columns = [frame[name] for name in frame.columns]
    data = _Data(rows=len(frame), columns=columns)
    if list(frame.columns) != list(range(len(columns))):
        data.names = list(map(str, frame.columns))
    return data


def _data_of_records(source: Sequence[Keyed], hints: Hints) -> _Data:
    optional = hints.schema.optional if hints.schema else ()  # every record may lack these
    names = names_of([*source, dict.fromkeys(optional)])
    records = respelt(source, names)
    columns = [[record.get(name) for record in records] for name in names]
    return _Data(rows=len(records), names=names, columns=columns, records=records)


def _arrow(column: Any, as_numbers: bool = False) -> pa.Array:
    if isinstance(column, list | tuple):
        return from_values(column, as_numbers)
    if isinstance(column, np.ndarray) and column.ndim == 2:
        return from_matrix(column)
    array = column
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        try:
            array = pa.array(column, from_pandas=True)
        except (pa.ArrowException, TypeError, OverflowError):
            return from_values(list(column), as_numbers)
        if pa.types.is_temporal(array.type) and getattr(column, "dtype", None) == np.dtype(object):
            return from_values(list(column))
        # pandas' intervals and periods have names that Arrow's form of them lacks.
        if isinstance(getattr(array.type, "value_type", array.type), pa.BaseExtensionType):
            return text_of_values(list(column))
    if isinstance(array, pa.ChunkedArray):
        return array.combine_chunks()
    return array
