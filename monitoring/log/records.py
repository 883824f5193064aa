"""The log's two kinds of table, predictions and feedback. docs/monitoring.md lists their columns.

Ids and classes are text whatever their type, so that the files of all versions can be read as one.
"""

import itertools
import secrets
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...compute.arrays import Array, Floats, Ints, Sparse
from ...models.columns.rows import Rows
from ...models.columns.schema import Originals, Schema
from ...models.columns.spelling import cell_text
from ...models.model import Model

FORMAT = 1
FORMAT_KEY = b"svmserve.log_format"  # in each file's metadata

INPUT_PREFIX = "input_"
PROBABILITY_PREFIX = "probability_"
SPARSE_INDICES = "sparse_indices"
SPARSE_VALUES = "sparse_values"
TIME = pa.timestamp("us", "UTC")

# Why this version answered: a request for production, its canary's share of those, a request that
# named a version or an alias, or a batch job.
Role: TypeAlias = Literal["production", "canary", "pinned", "batch"]

_MICROSECONDS = 1_000_000
# Values that repeat. Looking for repeats among ids and numbers would double the cost of a file.
_REPEATING = (pa.string(), pa.int64())


class IdMaker:
    """Ids for rows that came without one, unlike those of any other maker. Safe for threads."""

    def __init__(self) -> None:
        self._prefix = secrets.token_hex(8)
        self._numbers = itertools.count()

    def make(self, count: int) -> list[str]:
        return [f"{self._prefix}-{number}" for number in itertools.islice(self._numbers, count)]


def prediction_table(
    model: Model,
    rows: Rows,
    *,
    times: Floats,
    ids: Sequence[str] | pa.Array,
    roles: Sequence[Role] | pa.Array,
    labels: Ints,
    probabilities: Floats | None,
    originals: Originals,
) -> pa.Table:
    """`times` are seconds since 1970. Probabilities that are not given are worked out."""
    classes = [cell_text(label) for label in model.classes]
    columns = {
        "time": _timestamps(times),
        "id": pa.array(ids, pa.string()),
        "version": pa.array(np.full(len(rows), model.version, dtype=np.int64)),
        "role": pa.array(roles, pa.string()),
        "prediction": pa.array(classes).take(labels),
        "confidence": pa.nulls(len(rows), pa.float64()),
    }
    if model.calibration is not None:
        if probabilities is None:
            _, scores = model.scorer.decide(rows)
            probabilities = model.probabilities(scores)
        columns["confidence"] = pa.array(probabilities[np.arange(len(rows)), labels])
        for label, column in zip(classes, probabilities.T, strict=True):
            columns[PROBABILITY_PREFIX + label] = pa.array(column)
    return pa.table(columns | input_columns(model.schema, rows, originals))


def input_names(schema: Schema) -> list[str]:
    if schema.sparse_width:
        return [SPARSE_INDICES, SPARSE_VALUES]
    return [INPUT_PREFIX + name for name in schema.names]


def input_columns(schema: Schema, rows: Rows, originals: Originals) -> dict[str, pa.Array]:
    columns = {}
    for name, values in schema.decode(rows, originals).items():
        columns[INPUT_PREFIX + name] = _input_column(values)
    if schema.sparse_width and rows.sparse is not None:
        columns |= _sparse_columns(rows.sparse)
    return columns


def feedback_table(*, time: float, ids: Sequence[object], labels: Sequence[object]) -> pa.Table:
    return pa.table(
        {
            "time": _timestamps(np.full(len(ids), time)),
            "id": pa.array(map(cell_text, ids), pa.string()),
            "label": pa.array(map(cell_text, labels), pa.string()),
        }
    )


def to_parquet(table: pa.Table) -> bytes:
    repeating = [field.name for field in table.schema if field.type in _REPEATING]
    repeating.remove("id")
    sink = pa.BufferOutputStream()
    pq.write_table(
        table.replace_schema_metadata({FORMAT_KEY: str(FORMAT)}),
        sink,
        use_dictionary=repeating,
        write_statistics=["time", "version"],
    )
    return bytes(sink.getvalue())


def _timestamps(seconds: Floats) -> pa.Array:
    return pa.array((seconds * _MICROSECONDS).astype(np.int64), TIME)


def _input_column(values: Array) -> pa.Array:
    if values.dtype == object:  # the type is given, since a column of blanks would not show it
        return pa.array(values, pa.string())
    if values.ndim == 1:
        return pa.array(values, from_pandas=True)
    offsets = np.arange(len(values) + 1) * values.shape[1]
    is_blank = pa.array(np.isnan(values).all(axis=1))
    return pa.ListArray.from_arrays(offsets, values.ravel(), mask=is_blank)


def _sparse_columns(features: Sparse) -> dict[str, pa.Array]:
    indices = features.indices.astype(np.int64)
    values = features.data.astype(np.float64)
    return {
        SPARSE_INDICES: pa.ListArray.from_arrays(features.indptr, indices),
        SPARSE_VALUES: pa.ListArray.from_arrays(features.indptr, values),
    }
