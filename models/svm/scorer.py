"""Margins, scores and labels for rows: the one scorer behind HTTP, files and Python."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...compute.arrays import WIDE, Array, Floats, Ints, Matrix, is_dense, row_range
from ...compute.threads import free_cores, parallel_map
from ...errors import InputError
from ..columns.encoding import Encoding, FoldedLinear
from .machines import Linear, Machine, Rbf
from .multiclass import Rule, class_scores

if TYPE_CHECKING:
    from .expansion import Expansion

OVERFLOW = -1  # the label of a row whose scores are not finite
OVERFLOW_MESSAGE = "its numbers are so large that the score overflows"

_TILE_CELLS = 1 << 16  # a tile's arrays stay in the cache
_TILE_WORK = 1 << 27  # and a tile takes a few milliseconds, so that threads end together
_LINEAR_TILE_CELLS = 1 << 19  # smaller tiles of so quick a model would not repay threads
_SPARSE_CELLS = 32
_LOOK_UP_WORK = 24  # the multiplications that fetching one nonzero's weights is worth
_THREADS_FROM_WORK = 1 << 24  # about a third of a millisecond
_SKIPPED_CALLS = 16


def without_overflow(labels: Ints) -> Ints:
    """`labels`, for a caller to whom one bad row is an error."""
    if len(labels) and labels[row := labels.argmin()] == OVERFLOW:
        raise InputError(f"Row {row} cannot be scored: {OVERFLOW_MESSAGE}.")
    return labels


class Scorer:
    """Answers tile by tile, so that memory beyond the answer itself is bounded."""

    def __init__(self, encoding: Encoding, machine: Machine, rule: Rule, classes: int) -> None:
        self.encoding, self.machine, self.rule, self.classes = encoding, machine, rule, classes
        self.linear = FoldedLinear(encoding, machine) if isinstance(machine, Linear) else None
        schema, outputs = encoding.schema, len(machine.intercepts)
        cells = len(schema.columns) or _SPARSE_CELLS  # that a row takes, roughly
        self.work = cells * outputs  # and its multiplications
        if isinstance(machine, Rbf):
            if is_dense(machine.vectors) or encoding.features <= WIDE:
                cells = max(cells, encoding.features)
            self.work = machine.vectors.shape[0] * (cells + len(machine.coefficients) + 16)
            tile = min(_TILE_CELLS // max(cells, outputs), _TILE_WORK // self.work)
        else:
            if schema.sparse_width:
                self.work += cells * _LOOK_UP_WORK
            copied = self.work if schema.categories else max(len(schema.columns), outputs)
            tile = _LINEAR_TILE_CELLS // copied
        self._skips = 0
        self.tile = max(64, tile // 64 * 64)

    def margins(self, rows: Matrix) -> Floats:
        """The machine's outputs in float64: (rows, outputs)."""
        return self._by_tile(self._margins, rows)

    def labels(self, rows: Matrix) -> Ints:
        """Each row's class index, or OVERFLOW. Always equal to the float64 label."""
        if self.linear or self._skips > 0:
            self._skips -= 1
            return self._by_tile(self._exact_labels, rows)
        labels = self._by_tile(self._certain_labels, rows)
        if len(labels) and labels[labels.argmin()] < 0:
            doubtful = np.flatnonzero(labels < 0)
            labels[doubtful] = self._by_tile(self._exact_labels, rows, doubtful)
            # Where float32 settles few rows it only adds work, so the next calls go without.
            self._skips = _SKIPPED_CALLS if len(doubtful) > max(32, len(labels) / 2) else 0
        return labels

    def decide(self, rows: Matrix) -> tuple[Ints, Floats]:
        """Labels, and float64 scores (rows, classes)."""
        scores = self._by_tile(self._scores, rows)
        labels = _largest(scores)
        # A class that beats every other wins the vote too, so few rows need it counted.
        if self.rule == "vote" and len(tied := np.flatnonzero(scores.max(axis=1) <= 0)):
            labels[tied] = self._by_tile(self._exact_labels, rows, tied)
        return labels, scores

    def _by_tile(
        self, answer: Callable[[Matrix], Array], rows: Matrix, only: Ints | None = None
    ) -> Array:
        count = rows.shape[0] if only is None else len(only)
        if count <= self.tile and count * self.work < _THREADS_FROM_WORK:
            return _quietly(answer, rows if only is None else rows[only])
        # Each core gets as many tiles, of whole groups of four rows.
        tiles = math.ceil(count / self.tile / free_cores()) * free_cores()
        step = math.ceil(count / tiles / 4) * 4

        def of_tile(top: int) -> Array:
            if only is None:
                return _quietly(answer, row_range(rows, top, top + step))
            return _quietly(answer, rows[only[top : top + step]])

        return np.concatenate(parallel_map(of_tile, range(0, count, step)))

    def _margins(self, rows: Matrix) -> Floats:
        if self.linear:
            return self.linear.margins(rows)
        return self._exact.evaluate(self.encoding.encode(rows))[0]

    def _scores(self, rows: Matrix) -> Floats:
        return class_scores(self._margins(rows), self.rule, self.classes)

    def _certain_labels(self, rows: Matrix) -> Ints:
        return self._quick.certain_labels(self.encoding.encode(rows), self.rule, self.classes)

    def _exact_labels(self, rows: Matrix) -> Ints:
        margins = self._margins(rows)
        if self.rule == "binary":
            return _marking_overflow((margins[:, 0] > 0).astype(np.intp), margins)
        labels = _largest(class_scores(margins, self.rule, self.classes))
        if self.rule == "vote":
            from .pairs import vote

            return np.where(labels == OVERFLOW, OVERFLOW, vote(margins, self.classes))
        return labels

    @cached_property
    def _exact(self) -> "Expansion":
        return self._expansion(np.float64)

    @cached_property
    def _quick(self) -> "Expansion":
        return self._expansion(np.float32)

    def _expansion(self, dtype: type) -> "Expansion":
        from .expansion import Expansion

        assert isinstance(self.machine, Rbf)
        return Expansion(self.machine, dtype)


@np.errstate(over="ignore", invalid="ignore")
def _quietly(answer: Callable[[Matrix], Array], rows: Matrix) -> Array:
    """An overflow is reported by its row, so numpy need not warn of it."""
    return answer(rows)


def _largest(scores: Floats) -> Ints:
    return _marking_overflow(scores.argmax(axis=1), scores)


def _marking_overflow(labels: Ints, scores: Floats) -> Ints:
    finite = np.isfinite(scores)
    if np.count_nonzero(finite) < finite.size:
        labels[~finite.all(axis=1)] = OVERFLOW
    return labels
