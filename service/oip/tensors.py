"""Open Inference Protocol tensors, in JSON or binary, to arrays and back."""

import struct
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import numpy as np

from ...compute.arrays import Array
from ..inference.errors import InvalidError, too_many_rows
from ..rows.non_finite import with_non_finite_as
from .tensor_rows import bad_tensor

Request = TypeVar("Request")

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64",
    "FP16", "FP32", "FP64", "BYTES",
]  # fmt: skip

_Size = Annotated[int, msgspec.Meta(ge=0)]

_TEXT_LENGTH = struct.Struct("<I")  # stands before each text of a binary tensor
_DATATYPES: dict[str, Datatype] = {"b": "BOOL", "i": "INT64", "f": "FP64"}  # by numpy's kind

# The type of a JSON tensor's elements, and the dtype that they are read into.
_JSON_NUMBERS = (float | Literal["Infinity"] | None, np.float64)
_JSON_ELEMENTS: dict[str, tuple[Any, Any]] = {
    "BYTES": (str | float | None, object),
    "BOOL": (bool, bool),
}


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


def decode_request(text: bytes | memoryview, decode: Callable[[Any], Request]) -> Request:
    """`decode(text)`, where NaN and Infinity mean what they do in a binary tensor."""
    try:
        return decode(text)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        return decode(with_non_finite_as(bytes(text), nan=b"null", infinity=b'"Infinity"'))


def read_arrays(tensors: Sequence[Tensor], binary: memoryview, max_rows: int) -> dict[str, Array]:
    """Each tensor by name: of numbers or booleans, or of objects for text."""
    arrays = {}
    bytes_read = 0
    for tensor in tensors:
        if tensor.shape[0] > max_rows:
            raise too_many_rows(max_rows)
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        try:
            if size is None:
                flat = _from_json(tensor)
            else:
                flat = _from_binary(tensor.datatype, binary[bytes_read : bytes_read + size])
                bytes_read += size
            arrays[tensor.name] = flat.reshape(tensor.shape)
        except (ValueError, OverflowError, RecursionError, struct.error, msgspec.DecodeError):
            problem = f"does not hold {tensor.datatype} values in the shape {tensor.shape}"
            raise bad_tensor(tensor.name, problem) from None
    if bytes_read != len(binary) or len(arrays) < len(tensors):
        raise InvalidError("Each tensor needs its own name, and the binary sizes must add up.")
    return arrays


def datatype_of(array: Array) -> Datatype:
    return _DATATYPES.get(array.dtype.kind, "BYTES")


def to_binary(array: Array) -> bytes:
    if datatype_of(array) != "BYTES":
        return array.astype(array.dtype.newbyteorder("<")).tobytes()
    texts = array.ravel().tolist()
    packed = {text: with_length(text.encode()) for text in set(texts)}
    return b"".join(map(packed.__getitem__, texts))


def with_length(text: bytes) -> bytes:
    """One element of a binary BYTES tensor."""
    return _TEXT_LENGTH.pack(len(text)) + text


@cache
def binary_dtype(datatype: Datatype) -> np.dtype[Any]:
    return np.dtype(datatype.lower().replace("fp", "float")).newbyteorder("<")


def _from_json(tensor: Tensor) -> Array:
    """The data may be flat, or a list of rows."""
    element, dtype = _JSON_ELEMENTS.get(tensor.datatype, _JSON_NUMBERS)
    # Each inner list costs far more memory than its two bytes, so they are counted first.
    if tensor.datatype != "BYTES" and bytes(tensor.data).count(b"[") > tensor.shape[0] + 1:
        raise ValueError("more lists than rows")
    data = msgspec.json.decode(tensor.data, type=list[element | list[element]])  # type: ignore[valid-type]
    if data and isinstance(data[0], list):
        if any(not isinstance(row, list) or len(row) != len(data[0]) for row in data):
            raise ValueError("rows of different lengths")
        data = list(chain.from_iterable(data))
    if list in map(type, data):
        raise ValueError("a list among values")
    return np.fromiter(data, dtype, len(data))


def _from_binary(datatype: Datatype, content: memoryview) -> Array:
    if datatype != "BYTES":
        # The values start wherever the JSON ends. One copy costs less than each unaligned pass.
        return np.require(np.frombuffer(content, binary_dtype(datatype)), requirements="A")
    texts = []
    end = 0
    while end < len(content):
        start = end + _TEXT_LENGTH.size
        end = start + _TEXT_LENGTH.unpack_from(content, end)[0]
        texts.append(str(content[start:end], "utf-8"))
    if end > len(content):
        raise ValueError("the last text is cut short")
    return np.array(texts, dtype=object)
