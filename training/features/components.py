"""Principal components, which keep the distances between rows in fewer features."""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Floats

MOST_COMPONENTS = 256
# The mean squared distance that may be cut off, on a scale where the kernel is exp(-distance / 2).
# A share of the variance would not do: one long direction can hold nearly all of it.
_NEGLIGIBLE_TO_RBF = 0.003
_NEGLIGIBLE_TO_LINEAR = 0.00003  # a linear machine can make much of a short direction


class Components(NamedTuple):
    axes: Floats  # (features, components), of unit length, the longest direction first
    for_rbf: int  # how many of them an RBF kernel can feel


def principal_components(features: Floats) -> Components:
    variances, axes = _all_axes(features - features.mean(axis=0))
    left_over = (variances.sum() - variances.cumsum()) / (min(1, variances.sum()) or 1)

    def count(negligible: float) -> int:
        return min(MOST_COMPONENTS, int(np.count_nonzero(left_over > negligible)) + 1)

    return Components(
        axes=np.ascontiguousarray(axes[:, : count(_NEGLIGIBLE_TO_LINEAR)]),
        for_rbf=count(_NEGLIGIBLE_TO_RBF),
    )


def _all_axes(centred: Floats) -> tuple[Floats, Floats]:
    """Variances and unit axes, the longest first, from the smaller of the two Gram matrices."""
    count, width = centred.shape
    if width <= count:
        squares, axes = np.linalg.eigh(centred.T @ centred)
    else:
        squares, scores = np.linalg.eigh(centred @ centred.T)
        axes = centred.T @ scores / np.sqrt(squares.clip(min=1e-12))
    return squares[::-1] / count, axes[:, ::-1]
