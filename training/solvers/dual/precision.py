"""Kernel matrices in the quickest precision that is safe: int16, float32 or float64.

In int16 the kernel is that of the rounded rows, which is still positive definite. Whatever the
precision, a fit whose margins may have drifted by the tolerance is measured, and finished in
float64 if they have.
"""

import math
import threading
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ....compute.arrays import Array, Ints, Matrix, dense
from ....models.svm.expansion import FLOAT32_ROUNDOFF, Expansion
from ....models.svm.kernel_blocks import FLOAT32_TERMS
from ....models.svm.kernels import LINEAR, Kernel, LinearKernel, RbfKernel
from ....models.svm.machines import Rbf
from ....models.svm.packing import Coordinates, as_rows, padded_order, suits_int16
from ....models.svm.quantised import STEP_WORD, quantise
from .gram import Gram
from .problems import Problems
from .state import State
from .table import with_table

_UNSCALED = RbfKernel(math.log(2) / 2)  # the kernel whose Coordinates leave lengths as they are
_TABLE_POSITIONS = 12_000  # a table of float32 exponents then takes 576 MB
# An exponent is a difference of half norms, so it loses the digits that they have before the point.
_FLOAT32_MEAN_HALF_NORM = 2000
_FLOAT64_LARGEST_HALF_NORM = 1e5
# Rounding a row to whole steps moves a kernel value by about this share of a step, at worst.
_ERROR_PER_STEP = 0.2
# int16 is tried if the drift would stay under this many tolerances with every multiplier at its
# bound. Real fits drift ten to a hundred times less than that.
_INT16_WORST_DRIFT = 16
_SAMPLE = 16  # support vectors of each sort on which drift is measured


class Prepared(NamedTuple):
    gram: Gram
    coordinates: Coordinates


