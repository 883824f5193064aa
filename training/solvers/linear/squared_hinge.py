"""Linear SVMs with the squared hinge loss: one problem for each output.

    minimise  |w|² / 2 + C sum_i c_i max(0, 1 - y_i w·[x_i, 1])²

This is LIBLINEAR's problem, with the intercept as the weight of a constant feature.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ....compute.arrays import WIDE, Floats, Ints, Matrix, squared_lengths
from ....compute.threads import parallel_map
from ....models.svm.kernels import Kernel
from ....models.svm.machines import Linear
from ....models.svm.multiclass import Rule
from ..learner import Fit, margin_width, sides
from .newton import Solution, newton_path

_THREADS_FROM_CELLS = 200_000  # on a smaller table, threads would mostly wait for the GIL
_LARGE_MODEL = 1 << 22  # weights
_STATE_CELLS = 1 << 24


class SquaredHinge:
    """A `Learner`: by Newton's method, or by descent where there are more features than rows."""

    def __init__(self, features: Matrix, labels: Ints, rule: Rule) -> None:
        self.features, self.labels, self.rule, self.descent = features, labels, rule, None
        if features.shape[1] > max(WIDE, features.shape[0]):
            from .descent import Descent  # narrow models need no numba

            self.descent = Descent(features)
        self.sides = sides(rule, int(labels.max()) + 1)
        # Large models are fitted one at a time, with their outputs side by side.
        self.on_threads: bool = len(self.sides) * features.shape[1] <= _LARGE_MODEL
        # Each problem has one optimum, and a fold's is a few steps from that of all the rows.
        self._of_all_rows: list[Floats | None] = [None] * len(self.sides)

    def path(self, weights: Floats, kernel: Kernel, costs: Sequence[float]) -> Iterator[Fit]:
        """A fit to all the rows is also kept, for later paths to start from."""
        paths = [self._path_of(output, weights, costs) for output in range(len(self.sides))]
        if self._is_state_large():
            finished = parallel_map(list, paths)
            paths = [iter(solutions) for solutions in finished]
        is_small = self.features.size < _THREADS_FROM_CELLS
        for _ in costs:
            fit, w = self._joined(list(map(next, paths)) if is_small else parallel_map(next, paths))
            if weights.all():
                self._of_all_rows = list(w.T)
            yield fit

    def _is_state_large(self) -> bool:
        """Whether each output must finish its path alone, for what it keeps from C to C."""
        count, width = self.features.shape
        if self.rule == "ovo" and not self.descent:  # a copy of its rows
            return True
        cells: int = count + (0 if width > WIDE else width**2)
        return len(self.sides) * cells > _STATE_CELLS

    def _joined(self, solutions: list[Solution]) -> tuple[Fit, Floats]:
        is_support = np.zeros(len(self.labels), bool)
        for solution in solutions:
            is_support[solution.support] = True
        w = np.column_stack([solution.w for solution in solutions])
        margin = margin_width(squared_lengths(w[:-1].T))
        return Fit(Linear(w[:-1], w[-1]), int(is_support.sum()), margin), w

    def _path_of(self, output: int, weights: Floats, costs: Sequence[float]) -> Iterator[Solution]:
        signs, start = self.sides[output][self.labels], self._of_all_rows[output]
        if self.descent:
            yield from self.descent.path(signs, weights * (signs != 0), costs)
        elif signs.all():
            yield from newton_path(self.features, signs, weights, costs, start)
        else:
            rows = np.flatnonzero(signs)
            path = newton_path(self.features[rows], signs[rows], weights[rows], costs, start)
            yield from (Solution(w, rows[support]) for w, support in path)
