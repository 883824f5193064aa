"""A request's tensors as a model's rows: one matrix, or one tensor for each named column."""

import math
import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Array, Bools, Floats, csr
from ...errors import did_you_mean
from ...models.columns.category import Category
from ...models.columns.date import Date
from ...models.columns.number import Number
from ...models.columns.rows import Rows
from ...models.columns.schema import Schema
from ...models.columns.spelling import cell_text, is_blank
from ...models.columns.text import MAX_CHARACTERS, TOO_LONG, Text
from ...models.columns.vector import Vector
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
    convert: Callable[[Array, Any], Array]  # the values and their column, for `Rows.from_columns`
    refusal: str = "expected a finite number"


def _numbers(values: Array, column: Number | Vector) -> Floats:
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


def _texts(values: Array, column: Text | Date) -> Array:
    texts = ["" if is_blank(value) else cell_text(value) for value in values.tolist()]
    return np.array(texts, dtype=object)


def _dates(values: Array, column: Date) -> Floats:
    @cache
    def seconds(text: str) -> float:
        try:
            return column.spelling.seconds(text)
        except ValueError:
            return _INVALID

    return np.fromiter(map(seconds, _texts(values, column)), np.float64, len(values))


def _vectors(values: Array, column: Vector) -> Floats:
    """A vector is blank if all of it is NaN."""
    cells = _numbers(values, column).reshape(-1, column.cells)
    is_nan = np.isnan(cells)
    if np.count_nonzero(is_nan):
        cells[is_nan.any(axis=1) & ~is_nan.all(axis=1)] = _INVALID
    return cells


TENSOR_FORMS = {
    Number.kind: TensorForm(datatype="FP64", convert=_numbers),
    Category.kind: TensorForm(datatype="BYTES", convert=_codes),
    Text.kind: TensorForm(datatype="BYTES", convert=_texts, refusal=TOO_LONG),
    Date.kind: TensorForm(datatype="BYTES", convert=_dates),
    Vector.kind: TensorForm(datatype="FP64", convert=_vectors, refusal="expected finite numbers"),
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
        rows = _rows(_named_columns(arrays, schema), schema)
    else:
        rows = Rows(_matrix(arrays, schema))
        if not (schema.is_numeric and rows.cells.dtype.kind in _NUMERIC_KINDS):
            by_name = {name: schema.cells_of(rows, at) for at, name in enumerate(schema.names)}
            rows = _rows(by_name, schema)
    is_bad = np.isinf(rows.cells)
    if schema.cells > schema.width:
        is_bad = np.logical_or.reduceat(is_bad, schema.cell_starts[:-1], axis=1)
    for position in schema.text_slots:
        is_bad[:, position] = schema.cells_of(rows, position)[:, 0] > MAX_CHARACTERS
    _refuse_cells(is_bad, arrays, schema)
    return rows


def matrix_width(schema: Schema) -> int:
    """Of the one tensor that can stand for all of a model's columns."""
    return schema.cells + (schema.sparse_width or 0)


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
    is_advertised = name == _MATRIX_NAME and array.shape[1:] == (matrix_width(schema),)
    return is_advertised or name not in schema.layout


def _matrix(arrays: dict[str, Array], schema: Schema) -> Array:
    name, matrix = next(iter(arrays.items()))
    width = matrix_width(schema)
    if matrix.ndim == 1 and (len(matrix) == width or width == 1):
        matrix = matrix.reshape(-1, width)
    if len(arrays) != 1 or matrix.shape[1:] != (width,):
        raise bad_tensor(name, f"must be the only tensor, of shape [rows, {width}]")
    return matrix


def _sparse_rows(arrays: dict[str, Array], schema: Schema) -> Rows:
    matrix = _matrix(arrays, schema)
    if matrix.dtype.kind not in _NUMERIC_KINDS:
        raise bad_tensor(next(iter(arrays)), "must hold numbers")
    _refuse_cells(~np.isfinite(matrix), arrays, schema)
    return Rows.from_sparse(csr(matrix.astype(np.float64)))


def _named_columns(arrays: dict[str, Array], schema: Schema) -> dict[str, Array]:
    count = len(next(iter(arrays.values())))
    known = {*schema.names, *schema.unused}
    sizes = {column.name: column.cells for column in schema.columns if column.cells > 1}
    for name, array in arrays.items():
        if name not in known:
            hint = did_you_mean(name[:_LONGEST_NAME], schema.names)
            raise bad_tensor(name, f"is no column{hint}")
        if name in sizes:
            if array.shape != (count, sizes[name]):
                raise bad_tensor(name, f"must have the shape [rows, {sizes[name]}]")
        elif name not in schema.unused and array.shape not in ((count,), (count, 1)):
            raise bad_tensor(name, f"must have the shape [{count}] or [{count}, 1]")
    for column in schema.columns:
        if column.name not in arrays and not column.is_optional:
            raise bad_tensor(column.name, "is missing")
    return arrays


def _rows(arrays: dict[str, Array], schema: Schema) -> Rows:
    count = len(next(iter(arrays.values())))
    columns = []
    for column in schema.columns:
        values = arrays.get(column.name)
        if values is None:
            values = np.full(count * column.cells, np.nan)
        columns.append(TENSOR_FORMS[column.kind].convert(values.ravel(), column))
    return Rows.from_columns(columns)


def _refuse_cells(is_bad: Bools, arrays: dict[str, Array], schema: Schema) -> None:
    if not np.count_nonzero(is_bad):
        return
    details = [
        detail(row, schema.name_of(position), _refusal(arrays, schema, row, position))
        for row, position in np.argwhere(is_bad)[:MAX_DETAILS].tolist()
    ]
    raise bad_rows(details, int(is_bad.any(axis=1).sum()))


def _refusal(arrays: dict[str, Array], schema: Schema, row: int, position: int) -> str:
    if position >= len(schema.columns):
        return TENSOR_FORMS[Number.kind].refusal
    column = schema.columns[position]
    if isinstance(column, Date):  # which has several causes, such as the order of day and month
        try:
            column.spelling.seconds(cell_text(values_of(column.name, arrays, schema)[row]))
        except ValueError as error:
            return str(error)
    return TENSOR_FORMS[column.kind].refusal
