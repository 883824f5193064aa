"""Was an SVM worth it? Simpler classifiers, on the folds that validated it."""

import warnings
from typing import Any

import numpy as np

from ..models.arrays import Ints, narrow_indices
from ..models.threads import checkpoint
from .candidates import Candidates

_MAX_ROWS = 10_000  # to fit on
_ENOUGH_ROWS = 1_000  # held out, after which no further fold is fitted
_MAX_WEIGHTS = 200_000  # features times classes, past which the linear three would take too long


def compare(candidates: Candidates, rows: Ints, answers: Ints) -> dict[str, Any]:
    """Accuracies on the first folds of `rows`, for which the SVM gave `answers` out of fold."""
    from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier

    rivals = {
        "logistic_regression": LogisticRegression(tol=1e-3, max_iter=50),
        "least_squares": RidgeClassifier(),
        "perceptron": Perceptron(max_iter=10),
    }
    features, labels, folds = candidates.features, candidates.labels, candidates.folds
    if features.shape[1] * candidates.classes > _MAX_WEIGHTS:
        rivals = {}
    hits, count = dict.fromkeys(["svm", "majority_class", *rivals], 0), 0
    for fold in np.unique(folds[rows]).tolist():
        if count >= _ENOUGH_ROWS:
            break
        in_fold = folds[rows] == fold
        test, train = rows[in_fold], np.flatnonzero(folds != fold)
        train = np.random.default_rng(fold).permutation(train)[:_MAX_ROWS]
        weights = candidates.weights[train]
        guesses = {
            "svm": answers[in_fold],
            "majority_class": np.bincount(labels[train], weights).argmax(),
        }
        known, unknown = narrow_indices(features[train]), narrow_indices(features[test])
        for name, rival in rivals.items() if np.ptp(labels[train]) else ():
            checkpoint()
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # they are cut short on purpose
                guesses[name] = rival.fit(known, labels[train], sample_weight=weights).predict(
                    unknown
                )
        for name, guess in guesses.items():
            hits[name] += int((guess == labels[test]).sum())
        count += len(test)
    return {"rows": count, "accuracy": {name: right / count for name, right in hits.items()}}
