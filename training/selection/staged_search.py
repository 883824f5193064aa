"""The search for the default model. Each stage spends less on the families that are behind.

1. Each family (plain or learned features, linear or RBF) finds its C on a few scouting folds.
2. The RBF families that are not far behind climb to their best gamma.
3. Those that are then close to the best grow or shrink, for as long as that pays.
4. The finalists get all the folds.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ...compute.threads import StoppedError
from ...models.svm.kernels import LINEAR, RbfKernel
from ..features.spaces import LEARNED_GAMMA
from .candidates import FULL_SIZE, SIZES, Candidate, Design, Size
from .run import VALIDATION_ROWS
from .trials import Trials

SCOUT_ROWS = 1000
MOST_PLAIN_RBF_FEATURES = 2048
MOST_EXACT_ROWS = 50_000

_COST_STEP = 4.0
_FIRST_COST = 4.0
_LOWEST_COST = 4.0**-6
_HIGHEST_COST = 4.0**6
_GAMMA_STEP = 2.0
_MAX_CLIMBS = 10
_LEAST_GAIN = 0.004  # in the objective, for which another step is taken

_FIRST_LANDMARKS = 128
_FEW_CLASSES = 8  # more start with twice the landmarks
_ROWS_PER_LANDMARK = 3  # with fewer, more landmarks could add little
_WORTH_SHRINKING = 0.006
# Where classes hardly overlap and many landmarks pay, the exact machine may do better still.
_EXACT_FROM_LANDMARKS = 512
_NEARLY_SEPARABLE = 0.18  # the share of errors
_SEPARABLE = 0.02
_FEWEST_EXACT_ROWS = 3000  # landmarks suffice for fewer, and need no solver to be compiled
_QUICK_EXACT_ROWS = 20_000

# How far behind the best a family may be, in the objective, and still go on to each stage.
_WORTH_A_GAMMA = 0.12
_WORTH_A_SIZE = 0.06
_WORTH_ALL_FOLDS = 0.03
_FINALISTS = 3

Moves = Callable[[Candidate], list[Design]]


class StagedSearch:
    def __init__(self, trials: Trials) -> None:
        self.trials = trials
        self.settings = trials.settings
        self.scouts = trials.data.folds.first(SCOUT_ROWS)
        self.folds = trials.data.folds.first(VALIDATION_ROWS)

    def best(self) -> Candidate:
        starts = self._starts()
        self.trials.run.searching(0)
        try:
            if self.folds:
                self._explore(starts)
        except StoppedError:
            self.trials.run.note("The time limit cut the search short.")
        for folds in (self.folds, self.scouts, self.scouts[:1]):
            tried = self.trials.tried(folds)
            if tried:
                return self._best_of(tried, folds)
        return starts[0]

    def _explore(self, starts: list[Candidate]) -> None:
        if self.settings.features == "learned" or len(self.scouts) == 1:
            # Two folds take no longer than one, if there is a second core.
            self.trials.learn_features(self.folds[:2])
        self._find_costs(starts)
        self._climb(_other_gammas, within=_WORTH_A_GAMMA)
        if not self.settings.budget:
            self._climb(self._other_sizes, within=_WORTH_A_SIZE)
        paths = {finalist.design: _around(finalist.C) for finalist in self._finalists()}
        self.trials.evaluate(paths, self.folds)

    def _finalists(self) -> list[Candidate]:
        """The leaders that are close to the best, and then the next best designs."""
        limit = self._lowest_objective() + _WORTH_ALL_FOLDS
        close = [each for each in self.trials.tried(self.scouts) if self._objective(each) <= limit]
        finalists: dict[Design, Candidate] = {}
        for candidate in self._leaders(_WORTH_ALL_FOLDS):
            finalists[candidate.design] = candidate
        for candidate in sorted(close, key=self._objective):
            is_cheap = (candidate.design.size.landmarks or math.inf) < _EXACT_FROM_LANDMARKS
            if len(finalists) < _FINALISTS and is_cheap:
                finalists.setdefault(candidate.design, candidate)
        return list(finalists.values())

    def _starts(self) -> list[Candidate]:
        """The simplest first."""
        size = _first_size(self.trials.data.classes)
        if self.settings.budget:
            size = Size(self.settings.budget, FULL_SIZE.components)
        may_be_plain = self.settings.features != "learned"
        designs = []
        if self.settings.kernel != "rbf":
            if may_be_plain:
                designs.append(Design(features="plain", kernel=LINEAR, size=FULL_SIZE))
            designs.append(Design(features="learned", kernel=LINEAR, size=FULL_SIZE))
        if self.settings.kernel != "linear":
            if may_be_plain and self.trials.plain.features <= MOST_PLAIN_RBF_FEATURES:
                kernel = RbfKernel(self.trials.plain_space.gamma)
                designs.append(Design(features="plain", kernel=kernel, size=size))
            designs.append(Design(features="learned", kernel=RbfKernel(LEARNED_GAMMA), size=size))
        return [Candidate(design, self._first_cost(design)) for design in designs]

    def _first_cost(self, design: Design) -> float:
        if design.is_linear and design.features == "plain":
            # Standardised rows are longer than the others, by the number of their features.
            return _FIRST_COST / _COST_STEP ** round(
                math.log(self.trials.plain.features, _COST_STEP)
            )
        return _FIRST_COST

    def _find_costs(self, guesses: Iterable[Candidate]) -> None:
        """Try the Cs around each guess, and go on for as long as the best is at an end."""
        paths = {guess.design: _around(guess.C) for guess in guesses}
        while paths:
            self.trials.evaluate(paths, self.scouts)
            further = {design: self._further_costs(design) for design in paths}
            paths = {design: costs for design, costs in further.items() if costs}

    def _further_costs(self, design: Design) -> list[float]:
        tried = [each for each in self.trials.tried(self.scouts) if each.design == design]
        tried.sort(key=lambda each: each.C)
        best = self._best_of(tried, self.scouts)
        if best == tried[0]:
            neighbour = tried[1]
            step = 1 / _COST_STEP
        elif best == tried[-1]:
            neighbour = tried[-2]
            step = _COST_STEP
        else:
            return []
        gain = self._objective(neighbour) - self._objective(best)
        # Each step gains less than the last, so this bounds what two more can bring.
        can_lead = self._objective(best) - 2 * gain < self._lowest_objective() + _WORTH_A_GAMMA
        if gain > _LEAST_GAIN and can_lead and _LOWEST_COST < best.C < _HIGHEST_COST:
            return [best.C * step, best.C * step**2]
        return []

    def _climb(self, moves: Moves, *, within: float) -> None:
        """Move each RBF family's leader to its best neighbour, for as long as that gains.

        A family stops once it is no longer `within` that much of the best.
        """
        climbing = [leader for leader in self._leaders(within) if not leader.design.is_linear]
        for _ in range(_MAX_CLIMBS):
            known = {each.design for each in self.trials.tried(self.scouts)}
            self._find_costs(
                Candidate(design, leader.C)
                for leader in climbing
                for design in moves(leader)
                if design not in known
            )
            gaining = [
                each.design.family for each in climbing if self._gain_over(each) > _LEAST_GAIN
            ]
            climbing = [each for each in self._leaders(within) if each.design.family in gaining]

    def _other_sizes(self, leader: Candidate) -> list[Design]:
        design = leader.design
        # A model that has grown can afford a narrower kernel.
        _, narrower = _other_gammas(leader)
        if design.size.landmarks is None:
            return [narrower]
        rows = len(self.trials.data)
        rung = SIZES.index(design.size)
        verdict = self.trials.verdict(leader, self.scouts)
        sizes = []
        if rung and verdict.price_of_work > _WORTH_SHRINKING:
            sizes.append(SIZES[rung - 1])
        # The exact machine is quick to fit where few rows lie near the boundary.
        is_separable = verdict.error < _SEPARABLE
        has_outgrown_landmarks = (
            design.size.landmarks >= _EXACT_FROM_LANDMARKS and verdict.error < _NEARLY_SEPARABLE
        )
        is_exact_quicker = False
        if _FEWEST_EXACT_ROWS < rows <= MOST_EXACT_ROWS and (
            is_separable or has_outgrown_landmarks
        ):
            sizes.append(FULL_SIZE)
            has_grown = design.size.landmarks > _FIRST_LANDMARKS
            is_exact_quicker = is_separable and has_grown and rows <= _QUICK_EXACT_ROWS
        if rows > _ROWS_PER_LANDMARK * design.size.landmarks and not is_exact_quicker:
            sizes += SIZES[rung + 1 : rung + 2]
        return [narrower, *(replace(design, size=size) for size in sizes)]

    def _leaders(self, margin: float) -> list[Candidate]:
        """The best of each family that is within `margin` of the best of all."""
        families = dict.fromkeys(each.design.family for each in self.trials.tried(self.scouts))
        limit = self._lowest_objective() + margin
        return [each for each in map(self._leader_of, families) if self._objective(each) <= limit]

    def _leader_of(self, family: tuple[str, str]) -> Candidate:
        tried = self.trials.tried(self.scouts)
        return self._best_of([each for each in tried if each.design.family == family], self.scouts)

    def _gain_over(self, former: Candidate) -> float:
        return self._objective(former) - self._objective(self._leader_of(former.design.family))

    def _best_of(self, candidates: Iterable[Candidate], folds: Sequence[int]) -> Candidate:
        return min(candidates, key=lambda each: self.trials.verdict(each, folds).objective)

    def _objective(self, candidate: Candidate) -> float:
        return self.trials.verdict(candidate, self.scouts).objective

    def _lowest_objective(self) -> float:
        return min(map(self._objective, self.trials.tried(self.scouts)))


def _first_size(classes: int) -> Size:
    wanted = max(_FIRST_LANDMARKS, classes)
    if classes > _FEW_CLASSES:
        wanted = max(2 * _FIRST_LANDMARKS, classes)
    return next((size for size in SIZES if (size.landmarks or 0) >= wanted), SIZES[-1])


def _around(cost: float) -> list[float]:
    return [cost / _COST_STEP, cost, cost * _COST_STEP]


def _other_gammas(leader: Candidate) -> list[Design]:
    design = leader.design
    assert isinstance(design.kernel, RbfKernel)
    gammas = (design.kernel.gamma / _GAMMA_STEP, design.kernel.gamma * _GAMMA_STEP)
    return [replace(design, kernel=RbfKernel(gamma)) for gamma in gammas]
