"""Exact SVMs with the hinge loss: features and labels, through the dual solver, to a machine."""

import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ....compute.arrays import Floats, Ints, Matrix
from ....compute.threads import checkpoint
from ....errors import NotConvergedError
from ....models.svm.expansion import Expansion
from ....models.svm.kernel_blocks import RUN
from ....models.svm.kernels import Kernel, RbfKernel
from ....models.svm.machines import Linear, Rbf
from ....models.svm.multiclass import Rule
from ....models.svm.packing import Coordinates
from ..duplicates import distinct_rows
from ..learner import Fit, margin_width, not_converged
from .decomposition import Batch, Limits, recompute_residuals, solve, tabulate
from .gram import Gram
from .problems import Problems
from .working_set import Problem

TOLERANCE = 1e-3
CACHE_BYTES = 1 << 30

_SEARCH_TOLERANCE = 0.02  # enough to rank settings
_TABLE_POSITIONS = 12_000  # a table of float32 exponents then takes 576 MB
_UNIT_STRETCH = math.log(2) / 2  # the gamma at which a Coordinates leaves lengths as they are
_NARROWEST_MARGIN = 1e-4  # as a share of the data's radius


@dataclass(frozen=True)
class DualFit(Fit):
    support: Ints  # of the merged rows
    coefficients: Floats
    steps: Ints


