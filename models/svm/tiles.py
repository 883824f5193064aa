"""How much work a row is, and so how many rows to score at once."""

from ...compute.arrays import WIDE, is_dense
from ..columns.encoding import Encoding
from .machines import Linear, Machine, Rbf

THREADS_FROM_WORK = 1 << 24  # multiplications; about a third of a millisecond
SMALL_JOB_WORK = 1 << 29  # numpy takes about a fifth of a second, and loading numba twice that

_KERNEL_TILE_CELLS = 1 << 16  # a tile's arrays stay in the cache
_KERNEL_TILE_WORK = 1 << 27  # and a tile takes a few milliseconds, so that threads end together
_LINEAR_TILE_CELLS = 1 << 19  # smaller tiles of so quick a model would not repay threads
_TILE_MULTIPLE = 64
_MOST_TILE_OUTPUTS = 1 << 21  # 16 MB, which very many pairs of classes would pass
ROW_GROUP = 4  # the kernel's inner loop takes this many rows at once

_USUAL_NONZEROS = 32  # of a sparse row
# What these steps are worth in multiplications.
_LOOK_UP_WORK = 24  # fetching the weights of one nonzero
_EXPONENTIAL_WORK = 16
_INTERVAL_WORK = 200  # placing a number among its knots
_TEXT_WORK = 100_000  # finding the terms of a sentence
_USUAL_TERMS = 200  # of a sentence


def row_work(encoding: Encoding, machine: Machine) -> int:
    """Roughly how many multiplications one row takes."""
    work = _INTERVAL_WORK * len(encoding.knots) + _TEXT_WORK * len(encoding.term_blocks)
    if isinstance(machine, Linear):
        work += _row_values(encoding) * len(machine.intercepts)
        if encoding.schema.sparse_width:
            work += _USUAL_NONZEROS * _LOOK_UP_WORK
        return work
    if encoding.knots and encoding.projection is not None:
        work += 2 * _row_values(encoding) * encoding.features
    return work + kernel_work(encoding, machine)


def kernel_work(encoding: Encoding, machine: Machine) -> int:
    """The part of `row_work` that goes to the vectors."""
    if isinstance(machine, Linear):
        return 0
    vector_work = _kernel_terms(encoding, machine) + _EXPONENTIAL_WORK + len(machine.coefficients)
    return int(machine.vectors.shape[0]) * vector_work


def tile_rows(encoding: Encoding, machine: Machine) -> int:
    outputs = len(machine.intercepts)
    if isinstance(machine, Rbf):
        cells = max(encoding.schema.cells, _kernel_terms(encoding, machine), outputs)
        rows = min(_KERNEL_TILE_CELLS // cells, _KERNEL_TILE_WORK // row_work(encoding, machine))
    elif encoding.schema.is_matrix:
        rows = _LINEAR_TILE_CELLS // max(encoding.schema.cells, outputs)
    else:
        # A look-up copies a row of weights for each cell.
        rows = _LINEAR_TILE_CELLS // (encoding.schema.cells * outputs)
    rows = max(1, rows // _TILE_MULTIPLE) * _TILE_MULTIPLE
    return min(rows, max(ROW_GROUP, _MOST_TILE_OUTPUTS // outputs))


def _row_values(encoding: Encoding) -> int:
    if encoding.schema.sparse_width:
        return encoding.schema.cells + _USUAL_NONZEROS
    return encoding.schema.cells + _USUAL_TERMS * len(encoding.term_blocks)


def _kernel_terms(encoding: Encoding, machine: Rbf) -> int:
    """The terms in the product of a row and a vector."""
    if is_dense(machine.vectors) or encoding.features <= WIDE:
        return encoding.features
    return _row_values(encoding)
