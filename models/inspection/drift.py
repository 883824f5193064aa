"""How far a set of rows has moved from the training rows."""

from dataclasses import replace
from typing import Any, Self

import msgspec
import numpy as np

from ...compute.arrays import Floats, Matrix
from ..model import Model
from .typicality import UNFAMILIAR


class Drift(msgspec.Struct):
    """Weighted sums over rows, which can be added up piece by piece."""

    rows: float = 0.0
    unfamiliar: float = 0.0
    features: bytes = b""  # their float64 sums

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")
    def of(cls, model: Model, rows: Matrix, weights: Floats) -> Self:
        if model.density is None or not len(weights):
            return cls()
        features = replace(model.encoding, projection=None).encode(rows)
        is_unfamiliar = model.density.percentiles(features) < UNFAMILIAR
        sums = (weights @ features).tobytes()
        return cls(float(weights.sum()), float(weights @ is_unfamiliar), sums)

    @np.errstate(over="ignore", invalid="ignore")
    def add(self, other: "Drift") -> None:
        self.rows, self.unfamiliar = self.rows + other.rows, self.unfamiliar + other.unfamiliar
        if parts := [np.frombuffer(sums) for sums in (self.features, other.features) if sums]:
            self.features = np.sum(parts, axis=0).tobytes()

    def summary(self, model: Model) -> dict[str, Any]:
        if model.density is None or not self.rows:
            return {"unfamiliar_share": None, "moved_most": {}}
        moved = model.density.shifts(model.schema, np.frombuffer(self.features) / self.rows)
        return {"unfamiliar_share": self.unfamiliar / self.rows, "moved_most": moved}