class Dual:
    """A `Learner` for the RBF kernel, or for the linear one when gamma is None.

    Identical rows of one class are merged and their weights added, which is the same problem.
    """

    on_threads = True

    def __init__(
        self,
        features: Matrix,
        labels: Ints,
        rule: Rule,
        *,
        searching: bool = False,
        tolerance: float = TOLERANCE,
        cache_bytes: int = CACHE_BYTES,
    ) -> None:
        self.rule, self.searching, self.cache_bytes = rule, searching, cache_bytes
        self.firsts, self.merged = distinct_rows(features, labels)
        self.features, self.problems = features[self.firsts], Problems(labels[self.firsts], rule)
        self.limits = Limits(float(tolerance), 30_000_000 + 1000 * self.problems.largest)
        if searching:
            self.limits = Limits(_SEARCH_TOLERANCE, 20_000 + 100 * self.problems.largest)
        self._grams: dict[Any, tuple[Gram, Coordinates, float]] = {}
        self._lock = threading.Lock()
        self._shares_table = searching and len(self.problems.order) <= _TABLE_POSITIONS

    def __getstate__(self) -> dict[str, Any]:
        """A copy on another machine runs one task, which would not repay a table."""
        return {**vars(self), "_grams": {}, "_lock": None, "_shares_table": False}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def path(self, weights: Floats, kernel: Kernel, costs: Sequence[float]) -> Iterator[DualFit]:
        gamma = kernel.gamma if isinstance(kernel, RbfKernel) else None
        problems, count = self.problems, len(self.problems)
        bounds = problems.signed(np.bincount(self.merged, weights))
        beta, residual = np.zeros(len(bounds)), problems.signs.copy()
        gram, space = self._gram(gamma, precise=gamma is None or math.inf in costs)
        for cost, before in zip(costs, [None, *costs], strict=False):
            limit = np.multiply(bounds, cost, out=np.zeros(len(bounds)), where=bounds != 0)
            if before is not None:
                self._warm_start(beta, residual, bounds * before, limit, cost / before)
            lower, upper = np.minimum(limit, 0), np.maximum(limit, 0)
            whole = Problem(problems.members, lower, upper, beta, residual)
            steps = np.zeros(count, np.intp)
            batch = Batch(problems.starts, whole, np.zeros(count), steps, np.zeros(count))
            fit = self._solve(gram, space, batch, gamma, cost)
            is_rough = gram.rows.values.dtype == np.float32
            if is_rough and not self.searching and self._drifted(fit, gram, batch):
                gram, space = self._gram(gamma, precise=True)
                recompute_residuals(gram, batch, problems.signs)
                fit = self._solve(gram, space, batch, gamma, cost)
            yield fit

    def _gram(self, gamma: float | None, precise: bool) -> tuple[Gram, Coordinates]:
        """float32 unless `precise`, or unless rows lie so far out that it would lose distances."""
        with self._lock:
            key = (gamma is None, precise)
            if key not in self._grams:
                self._grams[key] = self._build_gram(gamma, precise)
        gram, space, built_for = self._grams[key]
        if gamma is None:
            return gram, space
        mean_half = gram.rows.halves.sum() / len(gram.rows.halves)
        if not precise and not mean_half * gamma / built_for < 2000:
            return self._gram(gamma, precise=True)
        return gram._replace(factor=gamma / built_for), space

    def _build_gram(self, gamma: float | None, precise: bool) -> tuple[Gram, Coordinates, float]:
        # A search builds once for all gammas, at a stretch that does not depend on their order.
        built_for = _UNIT_STRETCH if gamma is None or self.searching else gamma
        space = Coordinates.around(self.features, built_for, np.float64 if precise else np.float32)
        rows, width = space.rows(self.features), self.features.shape[1]
        if gamma is None:
            rows.halves[:] = 0
        elif precise and rows.halves.max() > 1e5:
            space = replace(space, subtract=True)
            rows = space.rows(self.features)
        points = space.points(rows, self.problems.order, width)
        gram = Gram(rows, points, self.problems.order, width, 0.0, space.like.reshape(0, 0))
        if self._shares_table and gamma is not None:
            gram = tabulate(gram)
        return gram, space, built_for

    def _warm_start(
        self, beta: Floats, residual: Floats, old: Floats, new: Floats, ratio: float
    ) -> None:
        """Where most multipliers sit on their bound, they follow it up (DeCoste and Wagstaff)."""
        is_bound = (beta == old) & (beta != 0)
        votes = self.problems.sums(2.0 * is_bound - (beta != 0))
        follows = (votes > 0)[self.problems.owners]
        scale = np.where(follows, ratio, 1.0)
        beta[:] = np.where(follows & is_bound, new, beta * scale)
        residual[:] = self.problems.signs - scale * (self.problems.signs - residual)

    def _solve(
        self, gram: Gram, space: Coordinates, batch: Batch, gamma: float | None, cost: float
    ) -> DualFit:
        beta, residual = batch.whole.beta, batch.whole.residual
        radius = 1.0 if gamma else float(np.abs(gram.rows.values).max(initial=0))

        def check(p: int) -> None:
            checkpoint()
            if cost == math.inf:
                part = slice(*self.problems.starts[p : p + 2])
                _check_separable(beta[part], self.problems.signs[part] - residual[part], radius)

        solve(gram, batch, self.limits, self.cache_bytes, check)
        for p in range(len(batch.gaps) if cost == math.inf else 0):
            check(p)
        if not (batch.gaps < self.limits.tolerance).all():
            raise _inseparable() if cost == math.inf else not_converged(cost)

        support, coefficients, groups = self.problems.coefficients(beta)
        machine = Rbf(self.features[support], coefficients, groups, batch.intercepts, gamma or 0.0)
        margin = margin_width(self.problems.sums(beta * (self.problems.signs - residual)))
        result = machine if gamma else _collapse(machine, space.centre)
        return DualFit(result, len(support), margin, support, coefficients, batch.steps)

    def _drifted(self, fit: DualFit, gram: Gram, batch: Batch) -> bool:
        """Whether float32 has moved the residuals, judged on a sample in float64."""
        assert isinstance(fit.machine, Rbf)
        problems, support = self.problems, fit.support
        # Rounding errors add up like a random walk. Well under the tolerance, they need no look.
        noise = batch.whole.beta * (1 + 2 * gram.factor * gram.rows.halves[problems.rows])
        worst = math.sqrt(problems.sums(noise**2).max() * min(gram.width, RUN))
        if 2.0**-24 * worst < self.limits.tolerance / 4:
            return False
        expansion = Expansion(fit.machine, np.float64)
        # The farthest vectors lose the most digits.
        farthest = support[np.argsort(expansion.halves)[-16:]]
        sample = np.union1d(farthest, support[:: len(support) // 16 + 1])
        margins, _ = expansion.evaluate(self.features[sample])
        at = np.flatnonzero(np.isin(problems.rows, sample))
        owners = problems.owners[at]
        believed = problems.signs[at] - batch.whole.residual[at] + batch.intercepts[owners]
        actual = margins[np.searchsorted(sample, problems.rows[at]), owners]
        return not np.abs(actual - believed).max() <= self.limits.tolerance


def _collapse(machine: Rbf, centre: Floats | None) -> Linear:
    """Under the linear kernel, vectors and coefficients sum to one weight vector an output."""
    weights = np.zeros((machine.vectors.shape[1], len(machine.intercepts)))
    vectors = machine.vectors if centre is None else machine.vectors - centre
    ends = np.cumsum(machine.groups)
    for first, last, targets in zip(ends - machine.groups, ends, machine.targets, strict=True):
        weights[:, targets] += vectors[first:last].T @ machine.coefficients[:, first:last].T
    return Linear(weights, machine.intercepts - (0 if centre is None else centre @ weights))


def _check_separable(beta: Floats, outputs: Floats, radius: float) -> None:
    """Any multipliers name a point in each class's hull, and no margin exceeds their distance."""
    total = np.abs(beta).sum()
    if total and 2 * math.sqrt(max(float(beta @ outputs), 0)) / total <= _NARROWEST_MARGIN * radius:
        raise _inseparable()


def _inseparable() -> NotConvergedError:
    return NotConvergedError(
        "The classes cannot be separated by any usable margin, as C=inf demands: choose a finite C."
    )
