"""Linear SVMs that are fitted in the primal: the squared hinge, and Crammer-Singer's joint loss."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..models.arrays import WIDE, Floats, Ints, Matrix
from ..models.machines import Linear
from ..models.scores import Rule
from ..models.threads import spread
from .learner import Fit, margin_width, sides
from .liblinear import fit_each
from .newton import newton_path, outputs

_THREADS_FROM_CELLS = 200_000


class Primal:
    """A `Learner`. Newton's method needs a features² matrix, so wide data goes to LIBLINEAR."""

    def __init__(self, features: Matrix, labels: Ints, rule: Rule, joint: bool = False) -> None:
        self.features, self.labels, self.rule, self.joint = features, labels, rule, joint
        self.sides = sides(rule, int(labels.max()) + 1)
        self.on_threads = not joint and features.shape[1] <= WIDE

    def path(self, weights: Floats, gamma: float | None, costs: Sequence[float]) -> Iterator[Fit]:
        solver = self._newton if self.on_threads else self._liblinear
        for w in solver(weights, costs):
            machine = Linear(np.ascontiguousarray(w[:-1]), w[-1].copy())
            inside = self._inside_margin(w) & (weights > 0)
            yield Fit(machine, int(inside.sum()), margin_width((w[:-1] ** 2).sum(axis=0)))

    def _newton(self, weights: Floats, costs: Sequence[float]) -> Iterator[Floats]:
        def path_of(side: Floats) -> Iterator[Floats]:
            rows = slice(None) if side.all() else np.flatnonzero(side[self.labels])
            features = self.features if side.all() else self.features[rows]
            return newton_path(features, side[self.labels[rows]], weights[rows], costs)

        if len(self.sides) * self.features.shape[1] ** 2 > 1 << 24 or self.rule == "ovo":
            # Keeping every output's state from one C to the next would take too much memory.
            paths = spread(lambda side: list(path_of(side)), list(self.sides))
            yield from map(np.column_stack, zip(*paths, strict=True))
            return
        running = [path_of(side) for side in self.sides]
        for _ in costs:
            # On a small table, threads would mostly wait for the GIL.
            is_small = self.features.size < _THREADS_FROM_CELLS
            yield np.column_stack(list(map(next, running)) if is_small else spread(next, running))

    def _liblinear(self, weights: Floats, costs: Sequence[float]) -> Iterator[Floats]:
        targets = [(self.labels, weights)]
        if not self.joint:
            targets = [(s[self.labels], weights * (s[self.labels] != 0)) for s in self.sides]
        for cost in costs:
            yield fit_each(self.features, targets, cost, self.joint)

    def _inside_margin(self, w: Floats) -> np.typing.NDArray[np.bool_]:
        """The support vectors: rows that some output does not clear by the full margin."""
        inside = np.zeros(len(self.labels), bool)
        if self.joint and self.rule == "ovr":
            scores = np.column_stack([outputs(self.features, column) for column in w.T])
            own = scores[np.arange(len(scores)), self.labels]
            return (scores > own[:, None] - 1.01).sum(axis=1) > 1  # type: ignore[no-any-return]
        for side, column in zip(self.sides, w.T, strict=True):
            signs = side[self.labels]
            inside |= (signs * outputs(self.features, column) < 1) & (signs != 0)
        return inside
