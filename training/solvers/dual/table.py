"""Every entry among a set of rows, computed on all the cores."""

import math
from collections.abc import Callable

import numpy as np

from ....compute.arrays import Array, Ints
from ....compute.simd import aligned
from ....compute.threads import checkpoint, parallel_map
from ....models.svm.kernel_blocks import BLOCK_POINTS
from .cache import Cache, full_cache
from .gram import Gram, fill

_MIRROR_FROM_WIDTH = 128  # narrower rows are quicker to multiply than to mirror
_MIRRORED_COLUMNS = 128  # a strip this narrow is transposed within the cache
_ROWS_PER_CALL = 1024  # the first touch of many more rows' memory can take a second


def with_table(gram: Gram) -> Gram:
    """`gram` with all of its exponents, for many solves to share."""
    count = len(gram.order)
    table = allocate(count * count, gram).reshape(count, count)
    fill_all(gram, np.arange(count), table, holds_exponents=True)
    return gram._replace(has_table=True, table=table)


def fill_all(gram: Gram, positions: Ints, table: Array, *, holds_exponents: bool) -> Cache:
    """Set `table` to the entries among `positions`, and return it as their cache."""
    count = len(positions)
    members = np.arange(count)
    cache = full_cache(table, members, holds_exponents)

    def fill_columns(first: int, last: int, first_row: int = 0) -> None:
        for top in range(first_row, count, _ROWS_PER_CALL):
            checkpoint()
            fill(gram, positions, cache, members[top : top + _ROWS_PER_CALL], first, last)

    def fill_below_and_mirror(first: int, last: int) -> None:
        fill_columns(first, last, first_row=first)
        table[first:last, last:] = table[last:, first:last].T

    if is_worth_mirroring(gram):
        for_each_range(fill_below_and_mirror, count, size=_MIRRORED_COLUMNS)
    else:
        for_each_range(fill_columns, count, size=BLOCK_POINTS)
    return cache


def is_worth_mirroring(gram: Gram) -> bool:
    """Only rows that list every entry give the same bits in either order."""
    lists_every_entry = len(gram.rows.values) == len(gram.rows.half_norms) * gram.width
    return lists_every_entry and gram.width >= _MIRROR_FROM_WIDTH


def allocate(size: int, gram: Gram) -> Array:
    """Through numpy, which asks for huge pages, as numba's allocator does not."""
    memory: Array = aligned.py_func(size, gram.rows.values)  # type: ignore[attr-defined]
    return memory


def for_each_range(work: Callable[[int, int], None], count: int, *, size: int) -> None:
    """`work(first, last)` on all the cores, for ranges of `size` that cover range(count)."""
    parallel_map(lambda first: work(first, min(first + size, count)), range(0, count, size))


def share_columns(work: Callable[[int, int], None], columns: int, *, parts: int) -> None:
    """As `for_each_range`, in up to `parts` ranges of whole blocks."""
    blocks_per_part = math.ceil(columns / (parts * BLOCK_POINTS))
    for_each_range(work, columns, size=blocks_per_part * BLOCK_POINTS)
