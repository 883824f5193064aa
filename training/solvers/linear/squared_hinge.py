"""Linear SVMs with the squared hinge loss: one problem for each output.

    minimise  |w|² / 2 + C sum_i c_i max(0, 1 - y_i w·[x_i, 1])²

This is LIBLINEAR's problem, with the intercept as the weight of a constant feature.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ....compute.arrays import WIDE, Floats, Ints, Matrix, squared_lengths
from ....compute.threads import parallel_map
from ....errors import InputError
from ....models.svm.kernels import Kernel
from ....models.svm.machines import Linear
from ....models.svm.multiclass import Rule
from ..learner import Fit, check_magnitude, margin_width, output_classes
from .newton import Solution, newton_path

_MAX_PAIRED_CLASSES = 500  # their 124,750 pairs take a minute for each C
_THREADS_FROM_CELLS = 200_000  # on a smaller table, threads would mostly wait for the GIL
_LARGE_MODEL_WEIGHTS = 1 << 22
_LARGE_STATE_CELLS = 1 << 24


class SquaredHinge:
    """A `Learner`: by Newton's method, or by descent where there are more features than rows.

    A `descent_tolerance` asks for descent whatever the shape. A loose one suits short, unit rows.
    """

    def __init__(
        self, features: Matrix, labels: Ints, rule: Rule, *, descent_tolerance: float | None = None
    ) -> None:
        classes = int(labels.max()) + 1
        if rule == "ovo" and classes > _MAX_PAIRED_CLASSES:
            raise InputError(
                f"One-vs-one with the squared hinge takes at most {_MAX_PAIRED_CLASSES} classes, "
                f"and there are {classes:,}: choose one-vs-rest (ovr)."
            )
        check_magnitude(features)
        self.features = features
        self.labels = labels
        self.rule = rule
        self.output_classes = output_classes(rule, classes)
        count, width = features.shape
        self.descent = None
        if descent_tolerance or width > max(WIDE, count):
            from .descent import Descent  # numba is slow to import, and narrow models need none

            self.descent = Descent(features, descent_tolerance)
        # Large models are fitted one at a time, with their outputs side by side.
        self.on_threads: bool = len(self.output_classes) * width <= _LARGE_MODEL_WEIGHTS
        # Each problem has one optimum, and a fold's is a few steps from that of all the rows.
        self._fit_to_all_rows: Floats | None = None

    def path(self, weights: Floats, kernel: Kernel, costs: Sequence[float]) -> Iterator[Fit]:
        """A fit to all the rows is also kept, for later paths to start from."""
        outputs = range(len(self.output_classes))
        paths = [self._path_of(output, weights, costs) for output in outputs]
        if self._is_state_large():
            paths = [iter(finished) for finished in parallel_map(list, paths)]
        for _ in costs:
            if self.features.size < _THREADS_FROM_CELLS:
                solutions = [next(path) for path in paths]
            else:
                solutions = parallel_map(next, paths)
            w = np.column_stack([solution.w for solution in solutions])
            if weights.all():
                self._fit_to_all_rows = w
            yield Fit(
                machine=Linear(w[:-1], w[-1]),
                support_vectors=self._count_support(solutions),
                margin=margin_width(squared_lengths(w[:-1].T)),
            )

    def _is_state_large(self) -> bool:
        """Whether each output must finish its path alone, for what it keeps from C to C."""
        if self.rule == "ovo" and self.descent is None:  # a copy of its rows
            return True
        count, width = self.features.shape
        cells: int = count
        if width <= WIDE:  # and the normal equations
            cells += width**2
        return len(self.output_classes) * cells > _LARGE_STATE_CELLS

    def _count_support(self, solutions: list[Solution]) -> int:
        is_support = np.zeros(len(self.labels), bool)
        for solution in solutions:
            is_support[solution.support] = True
        return int(is_support.sum())

    def _path_of(self, output: int, weights: Floats, costs: Sequence[float]) -> Iterator[Solution]:
        classes = self.output_classes[output]
        is_favoured = self.labels == classes[0]
        signs = np.where(is_favoured, 1.0, -1.0)
        if self.rule == "ovo":
            takes_part = is_favoured | (self.labels == classes[1])
            weights = np.where(takes_part, weights, 0.0)
        start = None
        if self._fit_to_all_rows is not None:
            start = self._fit_to_all_rows[:, output]

        if self.descent is not None:
            yield from self.descent.path(signs, weights, costs)
        elif self.rule == "ovo":
            rows = np.flatnonzero(takes_part)
            path = newton_path(self.features[rows], signs[rows], weights[rows], costs, start)
            for w, support in path:
                yield Solution(w, rows[support])
        else:
            yield from newton_path(self.features, signs, weights, costs, start)
