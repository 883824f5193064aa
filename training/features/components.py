"""Principal components, which keep the distances between rows in fewer features."""

import numpy as np

from ...compute.arrays import Floats

MOST_COMPONENTS = 256
# The mean squared distance that may be cut off, on a scale where the kernel is exp(-distance / 2).
# A share of the variance would not do: one long direction can hold nearly all of it.
_NEGLIGIBLE_VARIANCE = 0.003


def principal_axes(features: Floats) -> Floats:
    """The unit axes that carry the distances, the longest first: (features, components)."""
    variances, axes = _all_axes(features - features.mean(axis=0))
    left_over = variances.sum() - variances.cumsum()
    allowed = _NEGLIGIBLE_VARIANCE * min(1, variances.sum())
    count = min(MOST_COMPONENTS, np.count_nonzero(left_over > allowed) + 1)
    return np.ascontiguousarray(axes[:, :count])


def _all_axes(centred: Floats) -> tuple[Floats, Floats]:
    """Variances and unit axes, the longest first, from the smaller of the two Gram matrices."""
    count, width = centred.shape
    if width <= count:
        squares, axes = np.linalg.eigh(centred.T @ centred)
    else:
        squares, scores = np.linalg.eigh(centred @ centred.T)
        axes = centred.T @ scores / np.sqrt(squares.clip(min=1e-12))
    return squares[::-1] / count, axes[:, ::-1]
