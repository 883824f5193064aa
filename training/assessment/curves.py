"""ROC, precision-recall and reliability curves of out-of-fold answers, as short lists of points."""

from typing import Any

import numpy as np

from ...compute.arrays import Bools, Floats, Ints
from .metrics import rarer_class

_POINTS = 80
_BINS = 10


def curves(truth: Ints, probabilities: Floats) -> dict[str, Any]:
    """For two classes, of the rarer one. For more, of every row and class pooled."""
    is_true = truth[:, None] == np.arange(probabilities.shape[1])
    if probabilities.shape[1] == 2:
        positive = rarer_class(truth)
        ranking = _ranking_curves(probabilities[:, positive], is_true[:, positive])
        reliability = _reliability(probabilities[:, positive], is_true[:, positive])
        return {"positive": positive, **ranking, "reliability": reliability}
    ranking = _ranking_curves(probabilities.ravel(), is_true.ravel())
    reliability = _reliability(probabilities.max(axis=1), probabilities.argmax(axis=1) == truth)
    return {"positive": None, **ranking, "reliability": reliability}


def _ranking_curves(chances: Floats, is_hit: Bools) -> dict[str, Any]:
    order = np.argsort(-chances)
    cuts = np.flatnonzero(np.diff(chances[order], append=-1))  # ties pass a threshold together
    found = np.cumsum(is_hit[order])[cuts]
    flagged = cuts + 1
    recall = found / max(1, is_hit.sum())
    false_rate = (flagged - found) / max(1, (~is_hit).sum())
    evenly_along = np.searchsorted(recall + false_rate, np.linspace(0, 2, _POINTS))
    kept = np.unique(evenly_along.clip(max=len(cuts) - 1))
    return {
        "roc": [[0, 0], *_rounded(false_rate[kept], recall[kept])],
        "precision_recall": _rounded(recall[kept], (found / flagged)[kept]),
    }


def _reliability(claimed: Floats, came_true: Bools) -> Any:
    """For each bin that has rows: the mean probability, the share that came true, and the rows."""
    bins = (claimed * _BINS).astype(int).clip(max=_BINS - 1)
    counts = np.bincount(bins)
    has_rows = counts > 0
    mean_claim = np.bincount(bins, claimed)[has_rows] / counts[has_rows]
    share_true = np.bincount(bins, came_true)[has_rows] / counts[has_rows]
    return _rounded(mean_claim, share_true, counts[has_rows])


def _rounded(*columns: Any) -> Any:
    return np.column_stack(columns).round(4).tolist()
