"""The textbook search for kernel, C and gamma, on a grid with steps of 4 that grows where it must.

1. Scout: every gamma walks up its Cs on one fold, and stops once it has passed its best.
2. Confirm: the most promising settings get all the folds.
3. Climb: the best one's neighbours get all the folds, until none is better.
4. Refine: so do its neighbours at half a step.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...compute.threads import StoppedError
from ...errors import NotConvergedError
from ...models.svm.kernels import LINEAR, Kernel, RbfKernel, gamma_of
from ..assessment.metrics import goodness
from ..features.scaling import total_variance
from .run import Run
from .tasks import run_tasks
from .validation import Choice, Validation

STEP = 4.0
_SCOUT_ROWS = 500  # held-out rows, at least, on which a setting may be dropped
_PROMISING = {"rbf": 6, "linear": 2}
_MAX_CLIMBS = 8
_PRICE_OF_A_STEP = 0.0002  # a larger C is slower to fit, so it must earn its place
_LEAST_GAIN = 0.001  # RBF must beat linear by this, and by the standard error of the difference
_USUAL_PATHS = 60  # about half of a search, for the progress bar

# Steps in gamma and C: on the axes, and along the valley where a smaller gamma needs a larger C.
_MOVES = ((0, 1), (0, -1), (1, 0), (-1, 0), (1, -1), (-1, 1), (1, -2), (-1, 2))

FAILED = -math.inf


class GridSearch:
    def __init__(self, validation: Validation, run: Run) -> None:
        self.validation = validation
        self.settings = validation.settings
        self.run = run
        self.deadline = run.search_deadline()
        self.results: dict[Choice, dict[int, float]] = defaultdict(dict)  # by fold
        self.paths_done = 0

        folds = validation.data.folds
        self.folds = folds.first()
        self.scouts = folds.first(_SCOUT_ROWS)
        scouted_rows = sum(len(folds.held_out(fold)) for fold in self.scouts)
        self.noise = 1 / math.sqrt(max(1, scouted_rows))
        self.unit = 2.0 ** -round(math.log2(total_variance(validation.features)))

    def best(self) -> Choice:
        self.run.searching(0)
        try:
            if self.folds:
                self._explore()
        except StoppedError:
            self.run.note("The time limit cut the search short.")
        linear = self._best_of("linear")
        rbf = self._best_of("rbf")
        if linear and rbf and self._is_really_better(rbf, linear):
            return rbf
        return linear or rbf or self._untried_choice()

    def record(self) -> list[dict[str, Any]]:
        """Each setting tried, with its mean over the folds that it got."""
        sign = -1 if self.settings.metric == "log-loss" else 1
        return [
            {
                "gamma": gamma_of(choice.kernel),
                "C": choice.C,
                "folds": len(self.results[choice]),
                "score": sign * self._mean(choice),
            }
            for choice in sorted(self._fitted(), key=_simplicity)
        ]

    def _explore(self) -> None:
        self._evaluate(self._grid(), self.scouts, may_stop=True)
        self._evaluate(self._promising(), self.folds)
        for _ in range(_MAX_CLIMBS):
            before = self._bests()
            self._climb(before)
            if self._bests() == before:
                break
        best = self._best_of("rbf")
        if best and self._has_hope(best):
            self._evaluate(self._near(best, math.sqrt(STEP)), self.folds)

    def _grid(self) -> list[Choice]:
        def around(given: float | None, unit: float, powers: range) -> list[float]:
            if given:
                return [given]
            return [unit * STEP**power for power in powers]

        grid = []
        if self.settings.kernel != "linear":
            for gamma in around(self.settings.gamma, self.unit, range(2, -3, -1)):
                costs = around(self.settings.C, 1.0, range(-1, 6))
                grid += [Choice(RbfKernel(gamma), cost) for cost in costs]
        if self.settings.kernel != "rbf":
            costs = around(self.settings.C, self.unit, range(-1, 5))
            grid += [Choice(LINEAR, cost) for cost in costs]
        return grid

    def _promising(self) -> list[Choice]:
        ranked = sorted(filter(self._has_hope, self._fitted()), key=self._rank)
        promising = []
        for kernel, count in _PROMISING.items():
            promising += [choice for choice in ranked if choice.kernel.name == kernel][:count]
        return promising

    def _climb(self, bests: list[Choice]) -> None:
        near = []
        for best in filter(self._has_hope, bests):
            near += self._near(best, STEP)
        near = [choice for choice in near if len(self.results[choice]) < len(self.folds)]
        self._evaluate(near, self.scouts)
        self._evaluate(list(filter(self._has_hope, near)), self.folds)

    def _near(self, best: Choice, step: float) -> list[Choice]:
        near = []
        for gamma_steps, cost_steps in _MOVES:
            if cost_steps and self.settings.C:
                continue
            cost = best.C * step**cost_steps
            if not gamma_steps:
                near.append(Choice(best.kernel, cost))
            elif isinstance(best.kernel, RbfKernel) and not self.settings.gamma:
                near.append(Choice(RbfKernel(best.kernel.gamma * step**gamma_steps), cost))
        return near

    def _evaluate(
        self, choices: Iterable[Choice], folds: Sequence[int], may_stop: bool = False
    ) -> None:
        paths: dict[tuple[Kernel, int], list[float]] = defaultdict(list)
        for choice in sorted(set(choices), key=_simplicity):
            for fold in folds:
                if fold not in self.results[choice]:
                    paths[choice.kernel, fold].append(choice.C)
        learner = self.validation.learner
        for on_threads in (True, False):
            keys = [key for key in paths if learner(key[0]).on_threads == on_threads]
            tasks = [partial(_walk, self.validation, *key, paths[key], may_stop) for key in keys]
            walks = run_tasks(tasks, self.deadline, on_threads)
            for (kernel, fold), scores in zip(keys, walks, strict=True):
                for cost, score in zip(paths[kernel, fold], scores, strict=False):
                    self.results[Choice(kernel, cost)][fold] = score
                self.paths_done += 1
                self.run.searching(1 - 0.25 ** (self.paths_done / _USUAL_PATHS))

    def _fitted(self) -> list[Choice]:
        tried = [choice for choice, by_fold in self.results.items() if by_fold]
        return [choice for choice in tried if self._mean(choice) > FAILED]

    def _mean(self, choice: Choice, folds: Sequence[int] = ()) -> float:
        scores = self.results[choice]
        return float(np.mean([scores[fold] for fold in folds or scores if fold in scores]))

    def _rank(self, choice: Choice) -> tuple[Any, ...]:
        """Sorts the best first: most folds, then highest mean, then simplest."""
        worth = self._mean(choice) - _PRICE_OF_A_STEP * math.log(min(choice.C, 1e100), STEP)
        return -len(self.results[choice]), -round(worth, 9), *_simplicity(choice)

    def _best_of(self, kernel: str) -> Choice | None:
        fitted = [choice for choice in self._fitted() if choice.kernel.name == kernel]
        return min(fitted, key=self._rank, default=None)

    def _bests(self) -> list[Choice]:
        return [best for best in map(self._best_of, ("linear", "rbf")) if best]

    def _untried_choice(self) -> Choice:
        cost = self.settings.C or 1.0
        if self.settings.kernel == "linear":
            return Choice(LINEAR, cost)
        return Choice(RbfKernel(self.settings.gamma or self.unit), cost)

    def _has_hope(self, choice: Choice) -> bool:
        """Whether the scouting folds put it within about two standard errors of the best."""
        scouted = [each for each, by_fold in self.results.items() if self.scouts[0] in by_fold]
        best = max(self._mean(each, self.scouts) for each in scouted)
        loss = -best if self.settings.metric == "log-loss" else 1 - best
        margin = 2 * self.noise * math.sqrt(max(loss, self.noise**2))
        return self._mean(choice, self.scouts) > best - margin

    def _is_really_better(self, rbf: Choice, linear: Choice) -> bool:
        folds = self.results[rbf].keys() & self.results[linear].keys()
        gains = np.array([self.results[rbf][fold] - self.results[linear][fold] for fold in folds])
        error = 0.0
        if len(gains) > 1:
            error = gains.std(ddof=1) / math.sqrt(len(gains))
        return bool(gains.mean() > math.hypot(error, _LEAST_GAIN))


def _simplicity(choice: Choice) -> tuple[float, float]:
    return choice.C, gamma_of(choice.kernel) or 0.0


def _walk(
    validation: Validation, kernel: Kernel, fold: int, costs: list[float], may_stop: bool
) -> list[float]:
    """The metric on one fold for each C in turn. It ends early at a fit that fails."""
    data = validation.data
    metric = validation.settings.metric
    assert metric is not None
    held_out = data.folds.held_out(fold)
    found: list[float] = []
    try:
        for scores in validation.held_out_scores(kernel, costs, fold):
            found.append(goodness(metric, data.labels[held_out], scores, data.weights[held_out]))
            # A level start only means that C is still too small for anything to be learned.
            has_passed_its_best = len(set(found)) > 1 and np.argmax(found) < len(found) - 2
            if may_stop and has_passed_its_best:
                break
    except NotConvergedError:
        found += [FAILED] * (len(costs) - len(found))
    return found