class Grams:
    """The kernel matrices of one set of rows, each prepared once for all the threads.

    While `searching`, one matrix serves every gamma, and holds a table of its exponents if it may.
    """

    def __init__(
        self, features: Matrix, group_sizes: Ints, searching: bool, may_tabulate: bool = True
    ) -> None:
        self.features = features
        self.group_sizes = group_sizes
        self.searching = searching
        self.may_tabulate = may_tabulate
        self._prepared: dict[tuple[Kernel, type], Prepared] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another processor packs the rows for itself, for one task that would repay no table."""
        may_tabulate = False
        return Grams, (self.features, self.group_sizes, self.searching, may_tabulate)

    def quickest(self, kernel: Kernel, *, longest_beta: float, tolerance: float) -> Prepared:
        """`longest_beta` is the greatest length that the multipliers of one problem can have."""
        if not isinstance(kernel, RbfKernel):
            return self.in_float64(kernel)
        # A table of exponents is computed once, so there is little to gain.
        if not self.searching and suits_int16(self.features):
            prepared = self._get(kernel, np.int16)
            drift = _ERROR_PER_STEP * float(_steps(prepared.gram).mean()) * longest_beta
            if drift < _INT16_WORST_DRIFT * tolerance and _keeps_distances(prepared.gram):
                return prepared
        prepared = self._get(kernel, np.float32)
        if _keeps_distances(prepared.gram):
            return prepared
        return self.in_float64(kernel)

    def in_float64(self, kernel: Kernel) -> Prepared:
        return self._get(kernel, np.float64)

    def _get(self, kernel: Kernel, dtype: type) -> Prepared:
        if isinstance(kernel, LinearKernel) or not self.searching:
            return self._once(kernel, dtype)
        gram, coordinates = self._once(_UNSCALED, dtype)
        return Prepared(gram._replace(gamma_ratio=kernel.gamma / _UNSCALED.gamma), coordinates)

    def _once(self, kernel: Kernel, dtype: type) -> Prepared:
        with self._lock:
            if (kernel, dtype) not in self._prepared:
                self._prepared[kernel, dtype] = self._prepare(kernel, dtype)
            return self._prepared[kernel, dtype]

    @np.errstate(over="ignore")  # rows that overflow float32 are prepared again in float64
    def _prepare(self, kernel: Kernel, dtype: type) -> Prepared:
        width = self.features.shape[1]
        if isinstance(kernel, LinearKernel):
            coordinates = Coordinates.around(self.features, _UNSCALED.gamma, dtype)
            rows = coordinates.rows(self.features)
            rows.half_norms[:] = 0
        elif dtype == np.int16:
            coordinates = Coordinates.around(self.features, kernel.gamma, dtype)
            matrix = np.ascontiguousarray(dense(self.features))
            quantised = quantise(matrix, coordinates.centre, coordinates.scale)
            rows = as_rows(quantised.words, quantised.rounded_half_norms)
            width = quantised.words.shape[1]
        else:
            coordinates = Coordinates.around(self.features, kernel.gamma, dtype)
            rows = coordinates.rows(self.features)
            if dtype == np.float64 and rows.half_norms.max() > _FLOAT64_LARGEST_HALF_NORM:
                coordinates = replace(coordinates, needs_differences=True)
                rows = coordinates.rows(self.features)

        order, group_starts = padded_order(self.group_sizes)
        gram = Gram(
            rows=rows,
            width=width,
            points=coordinates.points(rows, order, width),
            order=order,
            is_padding=np.concatenate([[False], order[1:] == order[:-1]]),
            group_starts=group_starts,
            is_linear=kernel == LINEAR,
            gamma_ratio=1.0,
            has_table=False,
            table=coordinates.like.reshape(0, 0),
        )
        is_shared = self.searching and self.may_tabulate and not gram.is_linear
        if is_shared and len(order) <= _TABLE_POSITIONS:
            gram = with_table(gram)
        return Prepared(gram, coordinates)


def _keeps_distances(gram: Gram) -> bool:
    """Whether the rows lie near enough to their centre for exponents in float32."""
    mean_half_norm = float(gram.rows.half_norms.mean(dtype=np.float64))
    return mean_half_norm * gram.gamma_ratio < _FLOAT32_MEAN_HALF_NORM


def _steps(gram: Gram) -> Array:
    """Of each quantised row."""
    return gram.rows.values[gram.width + STEP_WORD :: gram.width]


def may_have_drifted(gram: Gram, problems: Problems, state: State, tolerance: float) -> bool:
    """Whether the rounding errors, adding up like a random walk, come near `tolerance`."""
    if gram.rows.values.dtype != np.float32:
        return False
    squared_norms = 2 * gram.gamma_ratio * gram.rows.half_norms.astype(np.float64)
    errors = FLOAT32_ROUNDOFF * math.sqrt(min(gram.width, FLOAT32_TERMS)) * (1 + squared_norms)
    if gram.points.is_quantised:
        errors = np.hypot(errors, _ERROR_PER_STEP * _steps(gram))
    noise = state.beta * errors[problems.rows]
    drift = math.sqrt(problems.sums(noise**2).max())
    return not drift < tolerance / 4


def measure_drift(machine: Rbf, support: Ints, problems: Problems, state: State) -> float:
    """How far the solver's margins are from float64 ones, on a sample of the support vectors."""
    expansion = Expansion(machine, np.float64)
    farthest = np.argsort(expansion.half_norms)[-_SAMPLE:]  # these lose the most digits
    evenly_spaced = np.arange(0, len(support), len(support) // _SAMPLE + 1)
    sample = np.union1d(farthest, evenly_spaced)
    margins, _ = expansion.evaluate(machine.vectors[sample])

    rows = support[sample]
    multipliers = np.flatnonzero(np.isin(problems.rows, rows))
    owners = problems.owners[multipliers]
    believed = problems.signs[multipliers] - state.residual[multipliers] + state.intercepts[owners]
    actual = margins[np.searchsorted(rows, problems.rows[multipliers]), owners]
    return float(np.abs(actual - believed).max())
