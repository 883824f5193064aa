"""An RBF machine's margins as their formula reads, in numpy alone.

For a small job this is done before compiled code could even be loaded. `expansion` gives the same
margins several times sooner, to within rounding.
"""

import math

import numpy as np

from ...compute.arrays import WIDE, Floats, Matrix, dense, is_dense, squared_lengths
from .machines import Rbf

PROMISED_ERROR = 1e-6  # how near a float64 margin is to the true one

_LOWEST_EXPONENT = -960.0  # as in `simd.exp2`
_FLOAT64_ROUNDOFF = 2.0**-53
_TYPICAL_ROUNDINGS = 100  # not the worst case: differences are slower, and for badly scaled data


def needs_differences(machine: Rbf, largest_half_norm: float) -> bool:
    """Whether |x|² - 2 x·y + |y|² would cancel too many digits, in the scale of `packing`."""
    heaviest = float(np.abs(machine.coefficients).max())
    error = _TYPICAL_ROUNDINGS * _FLOAT64_ROUNDOFF * largest_half_norm * heaviest
    return error > PROMISED_ERROR / 100


class Formula:
    """f(x) = sum_i c_i 2^(x·y_i - |x|²/2 - |y_i|²/2) + b, in centred and scaled coordinates."""

    def __init__(self, machine: Rbf) -> None:
        self._machine = machine
        self._scale = math.sqrt(2 * machine.kernel.gamma / math.log(2))
        self._centre = None  # wide sparse vectors keep their zeros
        if is_dense(machine.vectors) or machine.vectors.shape[1] <= WIDE:
            self._centre = machine.vectors.mean(axis=0)
        self._vectors = self._scaled(machine.vectors)
        self._half_norms = squared_lengths(self._vectors) / 2
        self._needs_differences = needs_differences(machine, float(self._half_norms.max()))

    def margins(self, features: Matrix) -> Floats:
        """(rows, outputs). A row whose length overflows gets NaN."""
        machine = self._machine
        rows = self._scaled(features)
        half_norms = squared_lengths(rows)[:, None] / 2
        if self._needs_differences and self._centre is not None:
            exponents = -_squared_distances(dense(rows), dense(self._vectors)) / 2
        else:
            exponents = dense(rows @ self._vectors.T)
            exponents -= half_norms
            exponents -= self._half_norms
        # Rounding can take an exponent past 0, and subnormal results would be slow.
        exponents.clip(_LOWEST_EXPONENT, 0, out=exponents)
        kernel = np.exp2(exponents)
        kernel[exponents == _LOWEST_EXPONENT] = 0

        margins: Floats = machine.intercepts + 0 * half_norms
        first = 0
        for size, outputs in zip(machine.groups, machine.targets, strict=True):
            own = slice(first, first + size)
            margins[:, outputs] += kernel[:, own] @ machine.coefficients[:, own].T
            first += size
        return margins

    def _scaled(self, matrix: Matrix) -> Matrix:
        if self._centre is None:
            return matrix * self._scale
        scaled: Floats = (dense(matrix) - self._centre) * self._scale
        return scaled


def _squared_distances(rows: Floats, vectors: Floats) -> Floats:
    distances = np.zeros((len(rows), len(vectors)))
    for of_rows, of_vectors in zip(rows.T, vectors.T, strict=True):
        distances += (of_rows[:, None] - of_vectors) ** 2
    return distances
