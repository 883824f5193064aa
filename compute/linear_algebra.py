"""What numpy's linear algebra lacks."""

import numpy as np

from .arrays import Array

_DIRECT_SIZE = 32


def inverse_cholesky(matrix: Array) -> Array:
    """The lower triangular R with R @ matrix @ R.T = I, so that R.T @ R is the inverse.

    It works by halves, which puts nearly all the work in matrix products. Those are quicker than
    LAPACK's triangular routines at a few hundred rows, and let other threads run.
    """
    size = len(matrix)
    if size <= _DIRECT_SIZE:
        return np.linalg.inv(np.linalg.cholesky(matrix))
    half = size // 2
    upper = inverse_cholesky(matrix[:half, :half])
    coupling = matrix[half:, :half] @ upper.T
    lower = inverse_cholesky(matrix[half:, half:] - coupling @ coupling.T)

    root = np.zeros_like(matrix)
    root[:half, :half] = upper
    root[half:, half:] = lower
    root[half:, :half] = -lower @ (coupling @ upper)
    return root
