"""An RBF SVM on a budget: a linear SVM on Nyström features (Williams and Seeger, 2001).

For landmarks L, the features K(x, L) K(L, L)^-1/2 have products that approximate the kernel K.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...compute.arrays import Floats, Matrix
from ...compute.threads import checkpoint, parallel_map
from ...models.svm.kernel_blocks import KernelTo
from ...models.svm.kernels import LINEAR, Kernel, RbfKernel
from ...models.svm.machines import Linear, Rbf
from ...models.svm.multiclass import Rule
from .learner import Fit, Learner

_WEAKEST_DIRECTION = 1e-8  # of the largest eigenvalue; weaker ones would need huge coefficients
_TILE_ROWS = 1024


class _Approximation(NamedTuple):
    whitening: Floats  # K(L, L)^-1/2, as (landmarks, directions)
    learner: Learner  # on the Nyström features


class Nystroem:
    """A `Learner` whose machines have the landmarks as their vectors.

    `linear` makes the learner that is given the Nyström features.
    """

    def __init__(
        self,
        features: Matrix,
        vectors: Matrix,
        rule: Rule,
        linear: Callable[[Matrix], Learner],
    ) -> None:
        self.features = features
        self.vectors = vectors
        self.rule = rule
        self.linear = linear
        self.on_threads = linear(np.zeros((features.shape[0], 1))).on_threads
        self._approximations: dict[RbfKernel, _Approximation] = {}

    def path(self, weights: Floats, kernel: Kernel, costs: Sequence[float]) -> Iterator[Fit]:
        assert isinstance(kernel, RbfKernel)
        if kernel not in self._approximations:
            self._approximations[kernel] = self._approximate(kernel)
        whitening, learner = self._approximations[kernel]
        count = self.vectors.shape[0]
        for fit in learner.path(weights, LINEAR, costs):
            assert isinstance(fit.machine, Linear)
            machine = Rbf(
                vectors=self.vectors,
                coefficients=np.ascontiguousarray((whitening @ fit.machine.weights).T),
                groups=np.array([count]),
                intercepts=fit.machine.intercepts,
                kernel=kernel,
            )
            yield Fit(machine=machine, support_vectors=count, margin=fit.margin)

    def _approximate(self, kernel: RbfKernel) -> _Approximation:
        to_landmarks = KernelTo(self.vectors, kernel.gamma)
        eigenvalues, directions = np.linalg.eigh(to_landmarks(self.vectors))
        is_strong = eigenvalues > _WEAKEST_DIRECTION * eigenvalues[-1]
        whitening = directions[:, is_strong] / np.sqrt(eigenvalues[is_strong])
        mapped = np.empty((self.features.shape[0], whitening.shape[1]), np.float32)

        def map_tile(top: int) -> None:
            checkpoint()
            tile = slice(top, top + _TILE_ROWS)
            mapped[tile] = to_landmarks(self.features[tile]) @ whitening

        parallel_map(map_tile, range(0, len(mapped), _TILE_ROWS))
        return _Approximation(whitening, self.linear(mapped))
