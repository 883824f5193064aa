"""What a model's class scores mean, and what to do about them.

Calibration describes the data: how likely each class is. The decision rule says which class to
answer, given what mistakes cost. Changing the rule changes no probability.
"""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from ...compute.arrays import Floats
from .multiclass import softmax


class Calibration(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """probabilities = softmax((class scores + biases) / temperature)."""

    temperature: Annotated[float, Meta(gt=0)]
    biases: tuple[float, ...] | None = None  # one for each class

    def probabilities(self, scores: Floats) -> Floats:
        """`scores` is (rows, classes), without the shifts of a decision rule."""
        if self.biases is not None:
            scores = scores + np.array(self.biases)
        return softmax(scores, self.temperature)


class DecisionRule(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """published scores = class scores + shifts, and the label is the largest published score."""

    shifts: tuple[float, ...] | None = None  # one for each class
    # A row is unsure if no class has at least this probability.
    unsure_below: Annotated[float, Meta(ge=0, le=1)] | None = None

    def shifted(self, scores: Floats) -> Floats:
        if self.shifts is None:
            return scores
        published: Floats = scores + np.array(self.shifts)
        return published

    def unshifted(self, published: Floats) -> Floats:
        if self.shifts is None:
            return published
        scores: Floats = published - np.array(self.shifts)
        return scores
