"""Arrow columns from Python values, as text, and as their distinct values."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from ...compute.arrays import Array, Ints
from ...models.columns.spelling import cell_text, is_blank


def is_numeric(column: pa.Array) -> bool:
    return bool(pa.types.is_integer(column.type) or pa.types.is_floating(column.type))


def from_values(values: Sequence[Any], as_numbers: bool = False) -> pa.Array:
    """A column of Python values. One that mixes types holds each as its text."""
    types = set(map(type, values)) - {type(None)}
    if types == {bool} or bool not in types:  # Arrow would take True among numbers as 1
        with suppress(pa.ArrowException, OverflowError, TypeError):
            array = pa.array(values, from_pandas=True)
            if not (pa.types.is_temporal(array.type) and _mixes_clocks(values)):
                return array
    if as_numbers:
        values = [_beyond_doubt(value) for value in values]
    return text_of_values(values)


def _mixes_clocks(dates: Sequence[Any]) -> bool:
    """Arrow would move them all to the first one's zone, and drop every time if that has none."""
    present = (date for date in dates if not is_blank(date))
    return len({(type(date), str(getattr(date, "tzinfo", None))) for date in present}) > 1


def from_matrix(matrix: Array) -> pa.Array:
    """A column of vectors, one for each row. A row that is all NaN is a blank."""
    is_blank = None
    if matrix.dtype.kind == "f":
        is_blank = pa.array(np.isnan(matrix).all(axis=1))
    return pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1], mask=is_blank)


def _beyond_doubt(value: Any) -> Any:
    """A float as text that no decimal mark can take for thousands, as it might 1.234."""
    if isinstance(value, float) and not is_blank(value):
        return f"{value:.17e}"
    return value


def text_of_values(values: Sequence[Any]) -> pa.Array:
    texts = [None if is_blank(value) else cell_text(value) for value in values]
    return pa.array(texts, pa.string())


def distinct(column: pa.Array, missing: Sequence[str] = ()) -> tuple[list[Any], Ints]:
    """The different values, and each row's place among them.

    None stands for blanks and for the `missing` words, and is always the last value.
    """
    column = _decoded(column)
    is_exotic = isinstance(column.type, pa.BaseExtensionType) or pa.types.is_nested(column.type)
    if is_exotic or pa.types.is_null(column.type):
        column = text_of_values(column.to_pylist())
    if column.type == pa.float32():  # so that 0.1 is spelt 0.1
        column = column.cast(pa.string()).cast(pa.float64())
    encoded = column.dictionary_encode()
    values = [_unless_missing(value, missing) for value in encoded.dictionary.to_pylist()]
    places = encoded.indices.fill_null(len(values)).to_numpy()
    return [*values, None], places.astype(np.intp)


def _unless_missing(value: Any, missing: Sequence[str]) -> Any:
    if is_blank(value) or (missing and cell_text(value).strip() in missing):
        return None
    return value


def as_text(column: pa.Array) -> pa.Array:
    column = _decoded(column)
    if column.type == pa.string() or pa.types.is_integer(column.type):
        return column.cast(pa.string())
    values, places = distinct(column)
    return text_of_values(values).take(places)


def _decoded(column: pa.Array) -> pa.Array:
    """Without a dictionary, which may hold values that no row has, and with one type for text."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type in (pa.large_string(), pa.string_view()):
        return column.cast(pa.string())
    return column
