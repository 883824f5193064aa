"""Labels from a low precision, for the rows whose error bound shows them to be the exact ones."""

from functools import cached_property

import numpy as np

from ...compute.arrays import Ints
from ..columns.encoding import Encoding
from ..columns.rows import Rows
from .expansion import IN_DOUBT, Expansion
from .machines import Rbf
from .multiclass import Rule, published_scores
from .packing import suits_int16

# A pass takes over half as long as the next one. Where it leaves many rows in doubt it only adds
# work, so the next tiles go without it.
_MOST_DOUBTFUL_SHARE = 0.4
_ROWS_TO_JUDGE_BY = 48
_TILES_WITHOUT = 64  # for each tile that those rows came in

_INT16_FROM_VECTORS = 256  # with fewer, rounding a row takes longer than it saves


def rough_precisions(machine: Rbf) -> list[type]:
    """The precisions to try before float64, the quickest first."""
    if machine.vectors.shape[0] >= _INT16_FROM_VECTORS and suits_int16(machine.vectors):
        return [np.int16, np.float32]
    return [np.float32]


class RoughLabels:
    """Gives each row's class, or IN_DOUBT where rounding could have changed it."""

    def __init__(
        self,
        *,
        encoding: Encoding,
        machine: Rbf,
        dtype: type,
        rule: Rule,
        classes: int,
        shifts: tuple[float, ...] | None,
    ) -> None:
        self._encoding = encoding
        self._machine = machine
        self._dtype = dtype
        self._rule = rule
        self._classes = classes
        self._shifts = shifts
        self._pause = 0  # tiles still to go without this pass
        # Since the pass was last judged. Threads may lose a count, which changes no label.
        self._tiles = 0
        self._rows = 0
        self._doubtful = 0

    def __call__(self, rows: Rows) -> Ints:
        if self.sits_out():
            return np.full(len(rows), IN_DOUBT)
        labels = self._labels(rows)
        self._count(labels)
        return labels

    def sits_out(self) -> bool:
        """Whether the next tile goes without this pass, which shortens the pause."""
        if self._pause <= 0:
            return False
        self._pause -= 1
        return True

    def _count(self, labels: Ints) -> None:
        self._tiles += 1
        self._rows += len(labels)
        if len(labels) and labels[labels.argmin()] == IN_DOUBT:
            self._doubtful += int(np.count_nonzero(labels == IN_DOUBT))
        if self._rows >= _ROWS_TO_JUDGE_BY:
            if self._doubtful > _MOST_DOUBTFUL_SHARE * self._rows:
                self._pause = _TILES_WITHOUT * self._tiles
            self._tiles = self._rows = self._doubtful = 0

    def _labels(self, rows: Rows) -> Ints:
        features = self._encoding.encode(rows)
        if self._shifts is None:
            return self._expansion.certain_labels(features, self._rule, self._classes)
        margins, errors = self._expansion.evaluate(features)
        scores = published_scores(margins, self._rule, self._classes, self._shifts)
        scores = np.asfortranarray(scores)  # by column, to reduce quickly
        # Each score is within `errors` of its float64 value, so a lead of twice that is safe.
        is_contender = scores >= (scores.max(axis=1) - 2 * errors)[:, None]
        return np.where(is_contender.sum(axis=1) == 1, scores.argmax(axis=1), IN_DOUBT)

    @cached_property
    def _expansion(self) -> Expansion:
        return Expansion(self._machine, self._dtype)
