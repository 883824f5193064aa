"""A model: a schema, an encoding and a machine, with the record of how it was made."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any, NoReturn

import numpy as np

from ..compute.arrays import Floats, Matrix, csr
from ..errors import UnsupportedError
from .columns.encoding import Encoding
from .columns.schema import Label, Number, Schema
from .inspection.contributions import Explainer
from .inspection.typicality import Density, Picture
from .svm.machines import Machine
from .svm.multiclass import Rule, softmax
from .svm.scorer import Scorer


@dataclass(frozen=True, eq=False)
class Model:
    encoding: Encoding
    machine: Machine
    classes: tuple[Label, ...]
    rule: Rule
    temperature: float | None = None  # of the softmax that gives probabilities
    card: dict[str, Any] = field(default_factory=dict)  # data, settings, metrics, libraries
    density: Density | None = None
    picture: Picture | None = None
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
        return Scorer(self.encoding, self.machine, self.rule, len(self.classes))

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.scorer, self.check_has_density(), self.typical_rows())

    def check_has_probabilities(self) -> float:
        return self.temperature or self._lacks("probabilities")

    def check_has_density(self) -> Density:
        return self.density or self._lacks("explanations")

    def _lacks(self, what: str) -> NoReturn:
        raise UnsupportedError(f"{self.tag} has no {what}, because it was imported without --data.")

    def probabilities(self, scores: Floats) -> Floats:
        return softmax(scores, self.check_has_probabilities())

    @cached_property
    def pairs(self) -> list[tuple[Label, Label]]:
        return list(combinations(self.classes, 2))

    def pair_margins(self, rows: Matrix) -> Floats:
        """A margin for each of `pairs`, positive for the pair's first class."""
        margins = self.scorer.margins(rows)
        if self.rule == "ovr":
            first, second = np.triu_indices(len(self.classes), 1)
            return margins[:, first] - margins[:, second]
        return -margins if self.rule == "binary" else margins

    def typical_rows(self) -> Matrix:
        """One row of medians and commonest categories, or of zeros for a sparse model."""
        if width := self.schema.sparse_width:
            return csr((1, width))
        row = [c.fill if isinstance(c, Number) else c.common for c in self.schema.columns]
        return np.array([row], dtype=np.float64)

    def warm(self) -> None:
        """Lay out and compile both precisions now, so that no caller waits for that later."""
        self.scorer.decide(self.typical_rows())
        self.scorer.labels(self.typical_rows())
