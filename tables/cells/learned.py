"""What can come of studying one column of a training table."""

from typing import NamedTuple

from ...compute.arrays import Array
from ...models.columns.schema import Column


class Learned(NamedTuple):
    column: Column
    values: Array  # as `Rows.from_columns` takes them


class LeftOut(NamedTuple):
    reason: str  # completes "the column is ..."


class BadCellError(ValueError):
    """One cell keeps its column from being learned."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(cause)
        self.row = row


def first_problem(problems: dict[int, ValueError], hint: str = "") -> BadCellError:
    row = min(problems)
    return BadCellError(row, f"{problems[row]}{hint}")
