"""A weight for each feature of the bank (automatic relevance determination).

    log weight = start + shared term + its shape's term + its column's term + its own term

Adam lowers the leave-one-out loss of small batches of rows, so the time hardly depends on the size
of the table. The last two terms are shrunk to zero, or they would fit the noise of a small table.
"""

import math
from collections.abc import Iterator

import numpy as np

from ...compute.arrays import Array, Floats, Ints, csr
from ...compute.threads import checkpoint
from ..solvers.landmarks import favouring_rare_classes, weighted_order
from .bank import FeatureBank, Shape
from .leave_one_out import Gradient, leave_one_out_gradient

# Steps and rows in a batch, for a table of up to so many rows. More rows repay a longer look.
_EFFORT = ((6_000, 32, 320), (20_000, 60, 450), (math.inf, 120, 600))
_TRAVEL = 7.5  # the learning rate times the steps
_MOMENTUM = 0.8
_MEMORY = 0.95  # of the squared gradients
_BIAS_RATE = 3.0
_AVERAGED_STEPS = 0.25  # the last share of the steps, whose mean is the result

_SHAPE_STARTS = {Shape.PLAIN: 0.0, Shape.LINE: 0.0, Shape.RAMP: -0.7, Shape.COMPONENT: -1.0}
_STARTING_VARIANCE = 0.55  # of all the weighted features together
_STARTING_LOG_RIDGE = -1.0
_MANY_COLUMNS = 128
_LUCKY_ERRORS = 4.0
_NO_VARIANCE = 1e-12

# The penalty is Huber's: it holds small terms firmly, and lets a clear one grow.
_COLUMN_SHRINKAGE = 6.0
_OWN_SHRINKAGE = 10.0
_HUBER_KNEE = 0.3

_FEWEST_GROUPS = 100  # with fewer, a batch of one row a group would be too small to learn from


def learn_relevance(
    bank: FeatureBank, features: Array, *, labels: Ints, weights: Floats, groups: Ints, seed: int
) -> Floats:
    """The log weight of each of the bank's `features` (rows, features), for a gamma of 1/2."""
    steps, batch_rows = next(effort[1:] for effort in _EFFORT if len(labels) <= effort[0])
    features = features - features.mean(axis=0)
    _, labels, counts = np.unique(labels, return_inverse=True, return_counts=True)
    chances = favouring_rare_classes(labels, weights)
    biases = np.log(np.bincount(labels, chances) / chances.sum()) / 2
    batches = _batches(chances, groups, batch_rows, np.random.default_rng(seed))

    terms = _Terms(bank, _start(bank, features, labels), classes=len(counts))
    adam = _Adam(rate=_TRAVEL / steps, pooled=[terms.columns, terms.own])
    path = [terms.log_weights()]
    for _ in range(steps):
        checkpoint()
        batch = next(batches)
        sharpness, ridge = np.exp(terms.values[terms.machine]).tolist()
        weighted = features[batch] * np.exp(terms.log_weights()).astype(np.float32)
        try:
            gradient = leave_one_out_gradient(
                weighted, labels[batch], ridge=ridge, sharpness=sharpness, biases=biases
            )
        except np.linalg.LinAlgError:
            break  # the rows are now further apart than float32 can follow
        biases -= _BIAS_RATE * gradient.biases
        terms.values -= adam.step(terms.slopes(gradient) + terms.penalty_slopes() / len(labels))
        path.append(terms.log_weights())
    log_weights: Floats = np.mean(path[-math.ceil(steps * _AVERAGED_STEPS) :], axis=0)
    return log_weights


def _start(bank: FeatureBank, centred: Array, labels: Ints) -> Floats:
    """The log weights to start from."""
    variances = centred.var(axis=0)
    start: Floats = np.array([_SHAPE_STARTS[shape] for shape in Shape])[bank.shapes]
    if len(np.unique(bank.owners[bank.shapes != Shape.COMPONENT])) > _MANY_COLUMNS:
        # Among so many, a batch could not feel the few that matter, unless they start ahead.
        start += np.log1p(_evidence(centred, variances, labels)) / 2
    variance = float(variances @ np.exp(2 * start)) or 1.0
    start += math.log(_STARTING_VARIANCE / variance) / 2
    return start


