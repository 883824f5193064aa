"""The search for kernel, C and gamma, on a grid with steps of 4 that grows where it must.

1. Scout: every gamma walks up its Cs on one fold, and stops once it has passed its best.
2. Confirm: the most promising settings get all the folds.
3. Climb: the best one's neighbours get all the folds, until none is better.
4. Refine: so do its neighbours at half a step.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ...compute.threads import StoppedError
from ...errors import NotConvergedError
from ..assessment.metrics import goodness
from ..features.scaling import total_variance
from .tasks import Deadline, run_tasks
from .validation import Choice, Validation

STEP = 4.0
_SCOUT_ROWS = 500  # held-out rows, at least, on which a setting may be dropped
_PROMISING = 6
_MAX_CLIMBS = 8
_PRICE_OF_A_STEP = 0.0002  # a larger C is slower to fit, so it must earn its place
_LEAST_GAIN = 0.001  # RBF must beat linear by this, and by the standard error of the difference

FAILED = -math.inf


class Search:
    def __init__(
        self, candidates: Validation, deadline: Deadline, progress: Callable[[float], None]
    ) -> None:
        self.candidates, self.deadline, self.progress = candidates, deadline, progress
        self.settings, self.timed_out = candidates.settings, False
        self.results: dict[Choice, dict[int, float]] = defaultdict(dict)
        sizes = np.bincount(candidates.folds[candidates.folds >= 0])
        self.folds: list[int] = np.flatnonzero(sizes).tolist()
        self.scouts = self.folds[: int((np.cumsum(sizes) < _SCOUT_ROWS).sum()) + 1]
        self.noise = 1 / math.sqrt(max(1, int(sizes[self.scouts].sum())))
        self.unit = 2.0 ** -round(math.log2(total_variance(candidates.features)))

    def run(self) -> Choice:
        try:
            if self.folds:
                self._explore()
        except StoppedError:
            self.timed_out = True
        linear, rbf = self._best("linear"), self._best("rbf")
        if linear and rbf:
            return rbf if self._is_really_better(rbf, linear) else linear
        gamma = None if self.settings.kernel == "linear" else self.settings.gamma or self.unit
        return linear or rbf or Choice(gamma, self.settings.C or 1.0)

    def record(self) -> list[dict[str, Any]]:
        """Each setting tried, with its mean over the folds that it got."""
        sign = -1 if self.settings.metric == "log-loss" else 1
        return [
            {"gamma": c.gamma, "C": c.C, "folds": len(folds), "score": sign * self._mean(c)}
            for c, folds in sorted(self.results.items(), key=lambda item: _simplicity(item[0]))
            if folds and self._mean(c) > FAILED
        ]

    def _explore(self) -> None:
        self._evaluate(self._grid(), self.scouts, (0.0, 0.4), may_stop=True)
        ranked = sorted(filter(self.results.get, self.results), key=self._rank)
        ranked = [choice for choice in ranked if not self._is_hopeless(choice)]
        promising = [choice for choice in ranked if choice.gamma][:_PROMISING]
        promising += [choice for choice in ranked if not choice.gamma][:2]
        self._evaluate(promising, self.folds, (0.4, 0.7))
        for climb in range(1, _MAX_CLIMBS + 1):
            bests = [best for best in map(self._best, ("linear", "rbf")) if best]
            near = [c for best in bests if not self._is_hopeless(best) for c in self._near(best)]
            near = [c for c in near if len(self.results[c]) < len(self.folds)]
            start, middle, end = (0.9 - 0.2 / step for step in (climb, climb + 0.3, climb + 1))
            self._evaluate(near, self.scouts, (start, middle))
            self._evaluate([c for c in near if not self._is_hopeless(c)], self.folds, (middle, end))
            if all(self._best(best.kernel) == best for best in bests):
                break
        if (best := self._best("rbf")) and not self._is_hopeless(best):
            self._evaluate(self._near(best, math.sqrt(STEP)), self.folds, (0.9, 1.0))

    def _grid(self) -> list[Choice]:
        def around(given: float | None, unit: float, powers: range) -> list[float]:
            return [given] if given else [unit * STEP**power for power in powers]

        grid, settings = [], self.settings
        if settings.kernel != "linear":
            gammas = around(settings.gamma, self.unit, range(2, -3, -1))
            grid += [Choice(g, C) for g in gammas for C in around(settings.C, 1.0, range(-1, 6))]
        if settings.kernel != "rbf":
            grid += [Choice(None, C) for C in around(settings.C, self.unit, range(-1, 5))]
        return grid

    def _near(self, best: Choice, step: float = STEP) -> list[Choice]:
        """Neighbours on the axes, and along the valley where a smaller gamma needs a larger C."""
        moves = [(0, 1), (0, -1), (1, 0), (-1, 0), (1, -1), (-1, 1), (1, -2), (-1, 2)]
        return [
            Choice(best.gamma and best.gamma * step**g, best.C * step**c)
            for g, c in moves
            if not (g and (self.settings.gamma or not best.gamma)) and not (c and self.settings.C)
        ]

    def _evaluate(
        self,
        choices: Iterable[Choice],
        folds: Sequence[int],
        span: tuple[float, float],
        may_stop: bool = False,
    ) -> None:
        paths: dict[tuple[float | None, int], list[float]] = defaultdict(list)
        for choice in sorted(set(choices), key=_simplicity):
            for fold in folds:
                if fold not in self.results[choice]:
                    paths[choice.gamma, fold].append(choice.C)
        done, learner = 0, self.candidates.learner
        for on_threads in (True, False):
            keys = [key for key in paths if learner(key[0]).on_threads == on_threads]
            tasks = [partial(_walk, self.candidates, *key, paths[key], may_stop) for key in keys]
            walks = run_tasks(tasks, self.deadline, on_threads)
            for (gamma, fold), scores in zip(keys, walks, strict=True):
                for cost, score in zip(paths[gamma, fold], scores, strict=False):
                    self.results[Choice(gamma, cost)][fold] = score
                done += 1
                self.progress(span[0] + (span[1] - span[0]) * done / len(paths))

    def _mean(self, choice: Choice, folds: Sequence[int] = ()) -> float:
        scores = self.results[choice]
        return float(np.mean([scores[fold] for fold in folds or scores if fold in scores]))

    def _rank(self, choice: Choice) -> tuple[Any, ...]:
        """Sorts the best first: most folds, then highest mean, then simplest."""
        worth = self._mean(choice) - _PRICE_OF_A_STEP * math.log(min(choice.C, 1e100), STEP)
        return -len(self.results[choice]), -round(worth, 9), *_simplicity(choice)

    def _best(self, kernel: str) -> Choice | None:
        tried = [c for c, folds in self.results.items() if folds and c.kernel == kernel]
        return min((c for c in tried if self._mean(c) > FAILED), key=self._rank, default=None)

    def _is_hopeless(self, choice: Choice) -> bool:
        """Whether the scouting folds put it about two standard errors behind the best."""
        scouted = [c for c, folds in self.results.items() if self.scouts[0] in folds]
        best = max(self._mean(c, self.scouts) for c in scouted)
        loss = -best if self.settings.metric == "log-loss" else 1 - best
        margin = 2 * self.noise * math.sqrt(max(loss, self.noise**2))
        return not self._mean(choice, self.scouts) > best - margin

    def _is_really_better(self, rbf: Choice, linear: Choice) -> bool:
        folds = self.results[rbf].keys() & self.results[linear].keys()
        gains = np.array([self.results[rbf][fold] - self.results[linear][fold] for fold in folds])
        error = gains.std(ddof=1) / math.sqrt(len(gains)) if len(gains) > 1 else 0.0
        return bool(gains.mean() > math.hypot(error, _LEAST_GAIN))


def _simplicity(choice: Choice) -> tuple[float, float]:
    return choice.C, choice.gamma or 0.0


def _walk(
    candidates: Validation, gamma: float | None, fold: int, costs: list[float], may_stop: bool
) -> list[float]:
    """The metric on one fold for each C in turn. It ends early at a fit that fails."""
    assert candidates.settings.metric is not None
    held_out = candidates.folds == fold
    truth, weights = candidates.labels[held_out], candidates.weights[held_out]
    found: list[float] = []
    with suppress(NotConvergedError):
        for scores in candidates.held_out_scores(gamma, costs, fold):
            found.append(goodness(candidates.settings.metric, truth, scores, weights))
            # A level start only means that C is still too small for anything to be learned.
            if may_stop and len(set(found)) > 1 and np.argmax(found) < len(found) - 2:
                return found
        return found
    return found + [FAILED] * (len(costs) - len(found))
