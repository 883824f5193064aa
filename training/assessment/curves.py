"""ROC, precision-recall and reliability curves of out-of-fold answers, as short lists of points."""

from typing import Any

import numpy as np

from ...compute.arrays import Floats, Ints

_POINTS = 80
_BINS = 10


def curves(truth: Ints, probabilities: Floats) -> dict[str, Any]:
    """For two classes, of the rarer one. For more, of every row and class pooled."""
    is_true = truth[:, None] == np.arange(probabilities.shape[1])
    positive = None
    if probabilities.shape[1] == 2:
        positive = int(is_true[:, 1].mean() <= 0.5)
        claimed, came_true = chances, hits = probabilities[:, positive], is_true[:, positive]
    else:
        chances, hits = probabilities.ravel(), is_true.ravel()
        claimed, came_true = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth

    order = np.argsort(-chances)
    cuts = np.flatnonzero(np.diff(chances[order], append=-1))  # ties pass a threshold together
    found, called = np.cumsum(hits[order])[cuts], cuts + 1
    recall, false_rate = found / max(1, hits.sum()), (called - found) / max(1, (~hits).sum())
    along = np.searchsorted(recall + false_rate, np.linspace(0, 2, _POINTS))
    kept = np.unique(along.clip(max=len(cuts) - 1))

    bins = (claimed * _BINS).astype(int).clip(max=_BINS - 1)
    counts = np.bincount(bins)
    means = [
        np.bincount(bins, values)[counts > 0] / counts[counts > 0]
        for values in (claimed, came_true)
    ]
    return {
        "positive": positive,
        "roc": [[0, 0], *_rounded(false_rate[kept], recall[kept])],
        "precision_recall": _rounded(recall[kept], (found / called)[kept]),
        "reliability": _rounded(*means, counts[counts > 0]),
    }


def _rounded(*columns: Any) -> Any:
    return np.column_stack(columns).round(4).tolist()
