"""A request's tensors as a model's rows: one matrix, or one tensor for each named column."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Array, Bools, Floats, csr
from ...errors import did_you_mean
from ...models.columns.category import Category
from ...models.columns.number import Number
from ...models.columns.rows import Rows
from ...models.columns.schema import Schema
from ...tables.cells.notation import PLAIN
from ..inference.errors import MAX_DETAILS, InvalidError, bad_rows, detail

_MATRIX_NAME = "input"  # as the metadata advertises it
_LONGEST_NAME = 200  # characters of a tensor's name that a message repeats
_NUMBER = re.compile(PLAIN)
_NUMERIC_KINDS = "fiu"  # of numpy's dtypes
_INVALID = math.inf  # stands for any value that its column refuses


class TensorForm(NamedTuple):
    """How one kind of column is sent as a tensor."""

    datatype: str
    to_cells: Callable[[Array, Any], Floats]  # from the values and their column


def _numbers(values: Array, column: Number) -> Floats:
    if values.dtype.kind in _NUMERIC_KINDS:
        return values.astype(np.float64)
    return np.fromiter(map(_number, values.tolist()), np.float64, len(values))


def _number(value: object) -> float:
    if value is None or value == "":
        return math.nan
    if isinstance(value, float) or (isinstance(value, str) and _NUMBER.fullmatch(value)):
        return float(value)
    return _INVALID


def _codes(values: Array, column: Category) -> Floats:
    # A float32 stays one, so that 0.1 is still spelt 0.1.
    each = values if values.dtype.kind == "f" else values.tolist()
    return np.fromiter(map(column.codes.__getitem__, each), np.float64, len(values))


TENSOR_FORMS = {
    Number.kind: TensorForm(datatype="FP64", to_cells=_numbers),
    Category.kind: TensorForm(datatype="BYTES", to_cells=_codes),
}


def input_metadata(schema: Schema) -> list[dict[str, Any]]:
    """The `inputs` of a model's metadata."""
    if schema.is_numeric:
        return [{"name": _MATRIX_NAME, "datatype": "FP64", "shape": [-1, schema.width]}]
    return [
        {"name": c.name, "datatype": TENSOR_FORMS[c.kind].datatype, "shape": [-1, c.cells]}
        for c in schema.columns
    ]


def as_rows(arrays: dict[str, Array], schema: Schema) -> Rows:
    """NaN and null are blanks. Time and memory follow the rows times `schema.cells`."""
    if schema.sparse_width:
        return _sparse_rows(arrays, schema)
    if not _is_one_matrix(arrays, schema):
        cells = _cells(_named_columns(arrays, schema), schema)
    else:
        cells = _matrix(arrays, schema)
        if not (schema.is_numeric and cells.dtype.kind in _NUMERIC_KINDS):
            cells = _cells(dict(zip(schema.names, cells.T, strict=True)), schema)
    _refuse_cells(np.isinf(cells), schema)
    return Rows(cells)


def values_of(name: str, arrays: dict[str, Array], schema: Schema) -> Array:
    """The values of a column of one cell, as they came in arrays that `as_rows` has accepted."""
    if _is_one_matrix(arrays, schema):
        return _matrix(arrays, schema)[:, schema.cell_starts[schema.names.index(name)]]
    return arrays[name].ravel()


def bad_tensor(name: str, problem: str) -> InvalidError:
    name = name[:_LONGEST_NAME]
    return InvalidError(f"The tensor {name!r} {problem}.", [detail(None, name, problem)])


def _is_one_matrix(arrays: dict[str, Array], schema: Schema) -> bool:
    if len(arrays) != 1:
        return False
    ((name, array),) = arrays.items()
    # The advertised matrix is one even where a column has its name.
    is_advertised = name == _MATRIX_NAME and array.shape[1:] == (schema.width,)
    return is_advertised or name not in schema.layout


def _matrix(arrays: dict[str, Array], schema: Schema) -> Array:
    name, matrix = next(iter(arrays.items()))
    if matrix.shape == (schema.width,):
        matrix = matrix[None]
    if len(arrays) != 1 or matrix.shape[1:] != (schema.width,):
        raise bad_tensor(name, f"must be the only tensor, of shape [rows, {schema.width}]")
    return matrix


def _sparse_rows(arrays: dict[str, Array], schema: Schema) -> Rows:
    matrix = _matrix(arrays, schema)
    if matrix.dtype.kind not in _NUMERIC_KINDS:
        raise bad_tensor(next(iter(arrays)), "must hold numbers")
    _refuse_cells(~np.isfinite(matrix), schema)
    return Rows.from_sparse(csr(matrix.astype(np.float64)))


def _named_columns(arrays: dict[str, Array], schema: Schema) -> dict[str, Array]:
    count = len(next(iter(arrays.values())))
    known = {*schema.names, *schema.unused}
    for name, array in arrays.items():
        if name not in known:
            hint = did_you_mean(name[:_LONGEST_NAME], schema.names)
            raise bad_tensor(name, f"is no column{hint}")
        if array.shape not in ((count,), (count, 1)):
            raise bad_tensor(name, f"must have the shape [{count}] or [{count}, 1]")
    for column in schema.columns:
        if column.name not in arrays and not column.is_optional:
            raise bad_tensor(column.name, "is missing")
    return {name: array.reshape(count) for name, array in arrays.items()}


def _cells(values: dict[str, Array], schema: Schema) -> Floats:
    count = len(next(iter(values.values())))
    cells = np.full((count, schema.cells), np.nan)
    for position, column in enumerate(schema.columns):
        if column.name in values:
            cells[:, position] = TENSOR_FORMS[column.kind].to_cells(values[column.name], column)
    return cells


def _refuse_cells(is_bad: Bools, schema: Schema) -> None:
    if not np.count_nonzero(is_bad):
        return
    details = [
        detail(row, schema.name_of(position), "expected a finite number")
        for row, position in np.argwhere(is_bad)[:MAX_DETAILS].tolist()
    ]
    raise bad_rows(details, int(is_bad.any(axis=1).sum()))
