"""Margins, scores and labels for rows: the one scorer behind HTTP, files and Python."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...compute.arrays import Array, Floats, Ints
from ...compute.threads import free_cores, is_small_job, parallel_map
from ...errors import InputError
from ..columns.blocks import Product
from ..columns.encoding import Encoding
from ..columns.rows import Rows
from ..pickling import PickledAsFields
from .formula import Formula
from .machines import Linear, Machine, Rbf
from .multiclass import Rule, published_scores, vote
from .tiles import ROW_GROUP, SMALL_JOB_WORK, THREADS_FROM_WORK, row_work, tile_rows

if TYPE_CHECKING:
    from .rough_labels import RoughLabels

OVERFLOW = -1  # the label of a row whose scores are not finite
OVERFLOW_MESSAGE = "its numbers are so large that the score overflows"


def without_overflow(labels: Ints) -> Ints:
    """`labels`, for a caller to whom one bad row is an error."""
    if len(labels):
        row = labels.argmin()
        if labels[row] == OVERFLOW:
            raise InputError(f"Row {row} cannot be scored: {OVERFLOW_MESSAGE}.")
    return labels


@dataclass(eq=False)
class Scorer(PickledAsFields):
    """Answers tile by tile, so that memory beyond the answer itself is bounded."""

    encoding: Encoding
    machine: Machine
    rule: Rule
    classes: int
    shifts: tuple[float, ...] | None = None  # added to the class scores

    @cached_property
    def work(self) -> int:
        """Roughly how many multiplications a row takes."""
        return row_work(self.encoding, self.machine)

    @cached_property
    def tile(self) -> int:
        """The most rows that are scored at once."""
        return tile_rows(self.encoding, self.machine)

    def is_small_job(self, count: int) -> bool:
        """Whether numpy would score this many rows sooner than compiled code could be loaded."""
        return count * self.work <= SMALL_JOB_WORK

    def margins(self, rows: Rows) -> Floats:
        """The machine's own outputs in float64, without shifts: (rows, outputs)."""
        return self._by_tile(self._margins, rows)

    def decide(self, rows: Rows) -> tuple[Ints, Floats]:
        """Labels, and the published scores in float64: (rows, classes)."""
        scores = self._by_tile(self._scores, rows)
        labels = _largest(scores)
        if self._is_by_vote:
            # A class that beats every other wins the vote too, so few rows need it counted.
            contested = np.flatnonzero(scores.max(axis=1) <= 0)
            if len(contested):
                labels[contested] = self._by_tile(self._exact_labels, rows, contested)
        return labels, scores

    def labels(self, rows: Rows) -> Ints:
        """Each row's class index, or OVERFLOW. Always equal to the label that `decide` gives."""
        if is_small_job():
            return self._by_tile(self._exact_labels, rows)
        first, *later = self._label_passes()
        labels = self._by_tile(first, rows)
        for finer in later:
            # A row in doubt has a negative label, and argmin is the quickest way to look for one.
            if len(labels) == 0 or labels[labels.argmin()] >= 0:
                break
            doubtful = np.flatnonzero(labels < 0)
            labels[doubtful] = self._by_tile(finer, rows, doubtful)
        return labels

    def warm(self, row: Rows) -> None:
        """Lay out and compile every precision now, so that no caller waits for that later."""
        self.decide(row)
        for label_pass in self._rough_passes:
            self._by_tile(label_pass, row)

    # An overflow is reported by its row, so numpy need not warn of it.
    @np.errstate(over="ignore", invalid="ignore")
    def _by_tile(
        self, answer: Callable[[Rows], Array], rows: Rows, only: Ints | None = None
    ) -> Array:
        """`answer` for every row, or for the rows that `only` names."""
        count = len(rows.cells if only is None else only)
        if count <= self.tile and count * self.work < THREADS_FROM_WORK:
            return answer(rows if only is None else rows[only])
        tiles_per_core = math.ceil(count / self.tile / free_cores())
        step = math.ceil(count / (tiles_per_core * free_cores()) / ROW_GROUP) * ROW_GROUP

        @np.errstate(over="ignore", invalid="ignore")  # each thread has its own setting
        def of_tile(top: int) -> Array:
            if only is None:
                return answer(rows[top : top + step])
            return answer(rows[only[top : top + step]])

        return np.concatenate(parallel_map(of_tile, range(0, count, step)))

    def _scores(self, rows: Rows) -> Floats:
        return self._published(self._margins(rows))

    def _published(self, margins: Floats) -> Floats:
        return published_scores(margins, self.rule, self.classes, self.shifts)

    def _exact_labels(self, rows: Rows) -> Ints:
        margins = self._margins(rows)
        if self.rule == "binary" and self.shifts is None:
            return _marking_overflow((margins[:, 0] > 0).astype(np.intp), margins)
        labels = _largest(self._published(margins))
        if not self._is_by_vote:
            return labels
        return np.where(labels == OVERFLOW, OVERFLOW, vote(margins, self.classes))

    def _label_passes(self) -> list[Callable[[Rows], Ints]]:
        """From the quickest to the exact. Each takes the rows that the one before left in doubt."""
        rough = [each for each in self._rough_passes if not each.sits_out()]
        return [*rough, self._exact_labels]

    @cached_property
    def _rough_passes(self) -> list["RoughLabels"]:
        """They do not refer to the scorer, so that a model is freed as soon as it is dropped."""
        if isinstance(self.machine, Linear):
            return []
        from .rough_labels import RoughLabels, rough_precisions  # numba is slow to import

        return [
            RoughLabels(
                encoding=self.encoding,
                machine=self.machine,
                dtype=dtype,
                rule=self.rule,
                classes=self.classes,
                shifts=self.shifts,
            )
            for dtype in rough_precisions(self.machine)
        ]

    @cached_property
    def _is_by_vote(self) -> bool:
        """A vote would ignore shifts, so with them the largest score decides."""
        return self.rule == "vote" and self.shifts is None

    def _margins(self, rows: Rows) -> Floats:
        if is_small_job():
            return self._margins_in_numpy(rows)
        return self._quickest_margins(rows)

    @cached_property
    def _margins_in_numpy(self) -> Product:
        machine = self.machine
        encode = self.encoding.encode
        if isinstance(machine, Rbf):
            formula = Formula(machine)
            return lambda rows: formula.margins(encode(rows))
        if self.encoding.knots:
            return lambda rows: encode(rows) @ machine.weights + machine.intercepts
        return self._quickest_margins

    @cached_property
    def _quickest_margins(self) -> Product:
        if isinstance(self.machine, Linear):
            return self.encoding.fold(self.machine.weights, self.machine.intercepts)
        from .expansion import Expansion  # numba is slow to import, and linear models need none

        encode = self.encoding.encode
        evaluate = Expansion(self.machine, np.float64).evaluate
        return lambda rows: evaluate(encode(rows))[0]


def _largest(scores: Floats) -> Ints:
    return _marking_overflow(scores.argmax(axis=1), scores)


def _marking_overflow(labels: Ints, scores: Floats) -> Ints:
    is_finite = np.isfinite(scores)
    if np.count_nonzero(is_finite) < is_finite.size:
        labels[~is_finite.all(axis=1)] = OVERFLOW
    return labels
