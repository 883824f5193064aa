"""The leave-one-out log loss of a least-squares SVM, and its gradient.

With G = K + ridge I and targets T, the machine's coefficients are A = G⁻¹ T. The score that row i
would get from a fit to the other rows is T_i - A_i / (G⁻¹)_ii (Cawley and Talbot, Neural Networks
17, 2004), so one inverse judges the kernel on every row.
"""

from dataclasses import dataclass

import numpy as np

from ...compute.arrays import Array, Floats, Ints
from ...compute.linear_algebra import inverse_cholesky
from ...models.svm.multiclass import softmax
from ..solvers.smooth.kernel import unit_kernel

_JITTER = 0.003  # keeps G positive definite in float32


@dataclass(frozen=True, kw_only=True)
class Gradient:
    """Of the mean loss, by the logarithm of each positive parameter."""

    weights: Floats  # (features,)
    sharpness: float
    ridge: float
    biases: Floats  # (classes,), by the biases themselves


def leave_one_out_gradient(
    features: Array, labels: Ints, *, ridge: float, sharpness: float, biases: Floats
) -> Gradient:
    """For weighted, centred float32 `features` (rows, features) under exp(-|x - y|² / 2).

    A row's probabilities are softmax(sharpness * its leave-one-out scores + biases).
    """
    count = len(labels)
    truth = np.eye(len(biases), dtype=np.float32)[labels]
    targets = truth - truth.mean(axis=0)

    kernel = unit_kernel(features, features)
    regularised = kernel.copy()
    regularised.flat[:: count + 1] += ridge + _JITTER
    root = inverse_cholesky(regularised)
    inverse = root.T @ root
    diagonal = inverse.diagonal()[:, None]
    coefficients = inverse @ targets
    scores = targets - coefficients / diagonal
    probabilities = softmax(sharpness * scores + biases, 1.0)

    # Back through the same steps. `by_x` is the loss's derivative by x.
    by_logits = ((probabilities - truth) / count).astype(np.float32)
    by_scores = sharpness * by_logits
    by_diagonal = (by_scores * coefficients / diagonal**2).sum(axis=1)
    pull = inverse @ (by_scores / diagonal)
    by_kernel = np.hstack([pull, coefficients]) @ np.hstack([coefficients, pull]).T / 2
    by_kernel -= (inverse * by_diagonal) @ inverse
    by_exponents = by_kernel * kernel
    along = np.einsum("ij,ij->j", features, by_exponents @ features)
    across = by_exponents.sum(axis=1) @ features**2
    return Gradient(
        weights=2.0 * (along - across),
        sharpness=float((by_scores * scores).sum()),
        ridge=float(np.trace(by_kernel)) * ridge,
        biases=by_logits.sum(axis=0),
    )
