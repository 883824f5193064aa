"""Was an SVM worth it? Simpler classifiers, on the folds that validated it."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Floats, Ints, Matrix, is_dense, narrow_indices
from .. import aside
from ..selection.validation import Validation

_MAX_ROWS = 10_000  # to fit on
_ENOUGH_ROWS = 1_000  # held out, after which no further fold is fitted
_MAX_WEIGHTS = 200_000  # features times classes, past which the linear three would take too long
_TINY_CELLS = 2_000  # up to which a fit costs less than the call to it


class _Split(NamedTuple):
    train: Ints
    test: Ints


def compare(candidates: Validation, rows: Ints, answers: Ints) -> dict[str, Any]:
    """Accuracies on the first folds of `rows`, for which the SVM gave `answers` out of fold."""
    features, labels, weights = candidates.features, candidates.labels, candidates.weights
    splits = _first_splits(candidates.folds, rows)
    truth = labels[np.concatenate([split.test for split in splits])]
    guesses: dict[str, list[Ints]] = defaultdict(list, svm=[answers[: len(truth)]])
    for train, test in splits:
        commonest = np.bincount(labels[train], weights[train]).argmax()
        guesses["majority_class"].append(np.full(len(test), commonest))
    has_two_classes = all(np.ptp(labels[split.train]) for split in splits)
    if has_two_classes and features.shape[1] * candidates.classes <= _MAX_WEIGHTS:
        is_tiny = is_dense(features) and features.size <= _TINY_CELLS
        for group in [splits] if is_tiny else [[split] for split in splits]:
            for name, found in aside.call(_linear_guesses, *_problem(candidates, group)).items():
                guesses[name].append(found)
    accuracy = {name: float(np.mean(np.hstack(each) == truth)) for name, each in guesses.items()}
    return {"rows": len(truth), "accuracy": accuracy}


def _first_splits(folds: Ints, rows: Ints) -> list[_Split]:
    """`rows` are in the order of their folds."""
    splits = []
    for fold in np.unique(folds[rows[:_ENOUGH_ROWS]]).tolist():
        train = np.flatnonzero(folds != fold)
        if len(train) > _MAX_ROWS:
            train = np.random.default_rng(fold).permutation(train)[:_MAX_ROWS]
        splits.append(_Split(train, rows[folds[rows] == fold]))
    return splits


def _problem(candidates: Validation, splits: list[_Split]) -> tuple[Any, ...]:
    """The arguments of `_linear_guesses`.

    Several splits become one problem, each with columns of its own, so that none informs another.
    A column of ones stands in for each one's intercept.
    """
    features, (trains, tests) = candidates.features, zip(*splits, strict=True)

    def side_by_side(parts: tuple[Ints, ...]) -> Matrix:
        if len(parts) == 1:
            return narrow_indices(features[parts[0]])
        rows, owners = np.concatenate(parts), np.arange(len(parts)).repeat(list(map(len, parts)))
        blocks = np.zeros((len(rows), len(parts), features.shape[1] + 1))
        centred = features[rows] - features.mean(axis=0)
        blocks[np.arange(len(rows)), owners] = np.column_stack([centred, np.ones(len(rows))])
        return blocks.reshape(len(rows), -1)

    known = np.concatenate(trains)
    labels, weights = candidates.labels[known], candidates.weights[known]
    return side_by_side(trains), labels, weights, side_by_side(tests), len(splits)


def _linear_guesses(
    train: Matrix, labels: Ints, weights: Floats, test: Matrix, splits: int
) -> dict[str, Ints]:
    from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier

    # L-BFGS keeps ten steps of the full width, which costs more than sparse rows do.
    solver = "lbfgs" if is_dense(train) else "newton-cg"
    rivals = {
        "logistic_regression": LogisticRegression(solver=solver, tol=1e-3 / splits, max_iter=50),
        "least_squares": RidgeClassifier(tol=1e-3),
        "perceptron": Perceptron(max_iter=10),
    }
    guesses = {}
    with aside.roughly():
        for name, rival in rivals.items():
            rival.fit_intercept = splits == 1
            scores = test @ rival.fit(train, labels, sample_weight=weights).coef_.T
            scores = (scores + rival.intercept_).reshape(test.shape[0], -1)
            winners = scores.argmax(axis=1) if scores.shape[1] > 1 else 1 * (scores[:, 0] > 0)
            guesses[name] = rival.classes_[winners]
    return guesses
