"""How good a set of answers is. scikit-learn's versions cost more than the fits that they judge."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...compute.arrays import Floats, Ints
from ...models.columns.spelling import Label
from ..settings import Metric
from .calibration import fit_calibration


def confusion(truth: Ints, answers: Ints, classes: int, weights: Floats | None = None) -> Floats:
    """Rows of each true class (down) by answer (across)."""
    counts = np.bincount(truth * classes + answers, weights, minlength=classes**2)
    return counts.reshape(classes, classes).astype(np.float64)


def roc_auc(truth: Ints, scores: Floats) -> float | None:
    """The chance that a row of a class outscores one of another, averaged over the classes."""

    def area(inside: Floats, outside: Floats) -> float:
        beaten = outside.searchsorted(inside, "left") + outside.searchsorted(inside, "right")
        return float(beaten.mean() / 2 / len(outside))

    return _mean_over_classes(area, truth, scores)


def average_precision(truth: Ints, scores: Floats) -> float | None:
    """The mean precision at which a class's rows are found.

    For two classes it is that of the rarer one. For more, it is averaged over the classes.
    """

    def precision(inside: Floats, outside: Floats) -> float:
        hits = len(inside) - inside.searchsorted(inside)
        false_alarms = len(outside) - outside.searchsorted(inside)
        return float(np.mean(hits / (hits + false_alarms)))

    return _mean_over_classes(precision, truth, scores)


def rarer_class(truth: Ints) -> int:
    """Of two classes, the one that is looked for: the second, unless it is the commoner."""
    return int(np.count_nonzero(truth) <= len(truth) / 2)


def log_loss(truth: Ints, probabilities: Floats, weights: Floats | None = None) -> float:
    of_truth = probabilities[np.arange(len(truth)), truth].clip(min=1e-15)
    return float(np.average(-np.log(of_truth), weights=weights))


def brier_score(truth: Ints, probabilities: Floats, weights: Floats) -> float:
    """The mean squared distance from the probabilities to the truth."""
    of_truth = probabilities[np.arange(len(truth)), truth]
    squares = np.einsum("ij,ij->i", probabilities, probabilities)
    return float(np.average(squares - 2 * of_truth + 1, weights=weights))


def metric_of(
    metric: Metric, truth: Ints, answers: Ints, probabilities: Floats, weights: Floats
) -> float:
    if metric == "log-loss":
        return log_loss(truth, probabilities, weights)
    if metric == "roc-auc":
        return roc_auc(truth, probabilities) or 0.0
    if metric == "average-precision":
        return average_precision(truth, probabilities) or 0.0
    matrix = confusion(truth, answers, probabilities.shape[1], weights)
    return _from_confusion(matrix)[metric.replace("-", "_")]


def goodness(metric: Metric, truth: Ints, scores: Floats, weights: Floats) -> float:
    """One metric of a textbook SVM's scores, as a number for which larger is better."""
    probabilities = scores  # the metrics of answers alone need only their shape
    if metric in ("log-loss", "roc-auc", "average-precision"):
        probabilities = fit_calibration(truth, scores, weights, biased=False).probabilities(scores)
    value = metric_of(metric, truth, scores.argmax(axis=1), probabilities, weights)
    if metric == "log-loss":
        return -value
    return value


def summarise(
    *,
    truth: Ints,
    answers: Ints,
    scores: Floats,
    probabilities: Floats | None,
    classes: Sequence[Label],
) -> dict[str, Any]:
    """Every metric. A negative truth is a class that the model lacks: it lowers the accuracy.

    Rows are ranked by their scores only if there are no probabilities.
    """
    rows = len(truth)
    is_known = truth >= 0
    truth = truth[is_known]
    ranking = (scores if probabilities is None else probabilities)[is_known]
    matrix = confusion(truth, answers[is_known], len(classes))
    return {
        "rows": rows,
        **_from_confusion(matrix),
        "accuracy": float(matrix.trace() / rows),
        "roc_auc": roc_auc(truth, ranking),
        "average_precision": average_precision(truth, ranking),
        "log_loss": None if probabilities is None else log_loss(truth, ranking),
        "per_class": [_of_class(matrix, at, label) for at, label in enumerate(classes)],
        "confusion": matrix.astype(int).tolist(),
    }


def _mean_over_classes(
    measure: Callable[[Floats, Floats], float], truth: Ints, scores: Floats
) -> float | None:
    """`measure` takes a class's sorted scores: of its own rows, and of the others."""
    classes = list(range(scores.shape[1]))
    if len(classes) == 2:
        classes = [rarer_class(truth)]
    values = []
    for at in classes:
        inside = np.sort(scores[truth == at, at])
        outside = np.sort(scores[truth != at, at])
        if len(inside) and len(outside):
            values.append(measure(inside, outside))
    return float(np.mean(values)) if values else None


def _of_class(matrix: Floats, at: int, label: Label) -> dict[str, Any]:
    hits = matrix[at, at]
    actual = matrix[at].sum()
    answered = matrix[:, at].sum()
    return {
        "class": label,
        "rows": int(actual),
        "precision": float(hits / answered) if answered else None,
        "recall": float(hits / actual) if actual else None,
    }


def _from_confusion(matrix: Floats) -> dict[str, float]:
    hits = matrix.diagonal()
    actual = matrix.sum(axis=1)
    mentions = actual + matrix.sum(axis=0)
    return {
        "accuracy": float(hits.sum() / actual.sum()),
        "balanced_accuracy": float((hits[actual > 0] / actual[actual > 0]).mean()),
        "f1": float((2 * hits[mentions > 0] / mentions[mentions > 0]).mean()),
    }
