from dataclasses import replace

import numpy as np
import pytest
from made_models import made_model, made_rows
from scipy.special import softmax

from svmserve.models.columns.rows import Rows
from svmserve.models.svm.decisions import Calibration, DecisionRule
from svmserve.models.svm.scorer import OVERFLOW

RULES = ["binary", "ovr", "ovo", "vote"]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("rule", RULES)
def test_shifts_move_the_scores_and_the_labels_but_no_probability(rule, kernel):
    model, rows = made_model(0, kernel, rule, shifted=True, knots=(5, 3), components=4)
    unshifted = replace(model, decision=DecisionRule())
    _, plain_scores = unshifted.scorer.decide(rows)
    labels, scores = model.scorer.decide(rows)
    np.testing.assert_array_equal(scores, plain_scores + model.decision.shifts)
    np.testing.assert_array_equal(labels, scores.argmax(axis=1))
    np.testing.assert_array_equal(model.scorer.labels(rows), labels)
    np.testing.assert_allclose(model.probabilities(scores), unshifted.probabilities(plain_scores))


@pytest.mark.parametrize("rule", RULES)
def test_shifted_labels_are_exact_a_hair_from_the_boundary(rule):
    model, _ = made_model(1, "rbf", rule, shifted=True)
    rng = np.random.default_rng(0)
    low, high = (np.nan_to_num(made_rows(rng, model.encoding, 400).cells) for _ in range(2))
    high[:, [1, 3]] = low[:, [1, 3]]  # the same categories
    first_labels = model.scorer.decide(Rows(low))[0]
    for _ in range(35):
        middle = (low + high) / 2
        is_low = (model.scorer.decide(Rows(middle))[0] == first_labels)[:, None]
        low = np.where(is_low, middle, low)
        high = np.where(is_low, high, middle)
    assert (model.scorer.decide(Rows(high))[0] != first_labels).sum() > 20
    for cells in (low, high):
        fresh = replace(model).scorer  # which has not yet given up on float32
        labels = fresh.labels(Rows(cells))
        np.testing.assert_array_equal(labels, fresh.decide(Rows(cells))[1].argmax(axis=1))


@pytest.mark.parametrize("rule", RULES)
def test_a_shifted_model_still_reports_an_overflow(rule):
    model, _ = made_model(0, "rbf", rule, shifted=True)
    assert model.scorer.labels(Rows(np.array([[1e300, 0, 0, 0, 0]]))).tolist() == [OVERFLOW]


def test_probabilities_have_biases_and_a_row_is_unsure_when_no_class_is_likely():
    model, _ = made_model(0)
    model = replace(
        model,
        calibration=Calibration(temperature=2, biases=(0.0, 1.0)),
        decision=DecisionRule(shifts=(0.0, 5.0), unsure_below=0.7),
    )
    class_scores = np.array([[0.5, -0.5], [2, -2], [-1, 1]])
    published = class_scores + np.array([0, 5])
    expected = softmax((class_scores + np.array([0, 1])) / 2, axis=1)
    np.testing.assert_allclose(model.probabilities(published), expected)
    assert model.unsure(published).tolist() == [True, False, False]
    assert not replace(model, decision=DecisionRule()).unsure(class_scores).any()


@pytest.mark.parametrize("rule", ["binary", "ovr"])
def test_pair_margins_side_with_the_published_scores(rule):
    model, rows = made_model(2, "linear", rule, shifted=True)
    _, scores = model.scorer.decide(rows)
    first, second = np.array(model.pairs).T
    is_first_ahead = scores[:, first] > scores[:, second]
    np.testing.assert_array_equal(model.pair_margins(rows) > 0, is_first_ahead)
