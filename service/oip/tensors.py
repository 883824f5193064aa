"""Open Inference Protocol tensors, in JSON or binary, to rows and back."""

import math
import re
import struct
from collections.abc import Sequence
from itertools import chain
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from ...compute.arrays import Array, Floats, Matrix, csr
from ...errors import did_you_mean
from ...models.columns.schema import Category, Column, Schema
from ...tables.cells.notation import PLAIN
from ..inference.errors import (
    MAX_DETAILS,
    InvalidError,
    bad_rows,
    detail,
    too_many_rows,
)

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64",
    "FP16", "FP32", "FP64", "BYTES",
]  # fmt: skip

_Size = Annotated[int, msgspec.Meta(ge=0)]

_NUMBER = re.compile(PLAIN)
_LENGTH = struct.Struct("<I")


class Parameters(msgspec.Struct):
    binary_data_size: _Size | None = None
    binary_data: bool | None = None
    binary_data_output: bool = False


class Tensor(msgspec.Struct):
    name: str
    shape: Annotated[list[_Size], msgspec.Meta(min_length=1, max_length=2)]
    datatype: Datatype
    data: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)
    parameters: Parameters | None = None


def read_arrays(tensors: Sequence[Tensor], binary: memoryview, max_rows: int) -> dict[str, Array]:
    """Each tensor by name: of numbers or booleans, or of objects for text."""
    arrays, at = {}, 0
    for tensor in tensors:
        if tensor.shape[0] > max_rows:
            raise too_many_rows(max_rows)
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        try:
            if size is None:
                flat = _from_json(tensor)
            else:
                flat, at = _from_binary(tensor.datatype, binary[at : at + size]), at + size
            arrays[tensor.name] = flat.reshape(tensor.shape)
        except (ValueError, OverflowError, RecursionError, struct.error, msgspec.DecodeError):
            message = f"does not hold {tensor.datatype} values in the shape {tensor.shape}"
            raise _bad_tensor(tensor.name, message) from None
    if at != len(binary) or len(arrays) < len(tensors):
        raise InvalidError("Each tensor needs its own name, and the binary sizes must add up.")
    return arrays


def as_rows(arrays: dict[str, Array], schema: Schema) -> Matrix:
    """From one matrix, or from one tensor for each named column. NaN and null are blanks."""
    first = next(iter(arrays), "")
    if schema.sparse_width or (len(arrays) == 1 and first not in schema.layout):
        matrix = arrays.get(first, np.empty(0))
        matrix = matrix[None] if matrix.shape == (schema.width,) else matrix
        if len(arrays) != 1 or matrix.shape[1:] != (schema.width,):
            raise _bad_tensor(first, f"must be the only tensor, of shape [rows, {schema.width}]")
        if matrix.dtype.kind in "fiu" and not schema.categories:
            is_bad = ~np.isfinite(matrix) if schema.sparse_width else np.isinf(matrix)
            _refuse_cells(is_bad, schema)
            return csr(matrix.astype(np.float64)) if schema.sparse_width else matrix
        if schema.sparse_width:
            raise _bad_tensor(first, "must hold numbers")
        columns = list(matrix.T)
    else:
        columns = _by_name(arrays, schema)
    rows = np.column_stack(list(map(_column, columns, schema.columns)))
    _refuse_cells(np.isinf(rows), schema)
    return rows


def datatype_of(array: Array) -> Datatype:
    kinds: dict[str, Datatype] = {"b": "BOOL", "i": "INT64", "f": "FP64"}
    return kinds.get(array.dtype.kind, "BYTES")


def to_binary(array: Array) -> bytes:
    if datatype_of(array) != "BYTES":
        return array.astype(array.dtype.newbyteorder("<")).tobytes()
    texts = array.tolist()
    packed = {text: _LENGTH.pack(len(text.encode())) + text.encode() for text in set(texts)}
    return b"".join(map(packed.__getitem__, texts))


def _from_json(tensor: Tensor) -> Array:
    kinds: dict[str, tuple[Any, Any]] = {
        "BYTES": (str | float | None, object),
        "BOOL": (bool, bool),
    }
    kind, dtype = kinds.get(tensor.datatype, (float | None, np.float64))
    # Each inner list costs far more memory than its two bytes, so they are counted first.
    if tensor.datatype != "BYTES" and bytes(tensor.data).count(b"[") > tensor.shape[0] + 1:
        raise ValueError
    data = msgspec.json.decode(tensor.data, type=list[kind | list[kind]])  # type: ignore[valid-type]
    if data and isinstance(data[0], list):
        if any(not isinstance(row, list) or len(row) != len(data[0]) for row in data):
            raise ValueError
        data = list(chain.from_iterable(data))
    if list in map(type, data):
        raise ValueError
    return np.fromiter(data, dtype, len(data))


def _from_binary(datatype: Datatype, content: memoryview) -> Array:
    if datatype != "BYTES":
        name = datatype.lower().replace("fp", "float")
        return np.frombuffer(content, np.dtype(name).newbyteorder("<"))
    texts, at = [], 0
    while at < len(content):
        start = at + _LENGTH.size
        at = start + _LENGTH.unpack_from(content, at)[0]
        texts.append(str(content[start:at], "utf-8"))
    if at > len(content):
        raise ValueError
    return np.array(texts, dtype=object)


def _by_name(arrays: dict[str, Array], schema: Schema) -> list[Array]:
    count = len(next(iter(arrays.values()), ()))
    for name, array in arrays.items():
        if name not in schema.names and name not in schema.unused:
            raise _bad_tensor(name, f"is no column{did_you_mean(name[:200], schema.names)}")
        if array.shape not in ((count,), (count, 1)):
            raise _bad_tensor(name, f"must have the shape [{count}] or [{count}, 1]")
    for column in schema.columns:
        if column.name not in arrays and not column.blanks:
            raise _bad_tensor(column.name, "is missing")
    blank = np.full(count, np.nan)
    return [arrays.get(name, blank).reshape(count) for name in schema.names]


def _column(cells: Array, column: Column) -> Floats:
    """A cell that is no number becomes infinity, which the caller refuses."""
    if isinstance(column, Category):
        values = cells if cells.dtype.kind == "f" else cells.tolist()
        return np.fromiter(map(column.codes.__getitem__, values), np.float64, len(cells))
    if cells.dtype.kind in "fiu":
        return cells.astype(np.float64)
    return np.fromiter(map(_number, cells.tolist()), np.float64, len(cells))


def _number(cell: object) -> float:
    if cell is None or cell == "":
        return math.nan
    is_number = isinstance(cell, float) or (isinstance(cell, str) and _NUMBER.fullmatch(cell))
    return float(str(cell)) if is_number else math.inf


def _refuse_cells(is_bad: Array, schema: Schema) -> None:
    if np.count_nonzero(is_bad):
        cells = np.argwhere(is_bad)[:MAX_DETAILS].tolist()
        details = [detail(row, schema.name_of(at), "expected a finite number") for row, at in cells]
        raise bad_rows(details, int(is_bad.any(axis=1).sum()))


def _bad_tensor(name: str, problem: str) -> InvalidError:
    return InvalidError(
        f"The tensor {name[:200]!r} {problem}.", [detail(None, name[:200], problem)]
    )
