"""Which rows are identical."""

from functools import lru_cache

import numpy as np

from ...compute.arrays import Array, Floats, Ints, Matrix, Sparse, is_dense
from ...compute.threads import parallel_map

_TILE_CELLS = 1 << 15  # a tile's temporary arrays stay in the cache


def distinct_rows(rows: Matrix, labels: Ints | None = None) -> tuple[Ints, Ints]:
    """The first of each set of identical rows, and each row's set.

    Sets are ordered by label and then by content, so the order of the rows does not matter. Rows
    are told apart by a 64-bit hash: a million rows hold a false match with odds of 1 in 10^7.
    """
    if is_dense(rows):
        keys = [_dense_hashes(rows)]
    else:
        keys = [_sparse_hashes(rows)]
    if labels is not None:
        keys.append(labels)
    order = np.lexsort(keys)
    starts_a_set = np.zeros(len(order), bool)
    starts_a_set[0] = True
    for key in keys:
        in_order = key[order]
        starts_a_set[1:] |= in_order[1:] != in_order[:-1]
    sets = np.empty(len(order), np.intp)
    sets[order] = starts_a_set.cumsum() - 1
    return order[starts_a_set], sets


def _dense_hashes(rows: Floats) -> Array:
    count, width = rows.shape
    multipliers = _multipliers(width)
    height = _TILE_CELLS // width + 1

    def of_tile(top: int) -> Array:
        hashes: Array = _scramble(rows[top : top + height], multipliers).sum(axis=1)
        return hashes

    return np.concatenate(parallel_map(of_tile, range(0, count, height)))


def _sparse_hashes(rows: Sparse) -> Array:
    multipliers = _multipliers(rows.shape[1])
    scrambled = _scramble(rows.data, multipliers[rows.indices])
    running_sums = np.cumsum(np.append(np.uint64(0), scrambled))
    return np.diff(running_sums[rows.indptr])


@lru_cache(maxsize=4)
def _multipliers(width: int) -> Array:
    """A random odd number for each column."""
    return np.random.default_rng(0).integers(0, 2**64, width, dtype=np.uint64) | 1


def _scramble(values: Floats, multipliers: Array) -> Array:
    """Mix each value's bits with its column's. A zero gives zero, as if it were not stored."""
    bits = (values + 0.0).view(np.uint64)  # the sum turns -0 into 0
    bits ^= bits >> 32
    bits *= multipliers
    bits ^= bits >> 32
    return bits
