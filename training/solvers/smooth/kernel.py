"""The RBF kernel in float32, through BLAS: exact enough to learn from, with nothing to compile."""

import numpy as np

from ....compute.arrays import Array, squared_lengths

_LOWEST_EXPONENT = -30  # lower ones would lead to subnormal numbers, which are slow


def unit_kernel(rows: Array, points: Array, out: Array | None = None) -> Array:
    """exp(-|row - point|² / 2): (rows, points). Both should be centred, or digits are lost."""
    # Two more features let one product give x·y - |x|²/2 - |y|²/2.
    left = np.column_stack([rows, squared_lengths(rows), np.ones_like(rows[:, 0])])
    right = np.column_stack(
        [points, np.full_like(points[:, 0], -0.5), -squared_lengths(points) / 2]
    )
    exponents: Array = np.matmul(left, right.T, out=out)
    exponents.clip(_LOWEST_EXPONENT, 0, out=exponents)
    np.exp(exponents, out=exponents)
    return exponents
