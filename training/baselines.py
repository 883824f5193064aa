"""Was an SVM worth it? Simpler classifiers, on the folds that validated it."""

import warnings
from collections import Counter
from typing import Any

import numpy as np

from ..models.arrays import Floats, Ints, Matrix, narrow_indices
from . import aside
from .candidates import Candidates

_MAX_ROWS = 10_000  # to fit on
_ENOUGH_ROWS = 1_000  # held out, after which no further fold is fitted
_MAX_WEIGHTS = 200_000  # features times classes, past which the linear three would take too long


def compare(candidates: Candidates, rows: Ints, answers: Ints) -> dict[str, Any]:
    """Accuracies on the first folds of `rows`, for which the SVM gave `answers` out of fold."""
    features, labels, folds = candidates.features, candidates.labels, candidates.folds
    hits, count = Counter[str](), 0
    for fold in np.unique(folds[rows]).tolist():
        if count >= _ENOUGH_ROWS:
            break
        in_fold = folds[rows] == fold
        test, train = rows[in_fold], np.flatnonzero(folds != fold)
        train = np.random.default_rng(fold).permutation(train)[:_MAX_ROWS]
        known, weights = labels[train], candidates.weights[train]
        guesses = {"svm": answers[in_fold], "majority_class": np.bincount(known, weights).argmax()}
        if features.shape[1] * candidates.classes <= _MAX_WEIGHTS and np.ptp(known):
            guesses |= aside.call(_linear_guesses, features[train], known, weights, features[test])
        hits.update({name: int((guess == labels[test]).sum()) for name, guess in guesses.items()})
        count += len(test)
    return {"rows": count, "accuracy": {name: right / count for name, right in hits.items()}}


def _linear_guesses(train: Matrix, labels: Ints, weights: Floats, test: Matrix) -> dict[str, Ints]:
    from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier

    rivals = {
        "logistic_regression": LogisticRegression(tol=1e-3, max_iter=50),
        "least_squares": RidgeClassifier(),
        "perceptron": Perceptron(max_iter=10),
    }
    train, test = narrow_indices(train), narrow_indices(test)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they are cut short on purpose
        return {
            name: rival.fit(train, labels, sample_weight=weights).predict(test)
            for name, rival in rivals.items()
        }
