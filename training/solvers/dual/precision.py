"""Kernel matrices in float32 where that is safe, and in float64 where it is not."""

import math
import threading
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ....compute.arrays import Ints, Matrix
from ....models.svm.expansion import FLOAT32_ROUNDOFF, Expansion
from ....models.svm.kernel_blocks import FLOAT32_TERMS
from ....models.svm.kernels import LINEAR, Kernel, LinearKernel, RbfKernel
from ....models.svm.machines import Rbf
from ....models.svm.packing import Coordinates, padded_order
from .gram import Gram
from .problems import Problems
from .state import State
from .table import with_table

_UNSCALED = RbfKernel(math.log(2) / 2)  # the kernel whose Coordinates leave lengths as they are
_TABLE_POSITIONS = 12_000  # a table of float32 exponents then takes 576 MB
# An exponent is a difference of half norms, so it loses the digits that they have before the point.
_FLOAT32_MEAN_HALF_NORM = 2000
_FLOAT64_LARGEST_HALF_NORM = 1e5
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

    def quickest(self, kernel: Kernel) -> Prepared:
        """In float32, unless rows lie so far out that it would lose their distances."""
        if isinstance(kernel, RbfKernel):
            with np.errstate(over="ignore"):
                prepared = self._get(kernel, np.float32)
                half_norms = prepared.gram.rows.half_norms
                mean_half_norm = float(half_norms.sum()) / len(half_norms)
            if mean_half_norm * prepared.gram.gamma_ratio < _FLOAT32_MEAN_HALF_NORM:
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

    def _prepare(self, kernel: Kernel, dtype: type) -> Prepared:
        if isinstance(kernel, LinearKernel):
            coordinates = Coordinates.around(self.features, _UNSCALED.gamma, dtype)
            rows = coordinates.rows(self.features)
            rows.half_norms[:] = 0
        else:
            coordinates = Coordinates.around(self.features, kernel.gamma, dtype)
            rows = coordinates.rows(self.features)
            if dtype == np.float64 and rows.half_norms.max() > _FLOAT64_LARGEST_HALF_NORM:
                coordinates = replace(coordinates, needs_differences=True)
                rows = coordinates.rows(self.features)

        width = self.features.shape[1]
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


def may_have_drifted(gram: Gram, problems: Problems, state: State, tolerance: float) -> bool:
    """Whether float32's rounding errors, adding up like a random walk, come near `tolerance`."""
    if gram.rows.values.dtype != np.float32:
        return False
    squared_norms = 2 * gram.gamma_ratio * gram.rows.half_norms[problems.rows]
    noise = state.beta * (1 + squared_norms)
    terms = min(gram.width, FLOAT32_TERMS)
    drift = FLOAT32_ROUNDOFF * math.sqrt(problems.sums(noise**2).max() * terms)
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
