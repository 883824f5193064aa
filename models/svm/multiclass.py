"""From a machine's outputs to one score per class, and from scores to probabilities."""

from collections.abc import Callable
from functools import cache
from typing import Literal, TypeAlias

import numpy as np

from ...compute.arrays import Floats

# How outputs become a label. "vote" is one-vs-one that breaks ties as LIBSVM does.
Rule: TypeAlias = Literal["binary", "ovr", "ovo", "vote"]

_BOTH_SIGNS: Floats = np.array([-1.0, 1.0])


def class_scores(margins: Floats, rule: Rule, classes: int) -> Floats:
    if rule == "binary":
        return margins * _BOTH_SIGNS
    return margins if rule == "ovr" else _worst_margins()(margins, classes)


def softmax(scores: Floats, temperature: float) -> Floats:
    if scores.shape[1] < 8:  # numpy is slow to reduce many short rows
        scores = np.asfortranarray(scores)
    with np.errstate(over="ignore", invalid="ignore"):
        odds = np.exp((scores - scores.max(axis=1, keepdims=True)) / temperature)
    probabilities: Floats = odds / odds.sum(axis=1, keepdims=True)
    return probabilities


@cache
def _worst_margins() -> Callable[[Floats, int], Floats]:
    from .pairs import worst_margins  # numba is slow to import, and most linear models need none

    return worst_margins
