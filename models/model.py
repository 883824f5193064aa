"""A model: an encoding, a machine and what its scores mean, with the record of how it was made."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np

from ..compute.arrays import Bools, Floats
from ..errors import UnsupportedError
from .card import Card, empty_card
from .columns.encoding import Encoding
from .columns.rows import Rows
from .columns.schema import Schema
from .columns.spelling import Label
from .held_out import HeldOut
from .inspection.contributions import Explainer
from .inspection.typicality import Density, Picture
from .inspection.unusual import Inspector
from .pickling import PickledAsFields
from .svm.decisions import Calibration, DecisionRule
from .svm.machines import Machine
from .svm.multiclass import Rule, class_scores, margin_shifts
from .svm.scorer import Scorer


@dataclass(frozen=True, eq=False)
class Model(PickledAsFields):
    encoding: Encoding
    machine: Machine
    classes: tuple[Label, ...]
    rule: Rule  # how the machine's outputs become class scores
    calibration: Calibration | None = None
    decision: DecisionRule = field(default_factory=DecisionRule)
    card: Card = field(default_factory=empty_card)
    density: Density | None = None
    picture: Picture | None = None
    held_out: HeldOut | None = None
    name: str = ""  # a model gets its name and version from the registry
    version: int = 0

    @property
    def tag(self) -> str:
        return f"{self.name}:{self.version}"

    @property
    def schema(self) -> Schema:
        return self.encoding.schema

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(
            encoding=self.encoding,
            machine=self.machine,
            rule=self.rule,
            classes=len(self.classes),
            shifts=self.decision.shifts,
        )

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.scorer, self.check_has_density())

    @cached_property
    def inspector(self) -> Inspector:
        return Inspector(self.schema)

    def check_has_probabilities(self) -> Calibration:
        if self.calibration is None:
            raise self._lacks("probabilities")
        return self.calibration

    def check_has_density(self) -> Density:
        if self.density is None:
            raise self._lacks("explanations")
        return self.density

    def probabilities(self, scores: Floats) -> Floats:
        """From the published `scores` that the scorer gives: (rows, classes)."""
        return self.check_has_probabilities().probabilities(self.decision.unshifted(scores))

    def unsure(self, scores: Floats) -> Bools:
        """Whether each row should go to a person, from its published `scores`."""
        if self.decision.unsure_below is None:
            return np.zeros(len(scores), dtype=bool)
        is_unsure: Bools = self.probabilities(scores).max(axis=1) < self.decision.unsure_below
        return is_unsure

    @cached_property
    def pairs(self) -> list[tuple[Label, Label]]:
        return list(combinations(self.classes, 2))

    def pair_margins(self, rows: Rows) -> Floats:
        """A margin for each of `pairs`, with any shifts, positive for the pair's first class."""
        first, second = np.triu_indices(len(self.classes), 1)
        margins = self.scorer.margins(rows)
        if self.rule in ("ovr", "sigmoids"):
            margins = class_scores(margins, self.rule, len(self.classes))
            margins = margins[:, first] - margins[:, second]
        elif self.rule == "binary":
            margins = -margins
        if self.decision.shifts is not None:
            shifts = margin_shifts(np.array(self.decision.shifts), self.rule)
            margins += shifts[first] - shifts[second]
        return margins

    def warm(self) -> None:
        self.scorer.warm(self.schema.typical_row())

    def _lacks(self, what: str) -> UnsupportedError:
        cause = "because it was imported without --data"
        return UnsupportedError(f"{self.tag} has no {what}, {cause}.")
