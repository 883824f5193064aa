"""The models among which the default is chosen, and how each is fitted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ...compute.arrays import WIDE, Array, dense
from ...compute.threads import parallel_map
from ...models.columns.encoding import Encoding
from ...models.columns.rows import Rows
from ...models.svm.kernels import Kernel, LinearKernel
from ...models.svm.multiclass import Rule
from ..features.components import MOST_COMPONENTS
from ..solvers.landmarks import favouring_rare_classes, landmarks
from ..solvers.learner import Fit, Learner
from ..solvers.linear.squared_hinge import SquaredHinge
from ..solvers.smooth.learners import SmoothLinear, SmoothRbf
from .training_set import TrainingSet
from .validation import exact_rule

_K_MEANS_ROUNDS = 3
_TILE_ROWS = 8192


class Size(NamedTuple):
    landmarks: int | None  # None for a linear machine, and for an exact one
    components: int  # at most


# Each rung takes about three times the work of the one before to score a row.
SIZES = (Size(32, 12), Size(64, 24), Size(128, 40), Size(256, 64), Size(512, 128), Size(1024, 256))
FULL_SIZE = Size(None, MOST_COMPONENTS)


@dataclass(frozen=True, kw_only=True)
class Design:
    """Everything about a model but its C."""

    features: Literal["plain", "learned"]
    kernel: Kernel
    size: Size

    @property
    def is_linear(self) -> bool:
        return isinstance(self.kernel, LinearKernel)

    @property
    def is_exact(self) -> bool:
        """Whether it is the textbook RBF machine, which may keep any row as a vector."""
        return not self.is_linear and self.size.landmarks is None

    @property
    def family(self) -> tuple[str, str]:
        return self.features, self.kernel.name

    def rule(self, classes: int) -> Rule:
        if self.is_exact:
            return exact_rule(classes)
        if classes == 2:
            return "binary"
        return "ovr"

    def loss(self, encoding: Encoding) -> str:
        if self.is_exact:
            return "hinge"
        if self.is_linear and encoding.features > WIDE:
            return "squared-hinge"  # whose solver keeps wide features sparse
        return "smooth-hinge"

    def path(
        self, encoding: Encoding, data: TrainingSet, costs: Sequence[float], seed: int
    ) -> Iterator[Fit]:
        """A fit to all of `data` for each C."""
        weights = data.weights / data.weights.mean()
        return self._learner(encoding, data, seed).path(weights, self.kernel, costs)

    def _learner(self, encoding: Encoding, data: TrainingSet, seed: int) -> Learner:
        rule = self.rule(data.classes)
        loss = self.loss(encoding)
        if loss == "squared-hinge":
            return SquaredHinge(encoding.encode(data.rows), data.labels, rule)
        if loss == "hinge":
            from ..solvers.dual.hinge import Dual  # few tables come to need it

            return Dual(dense(encoding.encode(data.rows)), data.labels, rule, searching=True)
        features = _in_float32(encoding, data.rows)
        if self.size.landmarks is None:
            return SmoothLinear(
                features=features, labels=data.labels, classes=data.classes, rule=rule
            )
        vectors = landmarks(
            features,
            self.size.landmarks,
            rounds=_K_MEANS_ROUNDS,
            seed=seed,
            chances=favouring_rare_classes(data.labels, data.weights),
        )
        return SmoothRbf(
            features=features,
            labels=data.labels,
            classes=data.classes,
            rule=rule,
            landmarks=dense(vectors),
        )


class Candidate(NamedTuple):
    design: Design
    C: float


def _in_float32(encoding: Encoding, rows: Rows) -> Array:
    """The rows' features, tile by tile, so that they are never all held in float64."""
    features = np.empty((len(rows), encoding.features), np.float32)

    def fill(top: int) -> None:
        tile = slice(top, top + _TILE_ROWS)
        features[tile] = dense(encoding.encode(rows[tile]))

    parallel_map(fill, range(0, len(rows), _TILE_ROWS))
    return features
