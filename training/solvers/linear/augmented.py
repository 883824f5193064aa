"""What the two coordinate descent solvers share: rows that numba can walk, in a random order."""

from typing import NamedTuple

import numpy as np

from ....compute.arrays import Array, Floats, Ints, Sparse, squared_lengths
from ....compute.compiler import compiled

# Of Knuth's 64-bit linear congruential generator.
_MULTIPLIER = np.uint64(6364136223846793005)
_INCREMENT = np.uint64(1442695040888963407)


class AugmentedRows(NamedTuple):
    """Rows [x, 1] in CSR form. The 1, whose weight is the intercept, is not stored."""

    starts: Ints
    features: Array  # unsigned, which spares numba its test for negative indices
    values: Floats
    squared_norms: Floats  # |[x, 1]|²


def augment(rows: Sparse) -> AugmentedRows:
    return AugmentedRows(
        starts=rows.indptr.astype(np.intp),
        features=rows.indices.astype(np.int32, copy=False).view(np.uint32),
        values=rows.data.astype(np.float64, copy=False),
        squared_norms=squared_lengths(rows).astype(np.float64) + 1,
    )


@compiled
def shuffle(order: Ints, seed: int) -> None:
    """By Fisher and Yates's method, with a generator whose state no thread shares."""
    state = np.uint64(seed)
    for at in range(1, len(order)):
        state = state * _MULTIPLIER + _INCREMENT
        random_bits = state >> np.uint64(32)
        other = (random_bits * np.uint64(at + 1)) >> np.uint64(32)  # from 0 to `at`
        order[at], order[other] = order[other], order[at]
