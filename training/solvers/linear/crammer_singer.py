"""Crammer and Singer's joint loss, by dual coordinate descent (Keerthi et al., KDD 2008).

With x standing for [x, 1], a weight vector w_m for each class m, and a cost C_i for each row:

    minimise  sum_m |w_m|² / 2 + sum_i C_i (max_m g_im - g_iy),   g_im = w_m·x_i + [m ≠ y_i].

In the dual, each row divides its cost into *shares* p_im >= 0 among the classes, and
w_m = sum_i (C_i [m = y_i] - p_im) x_i. At the optimum, only a row's classes of largest g have a
share. So a step moves some of one row's shares from its holder of least g to its class of most g.

The solver counts its own work, so that a busy machine gives the same result as an idle one.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ....compute.arrays import Floats, Ints, Matrix, csr, squared_lengths
from ....compute.compiler import compiled, inlined
from ....compute.threads import checkpoint
from ....models.svm.kernels import Kernel
from ....models.svm.machines import Linear
from ....models.svm.multiclass import Rule
from ..learner import Fit, check_magnitude, margin_width, not_converged
from .augmented import AugmentedRows, augment, shuffle

_TOLERANCE = 0.01  # of the largest g, less the least g of a holder, in any row
_DUALITY_GAP = 1e-3  # as a share of the objective; with a large C this is reached far sooner
# Work is counted in multiplications, of which a core does about 1e9 in a second.
_WORK_OF_A_VISIT = 8  # for each class, besides the row's nonzeros
_WORK_PER_CALL = 100_000_000  # between returns to Python, where Ctrl-C is felt
_PASSES_PER_CALL = 10  # at least, or shrinking would not repay
_MAX_WORK = 10_000_000_000
_MAX_PASSES = 5000  # over all the rows, on top of _MAX_WORK


class CrammerSinger:
    """A `Learner` for the linear kernel."""

    on_threads = True

    def __init__(self, features: Matrix, labels: Ints, rule: Rule) -> None:
        check_magnitude(features)
        self.features = csr(features)
        self.rows = augment(self.features)
        self.labels = labels.astype(np.intp, copy=False)
        self.rule = rule
        self.classes = int(labels.max()) + 1

    def path(self, weights: Floats, kernel: Kernel, costs: Sequence[float]) -> Iterator[Fit]:
        count, width = self.features.shape
        own_class = (np.arange(count), self.labels)
        order = np.flatnonzero(weights)
        shares = np.zeros((count, self.classes))
        w = np.zeros((self.classes, width + 1))
        previous_cost = 0.0
        for cost in costs:
            # The new part of a row's cost goes to its own class, which leaves w as it is.
            shares[own_class] += (cost - previous_cost) * weights
            previous_cost = cost
            if not self._solve(order, shares, w):
                raise not_converged(cost)
            yield self._fit(shares, w)

    def _solve(self, order: Ints, shares: Floats, w: Floats) -> bool:
        work_per_visit = self.classes * (self.features.nnz / len(self.labels) + _WORK_OF_A_VISIT)
        visits = max(int(_WORK_PER_CALL / work_per_visit), _PASSES_PER_CALL * len(order))
        max_visits = int(_MAX_WORK / work_per_visit) + _MAX_PASSES * len(order)
        for visits_before in range(0, max_visits, visits):
            checkpoint()
            if _descend(self.rows, self.labels, order, shares, w, visits, visits_before):
                return True
            if self._duality_gap(shares, w) <= _DUALITY_GAP:
                return True
        return False

    def _duality_gap(self, shares: Floats, w: Floats) -> float:
        """An upper bound on how far the objective is above its minimum, as a share of it."""
        own_class = (np.arange(len(shares)), self.labels)
        g = self.features @ w[:, :-1].T + w[:, -1] + 1
        g[own_class] -= 1
        largest = g.max(axis=1)
        losses = largest - g[own_class]
        objective = np.vdot(w, w) / 2 + shares.sum(axis=1) @ losses
        return float(np.vdot(shares, largest[:, None] - g) / objective)

    def _fit(self, shares: Floats, w: Floats) -> Fit:
        is_rival = np.arange(self.classes) != self.labels[:, None]
        is_support = shares.any(axis=1, where=is_rival)
        if self.rule == "binary":
            w = w[1:] - w[:1]
        return Fit(
            machine=Linear(w[:, :-1].T.copy(), w[:, -1].copy()),
            support_vectors=int(is_support.sum()),
            margin=margin_width(squared_lengths(w[:, :-1])),
        )


@compiled
def _descend(
    rows: AugmentedRows,
    labels: Ints,
    order: Ints,
    shares: Floats,
    w: Floats,
    visits: int,
    seed: int,
) -> bool:
    """Improve `shares` and `w` in place over the rows in `order`. Return whether they are optimal.

    A row whose only holder leads by far is *shrunk*: moved past `active` until the rest are solved.
    """
    starts, features, values, squared_norms = rows
    classes = len(w)
    g = np.empty(classes)
    active = len(order)
    shrink_above = np.inf
    target = 1.0  # the shrunk rows are looked at again each time that the violation is halved
    while visits > 0:
        visits -= max(active, 1)
        shuffle(order[:active], seed + visits)
        saw_every_row = active == len(order)
        worst = 0.0
        at = 0
        while at < active:
            row = order[at]
            first = np.uintp(starts[row])
            last = np.uintp(starts[row + 1])
            for m in range(classes):
                output = w[m, -1]
                for entry in range(first, last):
                    output += w[m, features[entry]] * values[entry]
                g[m] = output + 1
            g[labels[row]] -= 1

            taker, giver, runner_up = _extremes(g, shares, row)
            if taker == giver and g[taker] - runner_up > shrink_above:
                active -= 1
                order[at] = order[active]
                order[active] = row
                continue
            at += 1
            violation = g[taker] - g[giver]
            worst = max(worst, violation)
            if violation > _TOLERANCE / 4:
                step = min(shares[row, giver], violation / (2 * squared_norms[row]))
                shares[row, giver] -= step
                shares[row, taker] += step
                w[giver, -1] += step
                w[taker, -1] -= step
                for entry in range(first, last):
                    w[giver, features[entry]] += step * values[entry]
                    w[taker, features[entry]] -= step * values[entry]

        if saw_every_row and worst <= _TOLERANCE:
            return True
        shrink_above = worst
        if worst <= target:
            target = max(worst / 2, _TOLERANCE)
            active = len(order)
            shrink_above = np.inf
    return False


@inlined
def _extremes(g: Floats, shares: Floats, row: int) -> tuple[int, int, float]:
    """The class of largest g, the holder of least g, and the second largest g."""
    taker = giver = 0
    largest = runner_up = -np.inf
    least = np.inf
    for m in range(len(g)):
        runner_up = max(runner_up, min(largest, g[m]))
        if g[m] > largest:
            taker = m
            largest = g[m]
        if shares[row, m] > 0 and g[m] < least:
            giver = m
            least = g[m]
    return taker, giver, runner_up
