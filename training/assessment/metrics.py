"""How good a set of answers is. scikit-learn's versions cost more than the fits that they judge."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...compute.arrays import Floats, Ints
from ...models.columns.schema import Label
from ...models.svm.multiclass import softmax
from ..settings import Metric
from .calibration import fit_temperature


def confusion(truth: Ints, answers: Ints, classes: int, weights: Floats | None = None) -> Floats:
    """Rows of each true class (down) by answer (across)."""
    counts = np.bincount(truth * classes + answers, weights, minlength=classes**2)
    return counts.reshape(classes, classes).astype(np.float64)


def roc_auc(truth: Ints, scores: Floats) -> float | None:
    """The chance that a row of a class outscores one of another, averaged over the classes."""
    areas = []
    for c in range(scores.shape[1]):
        inside, outside = scores[truth == c, c], np.sort(scores[truth != c, c])
        if len(inside) and len(outside):
            beaten = outside.searchsorted(inside, "left") + outside.searchsorted(inside, "right")
            areas.append(beaten.mean() / 2 / len(outside))
    return float(np.mean(areas)) if areas else None


def log_loss(truth: Ints, probabilities: Floats, weights: Floats | None = None) -> float:
    of_truth = probabilities[np.arange(len(truth)), truth].clip(min=1e-15)
    return float(np.average(-np.log(of_truth), weights=weights))


def goodness(metric: Metric, truth: Ints, scores: Floats, weights: Floats) -> float:
    """One metric, as a number for which larger is better."""
    if metric == "roc-auc":
        return roc_auc(truth, scores) or 0.0
    if metric == "log-loss":
        return -log_loss(truth, softmax(scores, fit_temperature(truth, scores, weights)), weights)
    matrix = confusion(truth, scores.argmax(axis=1), scores.shape[1], weights)
    return _from_confusion(matrix)[metric.replace("-", "_")]


def summarise(
    truth: Ints, answers: Ints, scores: Floats, temperature: float | None, classes: Sequence[Label]
) -> dict[str, Any]:
    """Every metric. A negative truth is a class that the model lacks: it lowers the accuracy."""
    known = truth >= 0
    rows, truth, answers, scores = len(truth), truth[known], answers[known], scores[known]
    matrix = confusion(truth, answers, len(classes))
    hits, actual, answered = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    return {
        "rows": rows,
        **_from_confusion(matrix),
        "accuracy": float(hits.sum() / rows),
        "roc_auc": roc_auc(truth, scores),
        "log_loss": log_loss(truth, softmax(scores, temperature)) if temperature else None,
        "per_class": [
            {
                "class": label,
                "rows": int(actual[c]),
                "precision": float(hits[c] / answered[c]) if answered[c] else None,
                "recall": float(hits[c] / actual[c]) if actual[c] else None,
            }
            for c, label in enumerate(classes)
        ],
        "confusion": matrix.astype(int).tolist(),
    }


def _from_confusion(matrix: Floats) -> dict[str, float]:
    hits, actual, answered = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    present, involved = actual > 0, actual + answered > 0
    return {
        "accuracy": float(hits.sum() / actual.sum()),
        "balanced_accuracy": float((hits[present] / actual[present]).mean()),
        "f1": float((2 * hits[involved] / (actual + answered)[involved]).mean()),
    }
