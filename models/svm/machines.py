"""The two kinds of fitted SVM, as plain arrays over encoded features.

A machine has one *output* for two classes (positive for the second), one per class for
one-vs-rest, and one per pair for one-vs-one.
"""

from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from ...compute.arrays import Floats, Ints, Matrix
from .kernels import LINEAR, LinearKernel, RbfKernel


def pair_outputs(classes: int) -> Ints:
    """The output of each pair of classes, in either order: (classes, classes)."""
    pairs = np.zeros((classes, classes), np.intp)
    pairs[np.triu_indices(classes, 1)] = np.arange(classes * (classes - 1) // 2)
    return pairs + pairs.T


@dataclass(frozen=True, eq=False)
class Linear:
    """margins = features @ weights + intercepts."""

    kernel: ClassVar[LinearKernel] = LINEAR

    weights: Floats  # (features, outputs)
    intercepts: Floats  # (outputs,)


@dataclass(frozen=True, eq=False)
class Rbf:
    """Vectors whose margins are sums of coefficient * kernel(row, vector).

    With one group, coefficient row j feeds output j. One-vs-one machines use LIBSVM's layout
    instead: a group per class, whose row j is for its pair with the j-th *other* class.
    """

    vectors: Matrix  # (vectors, features), sorted by group
    coefficients: Floats  # (outputs or classes - 1, vectors)
    groups: Ints  # the number of vectors in each group
    intercepts: Floats  # (outputs,)
    kernel: RbfKernel

    @property
    def targets(self) -> Ints:
        """The output that each group's coefficient rows feed: (groups, coefficient rows)."""
        classes = len(self.groups)
        if classes == 1:
            return np.arange(len(self.intercepts))[None]
        is_other = ~np.eye(classes, dtype=bool)
        return pair_outputs(classes)[is_other].reshape(classes, -1)


Machine: TypeAlias = Linear | Rbf
