"""Which rows are identical."""

from functools import lru_cache

import numpy as np

from ...compute.arrays import Array, Floats, Ints, Matrix, is_dense
from ...compute.threads import parallel_map

_TILE_CELLS = 1 << 15


def distinct_rows(rows: Matrix, labels: Ints | None = None) -> tuple[Ints, Ints]:
    """The first of each set of identical rows, and each row's set.

    Sets are ordered by label and then by content, so the order of the rows does not matter. Rows
    are told apart by a 64-bit hash: a million rows hold a false match with odds of 1 in 10^7.
    """
    keys = [_hashes(rows)] if labels is None else [_hashes(rows), labels]
    order = np.lexsort(keys)
    is_new = np.zeros(len(order), bool)
    is_new[0] = True
    for key in keys:
        ranked = key[order]
        is_new[1:] |= ranked[1:] != ranked[:-1]
    sets = np.empty(len(order), np.intp)
    sets[order] = is_new.cumsum() - 1
    return order[is_new], sets


def _hashes(rows: Matrix) -> Array:
    keys = _keys(rows.shape[1])
    if not is_dense(rows):
        sums = np.cumsum(np.append(np.uint64(0), _mix(rows.data, keys[rows.indices])))
        return np.asarray(np.diff(sums[rows.indptr]))
    step = _TILE_CELLS // rows.shape[1] + 1
    tops = range(0, len(rows), step)
    return np.concatenate(
        parallel_map(lambda top: _mix(rows[top : top + step], keys).sum(axis=1), tops)
    )


@lru_cache(maxsize=4)
def _keys(width: int) -> Array:
    return np.random.default_rng(0).integers(0, 2**64, width, dtype=np.uint64) | 1


def _mix(values: Floats, keys: Array) -> Array:
    """Scramble each value by its column's key. A zero gives zero, as if it were not stored."""
    bits = (values + 0.0).view(np.uint64)  # the sum turns -0 into 0
    bits ^= bits >> 32
    bits *= keys
    bits ^= bits >> 32
    return bits
