"""A linear SVM on every kind of column at once, in which each number may bend on a spline.

Its columns come in *blocks*, and each block has a *gain* that multiplies its features. A small gain
holds the block's weights near zero, as a small C would.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...compute.arrays import Floats, Sparse, csr, scale_columns
from ...compute.threads import parallel_map
from ...models.columns.encoding import Encoding
from ...models.columns.number import Number
from ...models.columns.vector import Vector
from ...models.svm.kernels import LINEAR
from ...models.svm.machines import Linear
from ...models.svm.multiclass import Rule, class_scores
from ..selection.training_set import TrainingSet
from ..solvers.learner import Fit
from ..solvers.linear.squared_hinge import SquaredHinge

Gains = Mapping[str, float]  # by the name of a column; one that is not named has 0

_KNOT_QUANTILES = (0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99)
_MOST_BENT_COLUMNS = 100  # more numbers than this stay straight
_DESCENT_TOLERANCE = 0.1  # LIBLINEAR's default; a closer fit changes next to no label


def with_splines(plain: Encoding, data: TrainingSet) -> Encoding:
    schema = plain.schema
    numbers = [at for at, column in enumerate(schema.columns) if isinstance(column, Number)]
    if len(numbers) > _MOST_BENT_COLUMNS:
        return plain
    knots = {}
    for at in numbers:
        values = schema.cells_of(data.rows, at)
        values = values[~np.isnan(values)]
        if len(values):
            knots[at] = np.unique(np.quantile(values, _KNOT_QUANTILES, method="nearest"))
            if len(knots[at]) == 1:  # a rare flag
                knots[at] = np.unique([values.min(), values.max()])
    return replace(plain, knots=knots)


class Additive:
    def __init__(
        self, encoding: Encoding, features: Sparse, data: TrainingSet, gains: Gains
    ) -> None:
        """`features` are those that `encoding` gives the rows of `data`."""
        schema = encoding.schema
        by_column = np.array([gains.get(name, 0.0) for name in schema.names])
        by_feature = by_column.repeat(np.diff(encoding.starts))
        self._gains = by_feature[by_feature > 0]
        if not by_feature.all():
            features = features[:, by_feature > 0]
        if (self._gains != 1).any():
            features = csr(scale_columns(features, self._gains))
        self._features = features
        self._data = data
        self.rule: Rule = "binary" if data.classes == 2 else "ovr"

        is_wide = any(
            by_column[at] and (at in schema.text_slots or isinstance(column, Vector))
            for at, column in enumerate(schema.columns)
        )
        tolerance = _DESCENT_TOLERANCE if is_wide else None
        self._learner = SquaredHinge(features, data.labels, self.rule, descent_tolerance=tolerance)
        self._weights = data.weights / data.weights.mean()

    def fit(self, cost: float) -> Fit:
        """To all the rows, with the gains taken into the weights."""
        fit = next(self._learner.path(self._weights, LINEAR, [cost]))
        assert isinstance(fit.machine, Linear)
        # The fit is far less exact than float32, in which the weights take half the space to store.
        weights = (fit.machine.weights * self._gains[:, None]).astype(np.float32)
        return replace(fit, machine=Linear(weights.astype(np.float64), fit.machine.intercepts))

    def path(self, folds: Sequence[int], costs: Sequence[float]) -> Iterator[list[Floats]]:
        """For each C in turn, the scores of each fold's rows from a fit that did not see them."""
        paths = [self._path_of(fold, costs) for fold in folds]
        for _ in costs:
            if self.rule == "binary":
                yield parallel_map(next, paths)
            else:  # its outputs are already fitted side by side
                yield [next(path) for path in paths]

    def _path_of(self, fold: int, costs: Sequence[float]) -> Iterator[Floats]:
        data = self._data
        held_out = self._features[data.folds.held_out(fold)]
        weights = self._weights * data.folds.is_trained_on(fold)
        for fit in self._learner.path(weights, LINEAR, costs):
            assert isinstance(fit.machine, Linear)
            margins = held_out @ fit.machine.weights + fit.machine.intercepts
            yield class_scores(margins, self.rule, data.classes)
