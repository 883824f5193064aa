"""Vector columns: lists of numbers, Spark's vectors, or either written out as "[0.1, 0.2]"."""

import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...compute.arrays import Floats, Ints, squared_lengths
from ...models.columns.vector import Vector
from .conversion import as_text, is_numeric
from .learned import BadCellError, Learned, LeftOut, first_problem
from .notation import PLAIN, Notation, is_missing
from .numbers import Converted

MAX_SIZE = 1 << 15  # every number is stored, so a longer vector belongs in a sparse matrix

_SPARK_FIELDS = {"type", "size", "indices", "values"}
_WRITTEN_OUT = re.compile(rf"\s*[\[{{]\s*{PLAIN}([,\s]+{PLAIN})+")
_BRACKETS_AND_COMMAS = str.maketrans("[]{},", " " * 5)
_SAMPLED_CELLS = 20
_SHARE_OF_ONE_SIZE = 0.9  # below this, a column holds lists of any length, and no vectors

_BLANK = -1  # these two stand in place of a size
_NOT_NUMBERS = -2


class _Lists(NamedTuple):
    sizes: Ints  # (rows,)
    numbers: Floats  # those given, row after row
    rows: Ints | None = None  # for Spark's vectors, which may leave zeros out, each number's row
    places: Ints | None = None  # and its place in the vector


