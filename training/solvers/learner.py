"""What tuning and validation ask of any way to fit an SVM."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...compute.arrays import Floats, Ints, Matrix, is_dense
from ...errors import InputError, NotConvergedError
from ...models.svm.kernels import Kernel
from ...models.svm.machines import Machine
from ...models.svm.multiclass import Rule

_LARGEST_SUM_OF_SQUARES = 1e300  # leaves float64 room for the distances between rows


@dataclass(frozen=True, kw_only=True)
class Fit:
    machine: Machine
    support_vectors: int
    margin: float | None  # the narrowest width 2 / |w| of any output, in the kernel's space


class Learner(Protocol):
    """Holds features and labels. A fold is fitted by giving its held-out rows weight 0.

    A learner pickles as plain arrays, so it may be sent to another machine.
    """

    rule: Rule
    on_threads: bool  # whether several paths may run side by side in one process

    def path(self, weights: Floats, kernel: Kernel, costs: Sequence[float]) -> Iterator[Fit]:
        """A fit for each C of `costs`, which ascend, each starting from the one before."""


def output_classes(rule: Rule, classes: int) -> Ints:
    """The class that each output favours, and under one-vs-one its rival: (outputs, 1 or 2)."""
    if rule == "binary":
        return np.array([[1]])
    if rule == "ovr":
        return np.arange(classes)[:, None]
    return np.column_stack(np.triu_indices(classes, 1))


def check_magnitude(features: Matrix) -> None:
    """Refuse values whose products, which every kernel is made of, would overflow."""
    if is_dense(features):
        values = features.ravel(order="K")
    else:
        values = features.data
    with np.errstate(over="ignore"):
        sum_of_squares = float(values @ values)
    if not sum_of_squares < _LARGEST_SUM_OF_SQUARES:
        raise InputError(
            f"Values as large as {np.abs(values).max():.3g} overflow in the kernel: "
            "scale the columns."
        )


def margin_width(squared_norms: Floats) -> float | None:
    """2 / |w| for the longest w, or None if every w is zero."""
    largest = float(squared_norms.max())
    if largest > 0:
        return 2 / math.sqrt(largest)
    return None


def not_converged(cost: float) -> NotConvergedError:
    return NotConvergedError(
        f"The fit with C={cost:g} did not converge: scale the columns or choose a smaller C."
    )
