"""How far a set of rows has moved from the training rows."""

from typing import Any, Self

import msgspec
import numpy as np

from ...compute.arrays import Floats
from ..columns.rows import Rows
from ..model import Model
from .typicality import UNFAMILIAR, Density, tamed

_LISTED_COLUMNS = 5
_REAL_MOVE = 1.0  # standard deviations; more than a few wild cells can add to a tamed mean
_FURTHEST_MOVE = 1e100  # whose square is still finite


class Drift(msgspec.Struct, kw_only=True):
    """Weighted sums over rows, which can be added up piece by piece."""

    rows: float = 0.0
    unfamiliar: float = 0.0
    # (2, features) in float64: the sums of the plain features, as they are and tamed.
    sums: bytes = b""

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")
    def of(cls, model: Model, rows: Rows, weights: Floats) -> Self:
        density = model.density
        if density is None or not len(weights):
            return cls()
        features = model.encoding.plain.encode(rows)
        is_unfamiliar = density.percentiles(features) < UNFAMILIAR
        sums = [weights @ features, weights @ tamed(features, density.mean, density.spread)]
        return cls(
            rows=float(weights.sum()),
            unfamiliar=float(weights @ is_unfamiliar),
            sums=np.array(sums).tobytes(),
        )

    @np.errstate(over="ignore", invalid="ignore")
    def add(self, other: "Drift") -> None:
        self.rows += other.rows
        self.unfamiliar += other.unfamiliar
        if self.sums and other.sums:
            self.sums = (np.frombuffer(self.sums) + np.frombuffer(other.sums)).tobytes()
        else:
            self.sums = self.sums or other.sums

    def moves(self, model: Model) -> Floats:
        """How far each input's mean lies from training's, in standard deviations."""
        density = model.check_has_density()
        means, tamed_means = np.frombuffer(self.sums).reshape(2, -1) / self.rows
        moves = _moves(model, density, means)
        tamed_moves = _moves(model, density, tamed_means)
        # A few wild cells are no drift, but a column that has really moved shows its whole move.
        return np.where(tamed_moves < _REAL_MOVE, tamed_moves, moves)

    def summary(self, model: Model) -> dict[str, Any]:
        if model.density is None or not self.rows:
            return {"unfamiliar_share": None, "moved_most": {}}
        moves = self.moves(model)
        furthest = np.argsort(-moves)[:_LISTED_COLUMNS].tolist()
        return {
            "unfamiliar_share": self.unfamiliar / self.rows,
            "moved_most": {model.schema.name_of(at): float(moves[at]) for at in furthest},
        }


@np.errstate(over="ignore", invalid="ignore")
def _moves(model: Model, density: Density, means: Floats) -> Floats:
    """How far each input's mean features lie from training's, in standard deviations."""
    moves = ((means - density.mean) / density.spread).clip(-_FURTHEST_MOVE, _FURTHEST_MOVE)
    inputs = model.encoding.plain.inputs_of(np.arange(len(means)))
    squares = np.bincount(inputs, weights=np.nan_to_num(moves) ** 2)
    for at, column in enumerate(model.schema.columns):
        squares[at] /= column.cells  # or a long vector would seem to move by chance alone
        if column.advances:
            squares[at] = 0
    return np.sqrt(squares)
