"""Smooth SVMs as `Learner`s: a linear one, and an RBF one whose vectors are a few landmarks.

The second is the reduced SVM of Lee and Mangasarian (SDM 2001). Every row counts in its loss, but
only the landmarks have coefficients, so the model is small and quick whatever the table's size.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ....compute.arrays import Array, Floats, Ints
from ....compute.threads import checkpoint, parallel_map
from ....models.svm.kernels import Kernel, RbfKernel
from ....models.svm.machines import Linear, Rbf
from ....models.svm.multiclass import Rule
from ..learner import Fit, margin_width, output_classes
from .kernel import unit_kernel
from .problem import TILE_CELLS, SmoothProblem

# Added to the landmarks' own kernel. Without it, close landmarks would get huge coefficients of
# opposite signs, which float32 could not add up.
_JITTER = 1e-4


@dataclass(kw_only=True)
class _Smooth:
    features: Array  # (rows, features), dense
    labels: Ints
    classes: int
    rule: Rule  # binary or ovr
    on_threads: bool = True

    def _problem(self, design: Array, penalty: Floats, weights: Floats) -> SmoothProblem:
        return SmoothProblem(
            design=design,
            penalty=penalty,
            sides=np.where(
                output_classes(self.rule, self.classes) == np.arange(self.classes), 1, -1
            ),
            labels=self.labels,
            weights=weights,
        )


@dataclass(kw_only=True)
class SmoothLinear(_Smooth):
    def path(self, weights: Floats, kernel: Kernel, costs: Sequence[float]) -> Iterator[Fit]:
        design = self.features.astype(np.float32)
        for solution in self._problem(design, np.eye(design.shape[1]), weights).path(costs):
            yield Fit(
                machine=Linear(solution.coefficients, solution.intercepts),
                support_vectors=len(design),  # a smooth loss leaves no row out
                margin=margin_width(solution.squared_norms),
            )


@dataclass(kw_only=True)
class SmoothRbf(_Smooth):
    landmarks: Floats  # (landmarks, features)

    def path(self, weights: Floats, kernel: Kernel, costs: Sequence[float]) -> Iterator[Fit]:
        assert isinstance(kernel, RbfKernel)
        count = len(self.landmarks)
        centre = self.landmarks.mean(axis=0)
        stretch = math.sqrt(2 * kernel.gamma)
        points = (self.landmarks - centre) * stretch
        penalty = unit_kernel(points, points) + _JITTER * np.eye(count)

        design = np.empty((len(self.features), count), np.float32)
        step = TILE_CELLS // count

        def fill(top: int) -> None:
            checkpoint()
            rows = (self.features[top : top + step] - centre) * stretch
            unit_kernel(
                rows.astype(np.float32), points.astype(np.float32), design[top : top + step]
            )

        parallel_map(fill, range(0, len(design), step))
        for solution in self._problem(design, penalty, weights).path(costs):
            machine = Rbf(
                vectors=self.landmarks,
                coefficients=np.ascontiguousarray(solution.coefficients.T),
                groups=np.array([count]),
                intercepts=solution.intercepts,
                kernel=kernel,
            )
            margin = margin_width(solution.squared_norms)
            yield Fit(machine=machine, support_vectors=count, margin=margin)
