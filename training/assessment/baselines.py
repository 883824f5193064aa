"""Was an SVM worth it? Simpler classifiers, on the folds that validated it."""

import warnings
from collections import defaultdict
from typing import Any

import numpy as np

from ...compute.arrays import Floats, Ints, Matrix, is_dense, narrow_indices
from ...models.columns.encoding import Encoding
from ..selection.run import OutOfFold

_MAX_ROWS = 10_000  # to fit on
_ENOUGH_ROWS = 1_000  # held out, after which no further fold is fitted
_MAX_WEIGHTS = 5_000  # features times classes, past which the linear three take long
_LINEAR_THREE = ("logistic_regression", "least_squares", "perceptron")


def compare(
    out_of_fold: OutOfFold, answers: Ints, plain: Encoding, *, with_linear: bool
) -> dict[str, Any]:
    """Accuracies on the first folds of `out_of_fold`, for which the SVM gave `answers`."""
    data = out_of_fold.data
    with_linear = with_linear and plain.features * data.classes <= _MAX_WEIGHTS
    guesses: dict[str, list[Ints]] = defaultdict(list)
    rows = 0
    for fold in np.unique(data.folds.of_rows[out_of_fold.rows[:_ENOUGH_ROWS]]).tolist():
        known = data.trained_on(fold).sample(_MAX_ROWS, np.random.default_rng(fold))
        held_out = data.rows[data.folds.held_out(fold)]
        rows += len(held_out)
        commonest = np.bincount(known.labels, known.weights).argmax()
        guesses["majority_class"].append(np.full(len(held_out), commonest))
        if with_linear:
            found = _linear_guesses(
                plain.encode(known.rows), known.labels, known.weights, plain.encode(held_out)
            )
            for name, of_fold in zip(_LINEAR_THREE, found, strict=True):
                guesses[name].append(of_fold)

    truth = out_of_fold.labels[:rows]
    accuracy = {"svm": float(np.mean(answers[:rows] == truth))}
    for name, by_fold in guesses.items():
        accuracy[name] = float(np.mean(np.concatenate(by_fold) == truth))
    skipped = [name for name in _LINEAR_THREE if name not in accuracy]
    return {"rows": rows, "accuracy": accuracy, "skipped": skipped}


def _linear_guesses(known: Matrix, labels: Ints, weights: Floats, held_out: Matrix) -> list[Ints]:
    """The answers of each of `_LINEAR_THREE`."""
    # Slow to import, and often skipped.
    from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier

    # L-BFGS keeps ten steps of the full width, which costs more than sparse rows do.
    solver = "lbfgs" if is_dense(known) else "newton-cg"
    rivals = (
        LogisticRegression(solver=solver, tol=1e-3, max_iter=50),
        RidgeClassifier(tol=1e-3),
        Perceptron(max_iter=10),
    )
    with warnings.catch_warnings(action="ignore"):  # the fits are cut short on purpose
        return [
            rival.fit(narrow_indices(known), labels, sample_weight=weights).predict(held_out)
            for rival in rivals
        ]
