import numpy as np
import pytest
from helpers import blobs, people
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from sklearn import metrics

import svmserve
from svmserve.training.assessment.calibration import fit_calibration
from svmserve.training.assessment.metrics import average_precision


def test_metrics_are_scikit_learns():
    X, y = blobs(600, 2, 3, spread=2)
    model = svmserve.train(X[:300], y[:300], C=1, gamma=1)
    truth, rows = y[300:], X[300:]
    found, answers = model.evaluate(np.column_stack([rows, truth])), model.predict(rows)
    areas = [metrics.roc_auc_score(truth == c, model.predict_proba(rows)[:, c]) for c in range(3)]
    assert found["confusion"] == metrics.confusion_matrix(truth, answers).tolist()
    assert [
        found[key] for key in ("balanced_accuracy", "f1", "roc_auc", "log_loss")
    ] == pytest.approx(
        [
            metrics.balanced_accuracy_score(truth, answers),
            metrics.f1_score(truth, answers, average="macro"),
            np.mean(areas),
            metrics.log_loss(truth, model.predict_proba(rows)),
        ]
    )


def test_probabilities_are_calibrated_and_never_certain():
    X, y = blobs(6000, 2, 2, spread=2)
    probabilities = svmserve.train(X[:2000], y[:2000]).predict_proba(X[2000:])[:, 1]
    middling = (probabilities > 0.6) & (probabilities < 0.9)
    assert y[2000:][middling].mean() == pytest.approx(probabilities[middling].mean(), abs=0.05)
    X, y = blobs(40, 2, 2, spread=0.01)
    assert 0.9 < svmserve.train(X, y).predict_proba(X).max() < 0.99


@given(seed=st.integers(0, 10**6), classes=st.integers(2, 4))
def test_average_precision_is_scikit_learns_also_with_ties(seed, classes):
    rng = np.random.default_rng(seed)
    truth = np.maximum(0, rng.permutation(60) % (classes + 1) - 1)  # class 0 is the commonest
    scores = rng.random((60, classes)).round(1)
    wanted = [1] if classes == 2 else range(classes)
    expected = [metrics.average_precision_score(truth == c, scores[:, c]) for c in wanted]
    assert average_precision(truth, scores) == pytest.approx(np.mean(expected))


@given(seed=st.integers(0, 10**6), classes=st.integers(2, 5), unit=st.sampled_from([1e-6, 1, 1e6]))
def test_calibration_recovers_the_true_probabilities(seed, classes, unit):
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, 2, (5000, classes))
    true = special.softmax(logits, axis=1)
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    scores = (logits + rng.normal(size=classes)) * unit
    calibration = fit_calibration(truth, scores, np.ones(5000), biased=True)
    assert np.abs(calibration.probabilities(scores) - true).mean() < 0.03


def test_scores_that_mislead_give_the_shares_of_the_classes():
    truth = np.arange(1000) % 10 // 9
    scores = np.column_stack([truth, 1 - truth]) * 1.0
    calibration = fit_calibration(truth, scores, np.ones(1000), biased=True)
    np.testing.assert_allclose(calibration.probabilities(scores)[:, 1], 0.1, atol=0.01)


def test_linear_baselines_stand_beside_a_search_and_are_otherwise_named_as_skipped():
    three = ["logistic_regression", "least_squares", "perceptron"]
    searched = svmserve.train(people(), features="plain").card["baselines"]
    assert list(searched["accuracy"]) == ["svm", "majority_class", *three]
    assert searched["accuracy"]["logistic_regression"] > 0.85
    given_settings = svmserve.train(people(), kernel="linear", C=1).card["baselines"]
    assert list(given_settings["accuracy"]) == ["svm", "majority_class"]
    assert given_settings["skipped"] == three
