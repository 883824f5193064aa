"""NumPy's .npy files. Each row of the array is one vector, which a label may follow.

For a model of plain numbers, each of the array's columns is a column.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy

from ...compute.arrays import Array
from ...errors import InputError
from ...models.columns.vector import Vector
from ..cells.conversion import from_matrix
from ..names import unnamed
from ..table import Chunk, Hints, OpenFile, Piece, Table, Wanted

_HEADER_READERS = {(1, 0): npy.read_array_header_1_0, (2, 0): npy.read_array_header_2_0}
VECTOR = "vector"  # to expect this name alone is to say that the file has no labels
_LABEL = "label"

Places = dict[str, int | slice]  # where each named column lies in a row of the array


def open_npy(file: OpenFile, hints: Hints) -> Table:
    try:
        shape, is_by_column, dtype = _HEADER_READERS[npy.read_magic(file.stream)](file.stream)
    except (ValueError, KeyError):
        raise InputError("it is not a .npy file of one plain array.") from None
    if len(shape) != 2 or not shape[1] or dtype.kind not in "fiub":
        raise InputError(f"it holds {dtype} in the shape {shape}, and not rows of numbers.")
    rows, width = shape
    places = _places(width, hints)
    step = hints.options.piece_bytes // (width * dtype.itemsize) + 1

    def read(*shape: int) -> Array:
        size = math.prod(shape) * dtype.itemsize
        content = bytearray()
        while len(content) < size:  # in steps, since a damaged header may claim any size
            more = file.stream.read(min(size - len(content), hints.options.piece_bytes))
            if not more:
                raise InputError("it is cut short.")
            content += more
        return np.frombuffer(content, dtype).reshape(shape)

    def pieces() -> Iterator[Piece]:
        whole = read(width, rows).T if is_by_column else None
        for top in range(0, rows, step):
            end = min(top + step, rows)
            part = read(end - top, width) if whole is None else whole[top:end]
            yield Piece(partial(_chunk, part, list(places.values()), top), end / rows)

    return Table(
        source=file.name,
        names=list(places),
        pieces=lambda _: pieces(),
        notation=hints.notation(),
        has_header=unnamed(0) not in places,
        typed=True,
        unit="row",
    )


def _places(width: int, hints: Hints) -> Places:
    schema = hints.schema
    if schema is None and VECTOR in hints.names and _LABEL not in hints.names:
        return {VECTOR: slice(None)}
    if schema is None:
        return {VECTOR: slice(0, -1), _LABEL: -1}
    vector = next((column for column in schema.columns if isinstance(column, Vector)), None)
    if vector is None:
        return {unnamed(at): at for at in range(width)}
    if width == vector.cells + 1:
        return {vector.name: slice(0, -1), schema.target: -1}
    return {vector.name: slice(None)}


def _chunk(part: Array, places: list[int | slice], top: int, wanted: Wanted) -> Chunk:
    columns = {}
    for position in wanted:
        values = part[:, places[position]].astype(np.float64)
        columns[position] = from_matrix(values) if values.ndim == 2 else pa.array(values)
    return Chunk(columns=columns, lines=range(top + 1, top + len(part) + 1))