def _evidence(centred: Array, variances: Array, labels: Ints) -> Floats:
    """By how many standard errors a feature's class means differ more than luck explains."""
    counts = np.bincount(labels)
    members = csr((np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))))
    chi_squared = (1 / counts) @ (members @ centred) ** 2 / (variances + _NO_VARIANCE)
    freedom = max(1, len(counts) - 1)
    errors = (chi_squared - freedom) / math.sqrt(2 * freedom)
    evidence: Floats = (errors - _LUCKY_ERRORS).clip(min=0)
    return evidence


def _batches(chances: Floats, groups: Ints, size: int, rng: np.random.Generator) -> Iterator[Ints]:
    """Rows drawn by their chances, no two from one group, since each would give the other away."""
    if len(np.unique(groups)) < _FEWEST_GROUPS:
        groups = np.arange(len(groups))
    while True:
        drawn = weighted_order(chances, rng)[: 8 * size]
        _, firsts = np.unique(groups[drawn], return_index=True)
        yield drawn[np.sort(firsts)[:size]]


class _Terms:
    """The parameters end to end: shared, by shape, by column, own, then the machine's two."""

    def __init__(self, bank: FeatureBank, start: Floats, classes: int) -> None:
        self.bank = bank
        self.start = start
        ends = np.cumsum([1, len(Shape), bank.owners.max() + 1, len(bank.owners), 2])
        self.shapes = slice(ends[0], ends[1])
        self.columns = slice(ends[1], ends[2])
        self.own = slice(ends[2], ends[3])
        self.machine = slice(ends[3], ends[4])  # the logarithms of the sharpness and the ridge

        self.values = np.zeros(ends[-1])
        sharpness = 3 + classes / 2  # scores shrink as more classes share them
        self.values[self.machine] = math.log(sharpness), _STARTING_LOG_RIDGE

    def log_weights(self) -> Floats:
        by_shape = self.values[self.shapes][self.bank.shapes]
        by_column = self.values[self.columns][self.bank.owners]
        total: Floats = self.start + self.values[0] + by_shape + by_column + self.values[self.own]
        return total

    def slopes(self, gradient: Gradient) -> Floats:
        slopes = np.empty(len(self.values))
        slopes[0] = gradient.weights.sum()
        slopes[self.shapes] = np.bincount(self.bank.shapes, gradient.weights, len(Shape))
        slopes[self.columns] = np.bincount(self.bank.owners, gradient.weights)
        slopes[self.own] = gradient.weights
        slopes[self.machine] = gradient.sharpness, gradient.ridge
        return slopes

    def penalty_slopes(self) -> Floats:
        strengths = np.zeros(len(self.values))
        strengths[self.columns] = _COLUMN_SHRINKAGE
        strengths[self.own] = _OWN_SHRINKAGE
        slopes: Floats = strengths * self.values.clip(-_HUBER_KNEE, _HUBER_KNEE)
        return slopes


class _Adam:
    """Kingma and Ba (ICLR 2015). The parameters of a `pooled` slice half share their step size.

    Alone, a feature with no effect would wander as fast as a useful one moves.
    """

    def __init__(self, *, rate: float, pooled: list[slice]) -> None:
        self.rate = rate
        self.pooled = pooled
        self.steps = 0
        self.mean: Floats = np.zeros(1)
        self.mean_square: Floats = np.zeros(1)

    def step(self, slopes: Floats) -> Floats:
        self.steps += 1
        self.mean = _MOMENTUM * self.mean + (1 - _MOMENTUM) * slopes
        self.mean_square = _MEMORY * self.mean_square + (1 - _MEMORY) * slopes**2
        direction = self.mean / (1 - _MOMENTUM**self.steps)
        sizes = np.sqrt(self.mean_square / (1 - _MEMORY**self.steps))
        for pool in self.pooled:
            sizes[pool] = (sizes[pool] + np.sqrt(np.mean(sizes[pool] ** 2))) / 2
        step: Floats = self.rate * direction / (sizes + 1e-9)
        return step
