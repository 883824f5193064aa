"""What the stages of one training share, and what choosing a model gives back."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...compute.arrays import Floats, Ints
from ...models.columns.encoding import Encoding
from ...models.svm.multiclass import Rule
from ..solvers.learner import Fit
from .tasks import Deadline
from .training_set import TrainingSet

VALIDATION_ROWS = 20_000  # no further fold is fitted once this many rows have been held out
FIT_CELLS = 500_000_000  # rows times landmarks and features: 2 GB in float32

_SEARCH_SHARE = 0.7  # of the time limit
_FEWEST_ROWS_TO_MISJUDGE = 10
_TOO_SMALL_A_SHARE = 0.25  # a class's share of a fold's training rows, over its share of all rows

Progress = Callable[[str, float], None]  # the stage, and the share of it that is done

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class Run:
    rng: np.random.Generator
    progress: Progress
    time_limit: float = math.inf
    started: float = field(default_factory=time.time)
    notes: list[str] = field(default_factory=list)

    def note(self, note: str) -> None:
        """Tell the user, now and on the card, what training decided by itself."""
        self.notes.append(note)
        log.info(note)

    def search_deadline(self) -> Deadline:
        return Deadline(self.started + _SEARCH_SHARE * self.time_limit)

    def searching(self, done: float) -> None:
        self.progress("Searching", done)

    def search_sample(self, data: TrainingSet, size: int) -> TrainingSet:
        if len(data) > size:
            self.note(f"The search uses a sample of {size:,} rows.")
        return data.sample(size, self.rng)

    def sample_to_fit(self, data: TrainingSet, cells_of_a_row: int) -> TrainingSet:
        size = FIT_CELLS // cells_of_a_row
        if len(data) > size:
            self.note(f"To bound memory, the model is fitted on a sample of {size:,} rows.")
        return data.sample(size, self.rng)

    def validate(
        self, data: TrainingSet, scores_of_fold: Callable[[int], Floats]
    ) -> "OutOfFold | None":
        """Score fold after fold, while the time limit allows. The first always finishes."""
        folds = data.folds.first(VALIDATION_ROWS)
        rows = []
        scores = []
        for done, fold in enumerate(folds):
            if done and time.time() > self.started + self.time_limit:
                break
            self.progress("Validating", done / len(folds))
            rows.append(data.folds.held_out(fold))
            scores.append(scores_of_fold(fold))
        if not rows:
            return None
        return OutOfFold(data=data, rows=np.concatenate(rows), scores=np.concatenate(scores))


@dataclass(frozen=True, kw_only=True)
class OutOfFold:
    data: TrainingSet
    rows: Ints  # of `data`, fold after fold
    scores: Floats  # (rows, classes), each row's from a fit that did not see it

    @property
    def labels(self) -> Ints:
        return self.data.labels[self.rows]

    @property
    def weights(self) -> Floats:
        return self.data.weights[self.rows]

    def misjudged_classes(self) -> Ints:
        """Those whose scores here say little of the final model's, which has all their rows.

        Such a class appears late in time, or lies mostly or wholly in one group.
        """
        data = self.data
        counts = np.bincount(data.labels, minlength=data.classes)
        is_misjudged = np.zeros(data.classes, bool)
        for fold in np.unique(data.folds.of_rows[self.rows]).tolist():
            known = data.labels[data.folds.is_trained_on(fold)]
            shares = np.bincount(known, minlength=data.classes) / len(known)
            is_tested = np.isin(np.arange(data.classes), data.labels[data.folds.held_out(fold)])
            is_misjudged |= is_tested & (shares < _TOO_SMALL_A_SHARE * counts / len(data))
        if not data.folds.follow_time:  # in time, a class with no later rows has really gone
            is_misjudged |= np.bincount(self.labels, minlength=data.classes) == 0
        return np.flatnonzero(is_misjudged & (counts >= _FEWEST_ROWS_TO_MISJUDGE))


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The chosen model, fitted to all the rows."""

    encoding: Encoding
    fit: Fit
    rule: Rule
    out_of_fold: OutOfFold | None  # None if no row could be held out
    settings: dict[str, Any]  # what was chosen, for the card
    search: list[dict[str, Any]]
    refit: Callable[[TrainingSet], Floats]  # the same model's scores for fold 0 of other folds
