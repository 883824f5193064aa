"""The default model for an embedding: an exact RBF machine that tells each class from the rest.

An embedding's distances are already learned, so no features are learned for it. Its best gamma
lies near a known one, so a short climb does the work of a grid. Its classes tend to be many and
small, and then one-vs-rest makes fewer errors than one-vs-one, since each fit sees every row.
"""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from ...compute.arrays import Floats
from ...compute.threads import StoppedError
from ...errors import NotConvergedError
from ...models.columns.encoding import Encoding
from ...models.svm.kernels import RbfKernel
from ..features.scaling import total_variance
from ..selection import textbook
from ..selection.run import Run, Selection
from ..selection.tasks import run_tasks
from ..selection.training_set import TrainingSet
from ..selection.validation import Validation
from ..settings import Settings
from .judging import judged

MOST_ROWS = 20_000  # past these, a linear model is nearly as good, and far quicker to fit and use

_SCOUT_ROWS = 1200
_FIRST_GAMMA = 0.5  # over the total variance
_FIRST_COST = 4.0
_COSTS = (1.0, 4.0, 16.0)
_GAMMA_STEP = 2.0
_MAX_CLIMBS = 4
_LEAST_GAIN = 0.005  # in the objective, for which another step is taken


def select(data: TrainingSet, plain: Encoding, settings: Settings, run: Run) -> Selection:
    settings = replace(settings, kernel="rbf", multiclass="ovr")
    # The search has folds of its own, or the reported figures would share its luck.
    sample = run.search_sample(data, textbook.SEARCH_ROWS).with_new_folds(run.rng)
    if settings.class_weight:
        sample = sample.balanced()
    climb = _Climb(Validation(encoding=plain, data=sample, settings=settings, searching=True), run)
    gamma, cost = climb.best()
    selection = textbook.select(data, plain, replace(settings, gamma=gamma, C=cost), run)
    return replace(selection, search=climb.record)


class _Climb:
    def __init__(self, validation: Validation, run: Run) -> None:
        self._validation = validation
        self._run = run
        self._folds = validation.data.folds.first(_SCOUT_ROWS)
        unit = 2.0 ** -round(math.log2(total_variance(validation.features)))
        self._best = (_FIRST_GAMMA * unit, _FIRST_COST)
        self._lowest = math.inf
        self.record: list[dict[str, float]] = []

    def best(self) -> tuple[float, float]:
        """Gamma and C."""
        self._run.searching(0)
        if self._folds:
            with suppress(StoppedError, NotConvergedError):
                self._climb()
        if self._run.search_deadline().has_passed():
            self._run.note("The time limit cut the search short.")
        return self._best

    def _climb(self) -> None:
        first_gamma, _ = self._best
        self._improves(first_gamma)
        for step in (_GAMMA_STEP, 1 / _GAMMA_STEP):
            for _ in range(_MAX_CLIMBS):
                if not self._improves(self._best[0] * step):
                    break
            if self._best[0] != first_gamma:
                return

    def _improves(self, gamma: float) -> bool:
        validation = self._validation
        kernel = RbfKernel(gamma)
        validation.learner(kernel)  # made once, before the folds share it
        tasks = [partial(_scores, validation, kernel, fold) for fold in self._folds]
        by_fold = list(run_tasks(tasks, self._run.search_deadline()))
        before = self._lowest
        for cost, scores in zip(_COSTS, zip(*by_fold, strict=True), strict=True):
            verdict = judged(
                validation.data, self._folds, np.concatenate(scores), validation.settings
            )
            folds = len(self._folds)
            self.record.append({"gamma": gamma, "C": cost, "folds": folds, "score": verdict.score})
            if verdict.objective < self._lowest - _LEAST_GAIN:
                self._lowest = verdict.objective
                self._best = (gamma, cost)
        self._run.searching(1 - 0.5 ** (len(self.record) / len(_COSTS) / 2))
        return self._lowest < before


def _scores(validation: Validation, kernel: RbfKernel, fold: int) -> list[Floats]:
    return list(validation.held_out_scores(kernel, _COSTS, fold))
