"""Candidates fitted on folds, and how well each did on the rows that it did not see.

A fold learns its own features, so no label of a held-out row reaches the model that scores it.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from ...compute.arrays import Floats
from ...errors import NotConvergedError
from ...models.columns.encoding import Encoding
from ...models.svm.kernels import gamma_of
from ...models.svm.scorer import Scorer
from ..features.spaces import FeatureLearner, Space, plain_space
from ..settings import Settings
from .candidates import Candidate, Design
from .objective import Verdict, judge, price_of_work
from .run import Run
from .tasks import run_tasks
from .training_set import TrainingSet

_USUAL_TRIALS = 25  # about half of a search, for the progress bar


@dataclass(frozen=True, kw_only=True)
class Trial:
    scores: Floats  # of the fold's held-out rows
    price_of_work: float


class Trials:
    def __init__(self, data: TrainingSet, plain: Encoding, settings: Settings, run: Run) -> None:
        self.data = data
        self.plain = plain
        self.settings = settings
        self.run = run
        self.deadline = run.search_deadline()
        self._trials: dict[Candidate, dict[int, Trial | None]] = {}  # None if the fit failed
        self._verdicts: dict[tuple[Candidate, tuple[int, ...]], Verdict] = {}
        self._log_weights: dict[int, Floats] = {}
        self._learned: dict[int, Space] = {}
        self._done = 0
        # An encoding lays out its tables on first use, so trials share one object.
        self._for_rbf = cache(Space.for_rbf)

    @cached_property
    def plain_space(self) -> Space:
        return plain_space(self.plain, self.data)

    @cached_property
    def _feature_learner(self) -> FeatureLearner:
        return FeatureLearner(self.plain, self.data, self.settings.seed)

    def learn_features(self, folds: Sequence[int]) -> None:
        wanted = [fold for fold in folds if fold not in self._learned]
        tasks = [partial(self._feature_learner.for_fold, fold) for fold in wanted]
        for fold, learned in zip(wanted, run_tasks(tasks, self.deadline), strict=True):
            self._log_weights[fold], self._learned[fold] = learned
            self._count_progress()

    def encoding(self, design: Design, fold: int) -> Encoding:
        if design.features == "plain":
            return self._plain_encoding(design)
        if fold not in self._learned:
            self._log_weights[fold], self._learned[fold] = self._feature_learner.for_fold(fold)
        return self._of_space(self._learned[fold], design)

    def final_encoding(self, design: Design) -> Encoding:
        if design.features == "plain":
            return self._plain_encoding(design)
        space = self._feature_learner.for_all_rows(list(self._log_weights.values()))
        return self._of_space(space, design)

    def evaluate(self, paths: Mapping[Design, Iterable[float]], folds: Sequence[int]) -> None:
        """Fit each design with each of its Cs on each fold, unless that has been done."""
        if any(design.features == "learned" for design in paths):
            self.learn_features(folds)
        wanted = []
        for design, costs in paths.items():
            for fold in folds:
                untried = [cost for cost in sorted(costs) if not self._has(design, cost, fold)]
                if untried:
                    wanted.append((design, fold, untried))
        tasks = [
            partial(try_on_fold, design, self.encoding(design, fold), self.data, fold, costs)
            for design, fold, costs in wanted
        ]
        results = run_tasks(tasks, self.deadline)
        for (design, fold, costs), trials in zip(wanted, results, strict=True):
            for cost, trial in zip(costs, trials, strict=True):
                self._trials.setdefault(Candidate(design, cost), {})[fold] = trial
            self._count_progress()

    def tried(self, folds: Sequence[int]) -> list[Candidate]:
        """The candidates that have been tried on all of these folds."""
        return [each for each, by_fold in self._trials.items() if by_fold.keys() >= set(folds)]

    def found(self, candidate: Candidate, fold: int) -> Trial | None:
        return self._trials.get(candidate, {}).get(fold)

    def verdict(self, candidate: Candidate, folds: Sequence[int]) -> Verdict:
        """On the held-out rows of these folds together."""
        key = candidate, tuple(folds)
        if key not in self._verdicts:
            self._verdicts[key] = self._judge(candidate, folds)
        return self._verdicts[key]

    def record(self, scouts: Sequence[int]) -> list[dict[str, Any]]:
        """Each candidate that was fitted, with its score on the scouting folds."""
        record = []
        for candidate in self.tried(scouts):
            verdict = self.verdict(candidate, scouts)
            if math.isfinite(verdict.objective):
                record.append(
                    {
                        "features": candidate.design.features,
                        "landmarks": candidate.design.size.landmarks,
                        "gamma": gamma_of(candidate.design.kernel),
                        "C": candidate.C,
                        "folds": len(scouts),
                        "score": verdict.score,
                    }
                )
        return record

    def _plain_encoding(self, design: Design) -> Encoding:
        if design.is_linear:
            return self.plain
        return self._of_space(self.plain_space, design)

    def _of_space(self, space: Space, design: Design) -> Encoding:
        if design.is_linear:
            return space.encoding
        return self._for_rbf(space, design.size.components)

    def _has(self, design: Design, cost: float, fold: int) -> bool:
        return fold in self._trials.get(Candidate(design, cost), {})

    def _judge(self, candidate: Candidate, folds: Sequence[int]) -> Verdict:
        found = [self.found(candidate, fold) for fold in folds]
        trials = [trial for trial in found if trial is not None]
        if len(trials) < len(folds):
            return Verdict(objective=math.inf)
        rows = np.concatenate([self.data.folds.held_out(fold) for fold in folds])
        return judge(
            candidate.design,
            labels=self.data.labels[rows],
            scores=np.concatenate([trial.scores for trial in trials]),
            weights=self.data.weights[rows],
            price_of_work=trials[0].price_of_work,
            metric=self.settings.metric,
        )

    def _count_progress(self) -> None:
        self._done += 1
        self.run.searching(1 - 0.5 ** (self._done / _USUAL_TRIALS))


def try_on_fold(
    design: Design, encoding: Encoding, data: TrainingSet, fold: int, costs: Sequence[float]
) -> list[Trial | None]:
    """A trial for each C, or None from the first whose fit fails."""
    rows = data.rows[data.folds.held_out(fold)]
    trials: list[Trial | None] = []
    try:
        for fit in design.path(encoding, data.trained_on(fold), costs, seed=fold):
            scorer = Scorer(encoding, fit.machine, design.rule(data.classes), data.classes)
            trials.append(Trial(scores=scorer.decide(rows)[1], price_of_work=price_of_work(scorer)))
    except NotConvergedError:
        trials += [None] * (len(costs) - len(trials))
    return trials
