"""Scores of labelled rows, kept with a model so that its decision rule can change without data."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..compute.arrays import Floats, Ints

_MOST_STORED_SCORES = 200_000  # rows times classes, which keeps a stored model small


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldOut:
    """It holds none of the rows' inputs. The scores are without the shifts of a decision rule."""

    labels: Ints  # (rows,)
    scores: Floats  # (rows, classes), each row's from a fit that did not see it
    own_scores: Floats  # (rows, classes), from the stored model itself

    def thinned(self, rng: "np.random.Generator") -> Self:
        """A random sample that is small enough to store."""
        count, classes = self.scores.shape
        kept = np.sort(rng.permutation(count)[: _MOST_STORED_SCORES // classes])
        return type(self)(
            labels=self.labels[kept], scores=self.scores[kept], own_scores=self.own_scores[kept]
        )
