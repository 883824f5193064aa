"""The default model for a text, or for very many embeddings: a linear SVM with a tuned C."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from ...compute.arrays import Floats, csr
from ...compute.threads import StoppedError, stopping_when
from ...models.columns.encoding import Encoding
from ..selection.run import VALIDATION_ROWS, Run, Selection
from ..selection.training_set import TrainingSet
from ..settings import Settings
from .additive import Additive, Gains, with_splines
from .judging import judged

_COSTS = [2.0**power for power in range(-5, 6)]
_FEW_ROWS_PER_CLASS = 1000  # with fewer, the smallest Cs never win
_SKIPPED_COSTS = 2
_USUAL_COST = 1.0
_SEARCH_SCORES = 4_000_000  # rows times classes, past which C is found on a sample
_SCOUT_SCORES = 50_000  # held-out rows times classes, on which C is chosen
_LEAST_GAIN = 0.002  # in the objective, for which a larger C is tried


def select(
    data: TrainingSet, plain: Encoding, gains: Gains, settings: Settings, run: Run
) -> Selection:
    encoding = plain
    if settings.kernel != "linear":
        encoding = with_splines(plain, data)

    def model_of(data: TrainingSet) -> Additive:
        return Additive(encoding, csr(encoding.encode(data.rows)), data, gains)

    run.searching(0)
    sample = run.search_sample(data, _SEARCH_SCORES // data.classes)
    model = model_of(sample)
    search = _CostSearch(sample, settings, run)
    cost = search.best(model)
    if sample is not data:
        model = model_of(data)

    def scores_of_fold(fold: int) -> Floats:
        if sample is data and fold in search.scores:
            return search.scores[fold]
        return next(model.path([fold], [cost]))[0]

    out_of_fold = run.validate(data, scores_of_fold)
    run.progress("Fitting", 0)
    return Selection(
        encoding=encoding,
        fit=model.fit(cost),
        rule=model.rule,
        out_of_fold=out_of_fold,
        settings={
            "features": "learned" if encoding.knots else "plain",
            "C": cost,
            "loss": "squared-hinge",
            "metric": settings.metric or "log-loss",
        },
        search=search.record,
        refit=lambda other: next(model_of(other).path([0], [cost]))[0],
    )


class _CostSearch:
    """Doubles C, from each fit to the next, for as long as that gains."""

    def __init__(self, data: TrainingSet, settings: Settings, run: Run) -> None:
        self._data = data
        self._settings = settings
        self._run = run
        self._cost = _USUAL_COST
        self.scores: dict[int, Floats] = {}  # of the best C, by fold
        self.record: list[dict[str, Any]] = []

    def best(self, model: Additive) -> float:
        folds = self._data.folds.first(min(VALIDATION_ROWS, _SCOUT_SCORES / self._data.classes))
        deadline = self._run.search_deadline()
        if folds:
            with suppress(StoppedError), stopping_when(deadline.has_passed):
                self._climb(model, folds)
        if deadline.has_passed():
            self._run.note("The time limit cut the search short.")
        return self._cost

    def _climb(self, model: Additive, folds: list[int]) -> None:
        data = self._data
        costs = _COSTS
        if len(data) < _FEW_ROWS_PER_CLASS * data.classes:
            costs = _COSTS[_SKIPPED_COSTS:]
        lowest = math.inf
        for cost, by_fold in zip(costs, model.path(folds, costs), strict=True):
            verdict = judged(data, folds, np.concatenate(by_fold), self._settings)
            self.record.append(
                {"gamma": None, "C": cost, "folds": len(folds), "score": verdict.score}
            )
            self._run.searching(len(self.record) / len(costs))
            if verdict.objective < lowest - _LEAST_GAIN:
                lowest = verdict.objective
                self._cost = cost
                self.scores = dict(zip(folds, by_fold, strict=True))
            elif self._settings.metric is None or cost > max(2 * self._cost, _USUAL_COST):
                return  # a metric that counts labels is rough, so it gets a second step
