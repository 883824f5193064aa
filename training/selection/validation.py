"""A textbook SVM's learner for each kernel: what its search and its final fit both work on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

from ...compute.arrays import Floats, Ints, Matrix
from ...models.columns.encoding import Encoding
from ...models.svm.kernels import Kernel, RbfKernel
from ...models.svm.multiclass import Rule
from ...models.svm.scorer import Scorer
from ..settings import Settings
from ..solvers.learner import Fit, Learner
from ..solvers.linear.squared_hinge import SquaredHinge
from .training_set import TrainingSet

_MOST_PAIRED_CLASSES = 100  # past this, the pairs would far outnumber the rows of each


class Choice(NamedTuple):
    kernel: Kernel
    C: float


@dataclass(eq=False, kw_only=True)
class Validation:
    encoding: Encoding
    data: TrainingSet
    settings: Settings
    landmarks: Matrix | None = None
    searching: bool = False
    _learners: dict[str, Learner] = field(default_factory=dict)

    @cached_property
    def features(self) -> Matrix:
        return self.encoding.encode(self.data.rows)

    def learner(self, kernel: Kernel) -> Learner:
        if kernel.name not in self._learners:
            self._learners[kernel.name] = self._new_learner(kernel)
        return self._learners[kernel.name]

    def fit(self, choice: Choice) -> Fit:
        return next(self.learner(choice.kernel).path(self.data.weights, choice.kernel, [choice.C]))

    def held_out_scores(
        self, kernel: Kernel, costs: Sequence[float], fold: int
    ) -> Iterator[Floats]:
        """For each C, the scores of one fold's rows from a fit that did not see them."""
        data = self.data
        learner = self.learner(kernel)
        rows = data.rows[data.folds.held_out(fold)]
        weights = data.weights * data.folds.is_trained_on(fold)
        if not self.searching:
            # Under a small C, scores grow with the total weight. These will calibrate the final
            # model's, so the fold's rows must weigh as much as all of them do.
            weights *= data.weights.sum() / weights.sum()
        for fit in learner.path(weights, kernel, costs):
            scorer = Scorer(self.encoding, fit.machine, learner.rule, data.classes)
            yield scorer.decide(rows)[1]

    def _new_learner(self, kernel: Kernel) -> Learner:
        is_rbf = isinstance(kernel, RbfKernel)
        is_exact_rbf = is_rbf and self.landmarks is None
        rule = self._rule(is_exact_rbf)
        new_learner = partial(
            _learner,
            labels=self.data.labels,
            rule=rule,
            is_dual=is_exact_rbf or self.settings.wants_hinge,
            is_joint=self.settings.multiclass == "joint",
            searching=self.searching,
        )
        if not is_rbf or self.landmarks is None:
            return new_learner(self.features)
        from ..solvers.nystroem import Nystroem

        return Nystroem(self.features, self.landmarks, rule, new_learner)

    def _rule(self, is_exact_rbf: bool) -> Rule:
        if self.settings.multiclass is None and is_exact_rbf:
            return exact_rule(self.data.classes)
        if self.data.classes == 2:
            return "binary"
        if self.settings.multiclass == "ovo":
            return "ovo"
        return "ovr"


def exact_rule(classes: int) -> Rule:
    """How an exact RBF machine tells classes apart, unless the user says."""
    if classes == 2:
        return "binary"
    if classes <= _MOST_PAIRED_CLASSES:
        return "ovo"
    return "ovr"


def _learner(
    features: Matrix, *, labels: Ints, rule: Rule, is_dual: bool, is_joint: bool, searching: bool
) -> Learner:
    # Imported here, so that a linear model waits for neither numba nor joblib.
    if is_dual:
        from ..solvers.dual.hinge import Dual

        return Dual(features, labels, rule, searching=searching)
    if is_joint:
        from ..solvers.linear.crammer_singer import CrammerSinger

        return CrammerSinger(features, labels, rule)
    return SquaredHinge(features, labels, rule)
