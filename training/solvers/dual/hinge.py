"""Exact SVMs with the hinge loss: features and labels, through the dual solver, to a machine."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ....compute.arrays import Floats, Ints, Matrix, dense
from ....compute.threads import checkpoint
from ....errors import NotConvergedError
from ....models.svm.kernels import Kernel, RbfKernel
from ....models.svm.machines import Linear, Machine, Rbf
from ....models.svm.multiclass import Rule
from ....models.svm.packing import Coordinates
from ..duplicates import distinct_rows
from ..learner import Fit, check_magnitude, margin_width, not_converged
from .decomposition import recompute_residuals, solve
from .gram import Gram
from .precision import Grams, Prepared, may_have_drifted, measure_drift
from .problems import Problems
from .rounds import Limits
from .state import State

TOLERANCE = 1e-3
CACHE_BYTES = 1 << 30

_SEARCH_TOLERANCE = 0.02  # enough to rank settings
# A problem may take a number of steps, and some more for each row. A search gives up far sooner.
_STEPS = 30_000_000
_STEPS_PER_ROW = 1000
_SEARCH_STEPS = 20_000
_SEARCH_STEPS_PER_ROW = 100
_NARROWEST_MARGIN = 1e-4  # under C = inf, as a share of the data's radius


@dataclass(frozen=True, kw_only=True)
class DualFit(Fit):
    support: Ints  # of the merged rows
    coefficients: Floats
    steps: Ints  # of SMO, for each output
    has_converged: bool


class Dual:
    """A `Learner` for either kernel.

    Identical rows of one class are *merged* and their weights added, which is the same problem.
    A fit that does not converge is an error, unless the caller asked to stop after `max_steps`.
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
        max_steps: int | None = None,
    ) -> None:
        check_magnitude(features)
        self.rule = rule
        self.searching = searching
        self.cache_bytes = cache_bytes
        firsts, self.merged = distinct_rows(features, labels)
        self.features: Matrix = features[firsts]
        self.problems = Problems(labels[firsts], rule)
        self._grams = Grams(self.features, self.problems.group_sizes, searching)

        self.must_converge = max_steps is None
        rows = self.problems.largest
        if max_steps is not None:
            self.limits = Limits(float(tolerance), int(max_steps))
        elif searching:
            self.limits = Limits(_SEARCH_TOLERANCE, _SEARCH_STEPS + _SEARCH_STEPS_PER_ROW * rows)
        else:
            self.limits = Limits(float(tolerance), _STEPS + _STEPS_PER_ROW * rows)

    def path(self, weights: Floats, kernel: Kernel, costs: Sequence[float]) -> Iterator[DualFit]:
        problems = self.problems
        merged_weights = self.merge(weights)
        signed_weights = merged_weights[problems.rows] * problems.signs
        if math.inf in costs:
            prepared = self._grams.in_float64(kernel)
        else:
            longest_beta = costs[-1] * math.sqrt(problems.sums(signed_weights**2).max())
            prepared = self._grams.quickest(
                kernel, longest_beta=longest_beta, tolerance=self.limits.tolerance
            )

        previous = None
        for at, cost in enumerate(costs):
            state = self._cold_start(signed_weights, cost)
            if previous is not None:
                self._warm_start(state, previous, cost / costs[at - 1])
            fit = self._solve(prepared, state, kernel, cost)
            if not self.searching and self._has_drifted(fit, prepared.gram, state):
                prepared = self._grams.in_float64(kernel)
                recompute_residuals(prepared.gram, state, problems.signs)
                fit = self._solve(prepared, state, kernel, cost)
            yield fit
            previous = state

    def merge(self, weights: Floats) -> Floats:
        """The weight of each merged row."""
        return np.asarray(np.bincount(self.merged, weights), np.float64)

    def _cold_start(self, signed_weights: Floats, cost: float) -> State:
        count = len(self.problems)
        bounds = np.zeros(len(signed_weights))
        # A row of no weight takes no part, even if C is infinite.
        np.multiply(signed_weights, cost, out=bounds, where=signed_weights != 0)
        return State(
            starts=self.problems.starts,
            groups=self.problems.groups,
            gaps=np.zeros(count),
            steps=np.zeros(count, np.intp),
            intercepts=np.zeros(count),
            bounds=bounds,
            beta=np.zeros(len(bounds)),
            residual=self.problems.signs.copy(),
        )

    def _warm_start(self, state: State, previous: State, cost_ratio: float) -> None:
        """Where most support vectors sit on their bound, they follow it (DeCoste and Wagstaff)."""
        problems = self.problems
        is_support = previous.beta != 0
        is_bound = is_support & (previous.beta == previous.bounds)
        bound_count = problems.sums(is_bound.astype(float))
        support_count = problems.sums(is_support.astype(float))
        follows = (bound_count > support_count / 2)[problems.owners]
        scale = np.where(follows, cost_ratio, 1.0)
        state.beta[:] = np.where(follows & is_bound, state.bounds, previous.beta * scale)
        state.residual[:] = problems.signs - scale * (problems.signs - previous.residual)

    def _solve(self, prepared: Prepared, state: State, kernel: Kernel, cost: float) -> DualFit:
        gram, coordinates = prepared
        if cost == math.inf:
            self._solve_hard_margin(gram, state)
        else:
            solve(gram, state, self.limits, self.cache_bytes, check=lambda _: checkpoint())
        has_converged = bool((state.gaps < self.limits.tolerance).all())
        if self.must_converge and not has_converged:
            if cost == math.inf:
                raise _inseparable()
            raise not_converged(cost)

        support, coefficients, groups = self.problems.coefficients(state.beta)
        machine: Machine
        if isinstance(kernel, RbfKernel):
            machine = Rbf(
                vectors=self.features[support],
                coefficients=coefficients,
                groups=groups,
                intercepts=state.intercepts,
                kernel=kernel,
            )
        else:
            machine = self._linear(support, coefficients, groups, state.intercepts, coordinates)
        outputs = self.problems.signs - state.residual  # K beta
        return DualFit(
            machine=machine,
            support_vectors=len(support),
            margin=margin_width(self.problems.sums(state.beta * outputs)),
            support=support,
            coefficients=coefficients,
            steps=state.steps,
            has_converged=has_converged,
        )

    def _solve_hard_margin(self, gram: Gram, state: State) -> None:
        """With C = inf the multipliers of classes that overlap grow for ever, so watch for that."""
        radius = 1.0  # under the RBF kernel, every row has length 1
        if gram.is_linear:
            radius = float(np.abs(gram.rows.values).max(initial=0))

        def check(index: int) -> None:
            checkpoint()
            own = slice(state.starts[index], state.starts[index + 1])
            outputs = self.problems.signs[own] - state.residual[own]
            if _hull_distance(state.beta[own], outputs) <= _NARROWEST_MARGIN * radius:
                raise _inseparable()

        solve(gram, state, self.limits, self.cache_bytes, check)
        for index in range(len(self.problems)):
            check(index)

    def _linear(
        self,
        support: Ints,
        coefficients: Floats,
        groups: Ints,
        intercepts: Floats,
        coordinates: Coordinates,
    ) -> Linear:
        vectors = self.features[support]
        if coordinates.is_by_feature:
            return Linear(self.problems.weights(vectors, coefficients, groups), intercepts)
        # The solver saw centred rows.
        weights = self.problems.weights(dense(vectors) - coordinates.centre, coefficients, groups)
        return Linear(weights, intercepts - coordinates.centre @ weights)

    def _has_drifted(self, fit: DualFit, gram: Gram, state: State) -> bool:
        """Whether rounding has moved the residuals by more than the tolerance."""
        tolerance = self.limits.tolerance
        if not may_have_drifted(gram, self.problems, state, tolerance):
            return False
        assert isinstance(fit.machine, Rbf)  # the linear kernel is always in float64
        return not measure_drift(fit.machine, fit.support, self.problems, state) <= tolerance


def _hull_distance(beta: Floats, outputs: Floats) -> float:
    """Any multipliers name a point in each class's hull, and no margin exceeds their distance."""
    total = float(np.abs(beta).sum())
    if total == 0:
        return math.inf
    squared_norm = max(float(beta @ outputs), 0)
    return 2 * math.sqrt(squared_norm) / total


def _inseparable() -> NotConvergedError:
    return NotConvergedError(
        "The classes cannot be separated by any usable margin, as C=inf demands: choose a finite C."
    )
