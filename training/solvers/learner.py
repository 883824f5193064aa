"""What tuning and validation ask of any way to fit an SVM."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Protocol

import numpy as np

from ...compute.arrays import Floats
from ...errors import NotConvergedError
from ...models.svm.kernels import Kernel
from ...models.svm.machines import Machine
from ...models.svm.multiclass import Rule


@dataclass(frozen=True)
class Fit:
    machine: Machine
    support_vectors: int
    margin: float | None  # the narrowest width 2 / |w| of any output, in the kernel's space


class Learner(Protocol):
    """Holds features and labels. A fold is fitted by giving its held-out rows weight 0."""

    rule: Rule
    on_threads: bool  # whether several paths may run side by side in one process

    def path(self, weights: Floats, kernel: Kernel, costs: Sequence[float]) -> Iterator[Fit]:
        """A fit for each C of `costs`, which ascend, each starting from the one before."""


def sides(rule: Rule, classes: int) -> Floats:
    """The side, +1 or -1, of each class in each output, or 0 if it takes no part."""
    if rule == "binary":
        return np.array([[-1.0, 1.0]])
    unit = np.eye(classes)
    if rule == "ovr":
        return 2 * unit - 1
    return np.array([unit[i] - unit[j] for i, j in combinations(range(classes), 2)])


def margin_width(squared_norms: Floats) -> float | None:
    largest = float(squared_norms.max())
    return 2 / largest**0.5 if largest > 0 else None


def not_converged(cost: float) -> NotConvergedError:
    return NotConvergedError(
        f"The fit with C={cost:g} did not converge: scale the columns or choose a smaller C."
    )
