"""Whether a model that was validated on shuffled rows will do worse on the rows that come later.

The chosen model is fitted once more, to the earlier four fifths of the rows. That is as many as a
fold learns from, so its accuracy on the last fifth can stand beside the one that is reported.
"""

import math
from dataclasses import replace

import numpy as np

from ...compute.arrays import Floats, Ints
from ...errors import NotConvergedError
from ..selection.folds import ALWAYS_TRAIN, Folds
from ..selection.run import Run, Selection
from ..selection.training_set import TrainingSet

_MOST_DATES = 2
_LATER_PERIODS = (0, 1)  # of `Folds.in_time_order`: a tenth of the rows each
_FEWEST_LATER_ROWS = 50
_STANDARD_ERRORS = 3
_LEAST_FALL = 0.02


def later_rows_warnings(data: TrainingSet, selection: Selection, run: Run) -> list[str]:
    """`data` has all the table's columns: a date that the model does not read orders it too."""
    out_of_fold = selection.out_of_fold
    if data.folds.follow_time or out_of_fold is None or run.search_deadline().has_passed():
        return []
    reported = _accuracy(out_of_fold.labels, out_of_fold.scores, out_of_fold.weights)
    for name, times in _dates(data):
        run.progress("Trying later rows", 0)
        periods = Folds.in_time_order(data.labels, times).of_rows
        folds = Folds(np.where(np.isin(periods, _LATER_PERIODS), 0, ALWAYS_TRAIN), follow_time=True)
        in_order = replace(data.narrowed(selection.encoding.schema.names), folds=folds)
        in_order = in_order.sample(len(out_of_fold.data), run.rng)
        later = in_order.folds.held_out(0)
        if len(later) < _FEWEST_LATER_ROWS:
            continue
        try:
            scores = selection.refit(in_order)
        except NotConvergedError:
            continue
        found = _accuracy(in_order.labels[later], scores, in_order.weights[later])
        error = math.sqrt(found * (1 - found) * (1 / len(later) + 1 / len(out_of_fold.rows)))
        if reported - found > max(_LEAST_FALL, _STANDARD_ERRORS * error):
            return [
                f"Later rows do worse. Fitted to the earlier rows by {name!r}, the model gets "
                f"{found:.1%} of the later ones right, against {reported:.1%} on shuffled rows. "
                f"If it will score later rows, train with --time {name}."
            ]
    return []


def _dates(data: TrainingSet) -> list[tuple[str, Floats]]:
    """The dates that are nearest to the order of the rows. A blank counts as the earliest."""
    dates = []
    for at, column in enumerate(data.schema.columns):
        if column.advances:
            times = data.schema.cells_of(data.rows, at)[:, 0]
            dates.append((column.name, np.nan_to_num(times, nan=np.nanmin(times))))
    dates = [(name, times) for name, times in dates if np.ptp(times)]
    dates.sort(key=lambda date: -abs(np.sign(np.diff(date[1])).sum()))
    return dates[:_MOST_DATES]


def _accuracy(labels: Ints, scores: Floats, weights: Floats) -> float:
    return float(np.average(scores.argmax(axis=1) == labels, weights=weights))
