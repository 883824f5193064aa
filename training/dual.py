"""Exact SVMs with the hinge loss: features and labels, through the dual solver, to a machine."""

import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..models.arrays import Floats, Ints, Matrix
from ..models.errors import NotConvergedError
from ..models.kernel import RUN, Space, padded
from ..models.machines import Linear, Rbf
from ..models.rbf import Expansion
from ..models.scores import Rule
from ..models.threads import checkpoint
from .duplicates import distinct_rows
from .gram import Gram
from .learner import Fit, margin_width, not_converged, sides
from .solver import Batch, Limits, recompute_residuals, solve, tabulate
from .working_set import Problem

TOLERANCE = 1e-3
CACHE_BYTES = 1 << 30

_SEARCH_TOLERANCE = 0.02  # enough to rank settings
_TABLE_POSITIONS = 12_000  # a table of float32 exponents then takes 576 MB
_UNIT_STRETCH = math.log(2) / 2  # the gamma at which a Space leaves lengths as they are
_NARROWEST_MARGIN = 1e-4  # as a share of the data's radius


@dataclass(frozen=True)
class DualFit(Fit):
    beta: Floats  # of every member of every problem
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
        self.features, self.labels = features[self.firsts], labels[self.firsts]
        self.classes = int(labels.max()) + 1
        by_class = [padded(np.flatnonzero(self.labels == c)) for c in range(self.classes)]
        self.order = np.concatenate(by_class)
        self.is_padding = np.diff(self.order, prepend=-1) == 0

        # A span of positions for each class that takes part in each problem.
        side = sides(rule, self.classes)
        problem, label = np.nonzero(side)
        ends = np.cumsum(list(map(len, by_class)))
        spans = np.split(np.arange(len(self.order)), ends[:-1])
        sizes = np.diff(ends, prepend=0)[label]
        self.members = np.concatenate([spans[c] for c in label])
        self.signs, self.problem = side[problem, label].repeat(sizes), problem.repeat(sizes)
        self.starts = np.searchsorted(self.problem, np.arange(len(side) + 1))
        self.rows = self.order[self.members]

        largest = int(np.diff(self.starts).max())
        self.limits = Limits(float(tolerance), 30_000_000 + 1000 * largest)
        if searching:
            self.limits = Limits(_SEARCH_TOLERANCE, 20_000 + 100 * largest)
        self._grams: dict[Any, tuple[Gram, Space, float]] = {}
        self._lock = threading.Lock()
        self._shares_table = searching and len(self.order) <= _TABLE_POSITIONS

    def __getstate__(self) -> dict[str, Any]:
        """A copy on another machine runs one task, which would not repay a table."""
        return {**vars(self), "_grams": {}, "_lock": None, "_shares_table": False}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def path(
        self, weights: Floats, gamma: float | None, costs: Sequence[float]
    ) -> Iterator[DualFit]:
        merged = np.bincount(self.merged, weights)[self.order]
        bounds = np.where(self.is_padding, 0, merged)[self.members] * self.signs
        beta, residual, count = np.zeros(len(bounds)), self.signs.copy(), len(self.starts) - 1
        gram, space = self._gram(gamma, precise=gamma is None or math.inf in costs)
        for cost, before in zip(costs, [None, *costs], strict=False):
            limit = np.multiply(bounds, cost, out=np.zeros(len(bounds)), where=bounds != 0)
            if before is not None:
                self._warm_start(beta, residual, bounds * before, limit, cost / before)
            whole = Problem(self.members, limit.clip(max=0), limit.clip(min=0), beta, residual)
            steps = np.zeros(count, np.intp)
            batch = Batch(self.starts, whole, np.zeros(count), steps, np.zeros(count))
            fit = self._solve(gram, space, batch, gamma, cost)
            if (
                not self.searching
                and gram.rows.values.itemsize == 4
                and self._drifted(fit, gram, batch)
            ):
                gram, space = self._gram(gamma, precise=True)
                recompute_residuals(gram, batch, self.signs)
                fit = self._solve(gram, space, batch, gamma, cost)
            yield fit

    def coefficients(self, beta: Floats) -> tuple[Ints, Floats]:
        """The merged rows that are support vectors, and their coefficients as `Rbf` has them."""
        active = np.flatnonzero(beta)
        is_support = np.zeros(len(self.labels), bool)
        is_support[rows := self.rows[active]] = True
        slots = self.problem[active]
        if self.rule == "ovo":
            first, second = np.triu_indices(self.classes, 1)
            slots = np.where(self.signs[active] > 0, second[slots] - 1, first[slots])
        shape = (self.classes - (self.rule != "ovr"), int(is_support.sum()))
        coefficients = np.zeros(shape)
        coefficients[slots, np.cumsum(is_support)[rows] - 1] = beta[active]
        return np.flatnonzero(is_support), coefficients

    def _gram(self, gamma: float | None, precise: bool) -> tuple[Gram, Space]:
        """float32 unless `precise`, or unless rows lie so far out that it would lose distances."""
        with self._lock:
            key = (gamma is None, precise)
            if key not in self._grams:
                self._grams[key] = self._build_gram(gamma, precise)
        gram, space, built_for = self._grams[key]
        if gamma is None:
            return gram, space
        if not precise and not gram.rows.halves.mean() * gamma / built_for < 2000:
            return self._gram(gamma, precise=True)
        return gram._replace(factor=gamma / built_for), space

    def _build_gram(self, gamma: float | None, precise: bool) -> tuple[Gram, Space, float]:
        # A search builds once for all gammas, at a stretch that does not depend on their order.
        built_for = _UNIT_STRETCH if gamma is None or self.searching else gamma
        space = Space.around(self.features, built_for, np.float64 if precise else np.float32)
        rows, width = space.rows(self.features), self.features.shape[1]
        if gamma is None:
            rows.halves[:] = 0
        elif precise and rows.halves.max() > 1e5:
            space = replace(space, subtract=True)
            rows = space.rows(self.features)
        points = space.points(rows, self.order, width)
        gram = Gram(rows, points, self.order, width, 0.0, space.like.reshape(0, 0))
        if self._shares_table and gamma is not None:
            gram = tabulate(gram)
        return gram, space, built_for

    def _warm_start(
        self, beta: Floats, residual: Floats, old: Floats, new: Floats, ratio: float
    ) -> None:
        """Where most multipliers sit on their bound, they follow it up (DeCoste and Wagstaff)."""
        is_bound = (beta == old) & (beta != 0)
        votes = np.add.reduceat(2 * is_bound - (beta != 0), self.starts[:-1])
        follows = (votes > 0)[self.problem]
        scale = np.where(follows, ratio, 1.0)
        beta[:] = np.where(follows & is_bound, new, beta * scale)
        residual[:] = self.signs - scale * (self.signs - residual)

    def _solve(
        self, gram: Gram, space: Space, batch: Batch, gamma: float | None, cost: float
    ) -> DualFit:
        beta, residual = batch.whole.beta, batch.whole.residual
        radius = 1.0 if gamma else float(np.abs(gram.rows.values).max(initial=0))

        def check(p: int) -> None:
            checkpoint()
            if cost == math.inf:
                part = slice(*self.starts[p : p + 2])
                _check_separable(beta[part], self.signs[part] - residual[part], radius)

        solve(gram, batch, self.limits, self.cache_bytes, check)
        for p in range(len(batch.gaps) if cost == math.inf else 0):
            check(p)
        if not (batch.gaps < self.limits.tolerance).all():
            raise _inseparable() if cost == math.inf else not_converged(cost)

        support, coefficients = self.coefficients(beta)
        by_class = np.bincount(self.labels[support], minlength=self.classes)
        groups = by_class if self.rule == "ovo" else np.array([len(support)])
        machine = Rbf(self.features[support], coefficients, groups, batch.intercepts, gamma or 0.0)
        norms = np.add.reduceat(beta * (self.signs - residual), self.starts[:-1])
        result = machine if gamma else _collapse(machine, space.centre)
        return DualFit(result, len(support), margin_width(norms), beta.copy(), batch.steps)

    def _drifted(self, fit: DualFit, gram: Gram, batch: Batch) -> bool:
        """Whether float32 has moved the residuals, judged on a sample in float64."""
        assert isinstance(fit.machine, Rbf)
        # Rounding errors add up like a random walk. Well under the tolerance, they need no look.
        noise = np.abs(fit.beta) * (1 + 2 * gram.factor * gram.rows.halves[self.rows])
        worst = np.sqrt(np.add.reduceat(noise**2, self.starts[:-1]).max() * min(gram.width, RUN))
        if 2.0**-24 * worst < self.limits.tolerance / 4:
            return False
        expansion = Expansion(fit.machine, np.float64)
        support = np.unique(self.rows[fit.beta != 0])
        # The farthest vectors lose the most digits.
        farthest = support[np.argsort(expansion.halves)[-16:]]
        sample = np.union1d(farthest, support[:: len(support) // 16 + 1])
        margins, _ = expansion.evaluate(self.features[sample])
        at = np.flatnonzero(np.isin(self.rows, sample))
        believed = self.signs[at] - batch.whole.residual[at] + batch.intercepts[self.problem[at]]
        actual = margins[np.searchsorted(sample, self.rows[at]), self.problem[at]]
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
