"""From a training table's columns to a schema and its rows."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from ..compute.arrays import Sparse
from ..compute.threads import one_core, parallel_map
from ..errors import InputError
from ..models.columns.rows import Rows
from ..models.columns.schema import Schema
from .cells.guessing import LEARNERS, guess_column
from .cells.identifiers import ROW_COUNTER
from .cells.learned import BadCellError, Learned, LeftOut
from .cells.notation import Mark
from .collect import WholeTable
from .names import find_columns
from .table import ReadOptions

_THREADS_FROM_ROWS = 5000  # on shorter columns, threads would mostly wait for the GIL
# A model stores some numbers for every index up to the highest, whether or not a row uses it.
_ALWAYS_ALLOWED_WIDTH = 1 << 20  # the default of scikit-learn's hashing
_MOST_WIDTH_FOR_A_VALUE = 100

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Inputs:
    schema: Schema
    rows: Rows
    left_out: dict[int, str]  # the reason, by position


def learn_dense(
    whole: WholeTable,
    options: ReadOptions,
    *,
    target: int,
    kinds: dict[int, str],
    left_out: dict[int, str],
) -> Inputs:
    """`kinds` and `left_out` are what the user has said of some columns, by position."""
    table = whole.table
    positions = [at for at in range(len(table.names)) if at != target and at not in left_out]
    with one_core() if len(whole.line_of_row) < _THREADS_FROM_ROWS else nullcontext():
        outcomes = parallel_map(lambda at: _learn_column(whole, at, kinds.get(at)), positions)

    learned = []
    left_out = dict(left_out)
    has_inputs = any(isinstance(outcome, Learned) for outcome in outcomes)
    for position, outcome in zip(positions, outcomes, strict=True):
        if not has_inputs and outcome == LeftOut(ROW_COUNTER):
            log.info("Using %r, the only input, though it counts the rows.", table.names[position])
            outcome = _learn_column(whole, position, "number")
        if isinstance(outcome, LeftOut):
            left_out[position] = outcome.reason
        else:
            learned.append(outcome)
    if not learned:
        reasons = "".join(f"; {table.names[at]!r} is {why}" for at, why in left_out.items())
        raise InputError(
            f"{table.source} has no column to learn from{reasons[:300]}. "
            "To use one all the same, name it with --number, --category or --text."
        )
    schema = Schema(
        columns=tuple(each.column for each in learned),
        target=table.names[target],
        layout=told_apart(table.names),
        decimal=options.decimal or _telling_mark(whole),
        missing=table.notation.missing,
    )
    find_columns(schema.names, table.names, table.source)  # refuses a used name that is repeated
    rows = Rows.from_columns([each.values for each in learned])
    rows.cells = np.ascontiguousarray(rows.cells)
    return Inputs(schema=schema, rows=rows, left_out=left_out)


def _learn_column(whole: WholeTable, position: int, kind: str | None) -> Learned | LeftOut:
    table = whole.table
    name = table.names[position]
    cells = whole.columns[position]
    try:
        if kind is not None:
            return LEARNERS[kind](name, cells, table.notation)
        return guess_column(name, cells, table.notation, in_array=table.is_array)
    except BadCellError as error:
        raise whole.cell_error(error.row, position, str(error)) from None


def _telling_mark(whole: WholeTable) -> Mark | None:
    """The file's decimal mark, if it shows what a comma in a later file's numbers will mean."""
    notation = whole.table.notation
    if notation.is_settled and notation.has_commas:
        return notation.decimal
    return None


def told_apart(names: Sequence[str]) -> tuple[str, ...]:
    """The names, with the second note as note (2)."""
    uses = Counter[str]()
    different = []
    for name in names:
        uses[name] += 1
        different.append(name if uses[name] == 1 else f"{name} ({uses[name]})")
    return tuple(different)


def learn_sparse(whole: WholeTable, features: Sparse, *, target: int) -> Inputs:
    table = whole.table
    if not features.nnz or not np.isfinite(features.data).all():
        raise InputError("Sparse rows must hold some features, and only finite ones.")
    counts_from_one = not table.typed and features.indices.min() > 0
    first_index = 1 if counts_from_one else 0
    width = features.shape[1] - first_index
    if width > max(_ALWAYS_ALLOWED_WIDTH, _MOST_WIDTH_FOR_A_VALUE * features.nnz):
        raise InputError(
            f"{table.source} numbers {width:,} features but holds only {features.nnz:,} values, "
            "and a model grows with the features: number those in use from 1."
        )
    features = features[:, first_index:]
    features.sum_duplicates()
    schema = Schema(
        target=table.names[target],
        layout=tuple(table.names),
        sparse_width=width,
        first_index=first_index,
        missing=table.notation.missing,
    )
    return Inputs(schema=schema, rows=Rows.from_sparse(features), left_out={})
