"""What is fitted to out-of-fold scores: the softmax's temperature, and a shift for recall."""

import math

import numpy as np

from ...compute.arrays import Floats, Ints
from ...models.svm.multiclass import softmax

_HOTTEST = 1e3  # times the spread of the scores: all but uniform, for scores that tell nothing


def fit_temperature(truth: Ints, scores: Floats, weights: Floats) -> float:
    """The T for which softmax(scores / T) has the least cross-entropy.

    As in Platt (1999), a row of a class with n rows has the target (n + 1) / (n + 2) and not 1, or
    T would fall to zero on separable data.
    """
    classes, scores = scores.shape[1], np.asfortranarray(scores)  # quicker to sum across
    own = scores[np.arange(len(truth)), truth]
    doubt = 1 / (np.bincount(truth)[truth] + 2)
    wanted = weights @ (own + doubt * ((scores.sum(axis=1) - own) / (classes - 1) - own))
    spread = float(np.ptp(scores)) or 1.0
    # The loss is convex in 1 / T, with a slope of the expected score less the wanted one.
    cold, hot = spread * 1e-6, spread * _HOTTEST
    for _ in range(16):
        middle = math.sqrt(cold * hot)
        expected = weights @ np.einsum("ij,ij->i", softmax(scores, middle), scores)
        cold, hot = (middle, hot) if expected > wanted else (cold, middle)
    return math.sqrt(cold * hot)


def recall_shift(own_scores: Floats, recall: float) -> float:
    """The least amount to add to a class's scores for `recall` of its rows to be above zero."""
    ranked = np.sort(own_scores)[::-1]
    last = float(ranked[math.ceil(recall * len(ranked) - 1e-9) - 1])
    return 0.0 if last > 0 else 1e-6 - last