def looks_like_vectors(cells: pa.Array) -> bool:
    cells = _storage(cells)
    if _is_spark(cells) or _is_list_of_numbers(cells):
        return True
    if cells.type not in (pa.string(), pa.large_string(), pa.string_view()):
        return False
    sample = cells[:: len(cells) // _SAMPLED_CELLS + 1].to_pylist()
    texts = [text for text in sample if text and not is_missing(text)]
    return sum(1 for text in texts if _WRITTEN_OUT.match(text)) > len(texts) / 2


def vectors(column: Vector, cells: pa.Array, notation: Notation) -> Converted:
    return _as_matrix(_lists(cells, notation), column)


def learn_vector(name: str, cells: pa.Array, notation: Notation) -> Learned | LeftOut:
    return _learn(name, _lists(cells, notation))


def guess_vector(name: str, cells: pa.Array, notation: Notation) -> Learned | LeftOut:
    lists = _lists(cells, notation)
    present = lists.sizes[lists.sizes != _BLANK]
    size = _commonest_size(lists)
    if np.count_nonzero(present == _NOT_NUMBERS) > len(present) / 2:
        return LeftOut("a list that is not all numbers, such as one cut short with '...'")
    if np.count_nonzero(present == size) < _SHARE_OF_ONE_SIZE * len(present):
        return LeftOut("a list whose length varies")
    if size > MAX_SIZE:
        return LeftOut(f"a vector of over {MAX_SIZE:,} numbers")
    return _learn(name, lists)


def _learn(name: str, lists: _Lists) -> Learned | LeftOut:
    size = _commonest_size(lists)
    if size > MAX_SIZE:
        row = int(np.argmax(lists.sizes == size))
        raise BadCellError(row, f"a vector can have at most {MAX_SIZE:,} numbers")
    values, problems = _as_matrix(lists, Vector(name=name, fill=(0.0,) * size, low=0, high=0))
    if problems:
        raise first_problem(problems)
    if not size:
        return LeftOut("empty")
    is_blank = np.isnan(values[:, 0])
    present = values[~is_blank] if is_blank.any() else values
    if not np.ptp(present, axis=0).any():
        return LeftOut("constant")
    with np.errstate(over="ignore"):
        lengths = np.sqrt(squared_lengths(present))
    if not np.isfinite(lengths).all():
        row = int(np.flatnonzero(~is_blank)[lengths.argmax()])
        raise BadCellError(row, "its numbers are too large to train on")
    column = Vector(
        name=name,
        fill=tuple(present.mean(axis=0).tolist()),
        low=float(lengths.min()),
        high=float(lengths.max()),
        blanks=bool(is_blank.any()),
    )
    return Learned(column, values)


def _commonest_size(lists: _Lists) -> int:
    sizes, counts = np.unique(lists.sizes[lists.sizes > 0], return_counts=True)
    if not len(sizes):
        return 0
    return int(sizes[counts.argmax()])


def _as_matrix(lists: _Lists, column: Vector) -> Converted:
    """(rows, size), all NaN in a row that is blank or bad."""
    sizes = lists.sizes
    fits = sizes == column.cells
    values = np.zeros((len(sizes), column.cells))
    if lists.rows is None or lists.places is None:
        own_numbers = lists.numbers
        if not fits.all():
            own_numbers = own_numbers[fits.repeat(sizes.clip(min=0))]
        values[fits] = own_numbers.reshape(np.count_nonzero(fits), column.cells)
    else:
        is_inside = fits[lists.rows] & (lists.places >= 0) & (lists.places < column.cells)
        values[lists.rows[is_inside], lists.places[is_inside]] = lists.numbers[is_inside]
        values[lists.rows[~is_inside]] = np.nan

    is_good = fits & np.isfinite(values).all(axis=1)
    values[~is_good] = np.nan
    problems = {}
    for row in np.flatnonzero(~is_good & (sizes != _BLANK)).tolist():
        if fits[row] or sizes[row] == _NOT_NUMBERS:
            problems[row] = ValueError("it is not a list of finite numbers")
        else:
            problems[row] = ValueError(column.wrong_size(int(sizes[row])))
    return Converted(values, problems)


def _lists(cells: pa.Array, notation: Notation) -> _Lists:
    cells = _storage(cells)
    if _is_spark(cells):
        return _spark_lists(cells)
    if _is_list_of_numbers(cells):
        return _Lists(_sizes(cells), _flat(cells))
    return _written_lists(as_text(cells).to_pylist(), notation)


def _spark_lists(cells: pa.Array) -> _Lists:
    """A dense vector has values alone. A sparse one also has a size, and the values' indices."""
    fields = dict(zip(cells.type.names, cells.flatten(), strict=True))
    indices = fields["indices"]
    values = fields["values"]
    counts = _sizes(values).clip(min=0)
    is_sparse = indices.is_valid().to_numpy(zero_copy_only=False)
    if not np.array_equal(_sizes(indices)[is_sparse], counts[is_sparse]):
        return _Lists(np.full(len(cells), _NOT_NUMBERS), np.empty(0))
    sizes = np.where(is_sparse, fields["size"].cast(pa.int64()).fill_null(0), _sizes(values))
    rows = np.arange(len(cells)).repeat(counts)
    places = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    places[is_sparse[rows]] = np.nan_to_num(_flat(indices), nan=-1)
    return _Lists(sizes, _flat(values), rows, places)


def _written_lists(texts: list[str | None], notation: Notation) -> _Lists:
    sizes = np.full(len(texts), _BLANK)
    found = [np.empty(0)]
    for row, text in enumerate(texts):
        if text is None or is_missing(text) or text.strip() in notation.missing:
            continue
        try:
            found.append(np.array(text.translate(_BRACKETS_AND_COMMAS).split(), np.float64))
            sizes[row] = len(found[-1])
        except ValueError:
            sizes[row] = _NOT_NUMBERS
    return _Lists(sizes, np.concatenate(found))


def _sizes(lists: pa.Array) -> Ints:
    if pa.types.is_null(lists.type):
        return np.full(len(lists), _BLANK)
    sizes: Ints = pc.list_value_length(lists).cast(pa.int64()).fill_null(_BLANK).to_numpy()
    return sizes


def _flat(lists: pa.Array) -> Floats:
    if pa.types.is_null(lists.type):
        return np.empty(0)
    flat = pc.list_flatten(lists).cast(pa.float64(), safe=False)
    numbers: Floats = flat.to_numpy(zero_copy_only=False)
    return numbers


def _storage(cells: pa.Array) -> Any:
    """Arrow's tensor type wraps a list."""
    return getattr(cells, "storage", cells)


def _is_spark(cells: pa.Array) -> bool:
    return bool(pa.types.is_struct(cells.type)) and set(cells.type.names) == _SPARK_FIELDS


def _is_list_of_numbers(cells: pa.Array) -> bool:
    is_list = pa.types.is_nested(cells.type) and hasattr(cells.type, "value_type")
    return bool(is_list) and is_numeric(cells.values)
