"""How good some held-out scores are. Each function takes those of `folds`, fold after fold."""

import math
from collections.abc import Sequence

import numpy as np

from ...compute.arrays import Floats, Ints
from ...models.svm.kernels import LINEAR
from ..assessment.calibration import fit_calibration
from ..selection.candidates import FULL_SIZE, Design
from ..selection.objective import Verdict, judge
from ..selection.run import Selection
from ..selection.training_set import TrainingSet
from ..settings import Settings

_LEAST_PROBABILITY = 1e-6
_FREE_DESIGN = Design(features="plain", kernel=LINEAR, size=FULL_SIZE)  # which pays no price


def judged(data: TrainingSet, folds: Sequence[int], scores: Floats, settings: Settings) -> Verdict:
    rows = _rows_of(data, folds)
    return judge(
        _FREE_DESIGN,
        labels=data.labels[rows],
        scores=scores,
        weights=data.weights[rows],
        price_of_work=0,
        metric=settings.metric,
    )


def log_losses(data: TrainingSet, folds: Sequence[int], scores: Floats) -> Floats:
    """Each row's, once calibrated, times its weight as a share of the mean weight."""
    rows = _rows_of(data, folds)
    labels = data.labels[rows]
    weights = data.weights[rows] / data.weights[rows].mean()
    probabilities = fit_calibration(labels, scores, weights, biased=True).probabilities(scores)
    of_truth = probabilities[np.arange(len(rows)), labels]
    losses: Floats = -weights * np.log(of_truth.clip(min=_LEAST_PROBABILITY))
    return losses


def objective_of(selection: Selection, settings: Settings) -> float:
    """Lower is better. Errors count too, since probabilities alone would favour smooth losses."""
    out_of_fold = selection.out_of_fold
    if out_of_fold is None:
        return math.inf
    data = out_of_fold.data
    folds = np.unique(data.folds.of_rows[out_of_fold.rows]).tolist()
    measures = [settings]
    if settings.metric is None:
        measures.append(Settings(metric="accuracy"))
    return sum(judged(data, folds, out_of_fold.scores, each).objective for each in measures)


def _rows_of(data: TrainingSet, folds: Sequence[int]) -> Ints:
    return np.concatenate([data.folds.held_out(fold) for fold in folds])
