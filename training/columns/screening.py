"""Which texts, dates and vectors earn their place, judged by a quick linear model on the folds.

Every column that a model reads is one more field for its callers to send. So each of these must
lower the held-out log loss by more than chance would. The numbers and categories are one block,
which goes only if it adds nothing to a text or a vector that does well without it.
"""

import math

import numpy as np

from ...compute.arrays import Floats, csr
from ...models.columns.category import Category
from ...models.columns.encoding import Encoding
from ...models.columns.number import Number
from ...models.columns.schema import Schema
from ..selection.run import Run
from ..selection.training_set import TrainingSet
from .additive import Additive, Gains, with_splines
from .judging import log_losses

_SAMPLE_ROWS = 20_000
_HELD_OUT_SCORES = 100_000  # rows times classes, after which no further fold is fitted
_COST = 0.5
_SMALL_GAIN = 0.25

# What a block must take off the loss, in standard errors, to stay; and to need no smaller gain.
_NEEDED_EVIDENCE = 2.0
_OVERWHELMING_EVIDENCE = 20.0
_LEAST_SHARE = 0.002  # of the loss, and of a loss too small to matter
_TINY_LOSS = 0.01
_LARGE_SHARE = 0.03
# With less than this share of the loss of guessing left, the rest are unlikely to hide much.
_DOES_WELL = 0.5

Block = tuple[str, ...]


def plain_columns(schema: Schema) -> Block:
    return tuple(each.name for each in schema.columns if isinstance(each, Number | Category))


def screen(data: TrainingSet, plain: Encoding, asked_for: frozenset[str], run: Run) -> Gains:
    """The gain of each column that stays. Those that the user `asked_for` always do."""
    schema = data.schema
    rest = plain_columns(schema)
    judged = [column for column in schema.columns if column.name not in rest]
    # The widest go first, since their noise would hide what the others add.
    judged.sort(key=lambda column: (column.advances, -column.cells))
    gains = dict.fromkeys(schema.names, 1.0)
    if len(judged) + bool(rest) < 2 or not data.folds.first():
        return gains

    run.progress("Trying the columns", 0)
    trials = _Trials(data.sample(_SAMPLE_ROWS, run.rng), plain)
    for done, column in enumerate(judged, 1):
        may_go = column.name not in asked_for
        gains = trials.best_for((column.name,), gains, may_go)
        run.progress("Trying the columns", done / (len(judged) + 1))
    if rest and any(column.name in gains and not column.advances for column in judged):
        may_go = asked_for.isdisjoint(rest) and trials.does_well(gains)
        gains = trials.best_for(rest, gains, may_go and not trials.is_worth_much(rest, gains))
    return gains


class _Trials:
    def __init__(self, data: TrainingSet, plain: Encoding) -> None:
        self._data = data
        self._encoding = with_splines(plain, data)
        self._features = csr(self._encoding.encode(data.rows))
        self._folds = data.folds.first(_HELD_OUT_SCORES / data.classes)
        self._known: dict[frozenset[tuple[str, float]], Floats] = {}

    def best_for(self, block: Block, gains: dict[str, float], may_go: bool) -> dict[str, float]:
        """`gains` with the block as it is, made smaller, or gone."""
        without = {name: gain for name, gain in gains.items() if name not in block}
        if not without or self._evidence(gains, without) > _OVERWHELMING_EVIDENCE:
            return gains
        smaller = gains | dict.fromkeys(block, _SMALL_GAIN)
        best = min(gains, smaller, key=lambda each: self._losses(each).mean())
        if may_go and self._evidence(best, without) < _NEEDED_EVIDENCE:
            return without
        return best

    def is_worth_much(self, block: Block, gains: Gains) -> bool:
        """Whether it seems so, though the rows may be too few to prove it."""
        without = {name: gain for name, gain in gains.items() if name not in block}
        return bool(self._losses(gains).mean() < (1 - _LARGE_SHARE) * self._losses(without).mean())

    def does_well(self, gains: Gains) -> bool:
        shares = np.bincount(self._data.labels, self._data.weights) / self._data.weights.sum()
        loss_of_guessing = -shares @ np.log(shares)
        return bool(self._losses(gains).mean() < _DOES_WELL * loss_of_guessing)

    def _evidence(self, gains: Gains, without: Gains) -> float:
        """By how many standard errors the first has the lower loss."""
        savings = self._losses(without) - self._losses(gains)
        if savings.mean() <= _LEAST_SHARE * (self._losses(without).mean() + _TINY_LOSS):
            return 0
        error = savings.std() / math.sqrt(len(savings))
        return float(savings.mean() / error) if error else math.inf

    def _losses(self, gains: Gains) -> Floats:
        key = frozenset(gains.items())
        if key not in self._known:
            model = Additive(self._encoding, self._features, self._data, gains)
            scores = np.concatenate(next(model.path(self._folds, [_COST])))
            self._known[key] = log_losses(self._data, self._folds, scores)
        return self._known[key]
