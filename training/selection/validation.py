"""Labelled rows with a learner for each kernel: what the search and the final fit both work on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

from ...compute.arrays import Floats, Ints, Matrix
from ...models.columns.encoding import Encoding
from ...models.svm.kernels import LINEAR, Kernel, RbfKernel
from ...models.svm.multiclass import Rule
from ...models.svm.scorer import Scorer
from ..settings import Settings
from ..solvers.learner import Fit, Learner
from ..solvers.linear.squared_hinge import SquaredHinge


class Choice(NamedTuple):
    gamma: float | None  # None for the linear kernel
    C: float

    @property
    def kernel(self) -> str:
        return "linear" if self.gamma is None else "rbf"


@dataclass(eq=False)
class Validation:
    encoding: Encoding
    rows: Matrix
    labels: Ints
    weights: Floats
    folds: Ints
    settings: Settings
    landmarks: Matrix | None = None
    searching: bool = False
    _learners: dict[bool, Learner] = field(default_factory=dict)

    @cached_property
    def features(self) -> Matrix:
        return self.encoding.encode(self.rows)

    @cached_property
    def classes(self) -> int:
        return int(self.labels.max()) + 1

    def learner(self, gamma: float | None) -> Learner:
        is_rbf = gamma is not None
        if is_rbf not in self._learners:
            self._learners[is_rbf] = self._new_learner(is_rbf)
        return self._learners[is_rbf]

    def fit(self, choice: Choice) -> Fit:
        return next(
            self.learner(choice.gamma).path(self.weights, _kernel(choice.gamma), [choice.C])
        )

    def held_out_scores(
        self, gamma: float | None, costs: Sequence[float], fold: int
    ) -> Iterator[Floats]:
        """For each C, the scores of one fold's rows from a fit to the other folds."""
        learner, is_held_out = self.learner(gamma), self.folds == fold
        rows = self.rows[is_held_out]
        for fit in learner.path(self.weights * ~is_held_out, _kernel(gamma), costs):
            yield Scorer(self.encoding, fit.machine, learner.rule, self.classes).decide(rows)[1]

    def _new_learner(self, is_rbf: bool) -> Learner:
        is_exact = is_rbf and self.landmarks is None
        multiclass = self.settings.multiclass or ("ovo" if is_exact else "ovr")
        rule: Rule = "binary" if self.classes == 2 else "ovo" if multiclass == "ovo" else "ovr"
        make = partial(
            _learner,
            labels=self.labels,
            rule=rule,
            is_dual=is_exact or self.settings.wants_hinge,
            joint=multiclass == "joint",
            searching=self.searching,
        )
        if not is_rbf or is_exact:
            return make(self.features)
        from ..solvers.nystroem import Nystroem

        return Nystroem(self.features, self.landmarks, rule, make)


def _kernel(gamma: float | None) -> Kernel:
    return LINEAR if gamma is None else RbfKernel(gamma)


def _learner(
    features: Matrix, labels: Ints, rule: Rule, is_dual: bool, joint: bool, searching: bool
) -> Learner:
    # Imported here, so that a linear model waits for neither numba nor joblib.
    if is_dual:
        from ..solvers.dual.hinge import Dual

        return Dual(features, labels, rule, searching=searching)
    if joint:
        from ..solvers.linear.crammer_singer import CrammerSinger

        return CrammerSinger(features, labels, rule)
    return SquaredHinge(features, labels, rule)
