"""What can come of studying one column of a training table."""

from typing import NamedTuple

from ...compute.arrays import Floats
from ...models.columns.schema import Column


class Learned(NamedTuple):
    column: Column
    values: Floats  # (rows,)


class LeftOut(NamedTuple):
    reason: str  # completes "the column is ..."


class BadCellError(ValueError):
    """One cell keeps its column from being learned."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(cause)
        self.row = row
