"""A request's tensors as the inputs of a call."""

from collections.abc import Sequence
from functools import cache

from ...compute.arrays import Array, Ints
from ...models.columns.rows import Rows
from ...models.columns.schema import Originals, Schema
from ..inference.loaded import LoadedModel
from .tensor_rows import as_rows, matrix_width, values_of
from .tensors import Tensor, read_arrays


class TensorInputs:
    """The tensors stay encoded until the engine has checked their shapes against its limits."""

    def __init__(
        self, tensors: Sequence[Tensor], *, binary: memoryview, size: int, max_rows: int
    ) -> None:
        self.size = size
        self._tensors = tensors
        self._binary = binary
        self._max_rows = max_rows

    def count_rows(self, schema: Schema) -> int:
        first = self._tensors[0]
        is_one_flat_row = (
            len(self._tensors) == 1
            and first.shape == [matrix_width(schema)]
            and first.name not in schema.layout
        )
        if is_one_flat_row:
            return 1
        return max(tensor.shape[0] for tensor in self._tensors)

    def read(self, loaded: LoadedModel) -> Rows:
        return as_rows(self._read_arrays(), loaded.model.schema)

    def originals(self, schema: Schema) -> Originals:
        arrays = cache(self._read_arrays)

        def values(column: str, rows: Ints) -> list[object]:
            return list(values_of(column, arrays(), schema)[rows])

        return values

    def _read_arrays(self) -> dict[str, Array]:
        return read_arrays(self._tensors, self._binary, self._max_rows)
