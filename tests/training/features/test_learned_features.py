import numpy as np
import pytest
from helpers import people
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from svmserve.tables.dataset import Roles, read_training
from svmserve.tables.table import ReadOptions
from svmserve.training.features.bank import FeatureBank
from svmserve.training.features.leave_one_out import _JITTER, leave_one_out_gradient
from svmserve.training.features.scaling import learn_encoding
from svmserve.training.features.splines import fit_spline
from svmserve.training.settings import Settings

SHAPES = {
    "normal": lambda rng: rng.normal(size=500),
    "skewed": lambda rng: rng.lognormal(0, 2, 500),
    "mostly zero": lambda rng: rng.exponential(size=500) * (rng.random(500) < 0.1),
    "few values": lambda rng: rng.integers(3, size=500) * 1.0,
    "outlier": lambda rng: np.append(rng.normal(size=499), 1e12),
}


@given(seed=st.integers(0, 10**6), shape=st.sampled_from(list(SHAPES)))
def test_a_spline_rises_and_no_value_is_far_out(seed, shape):
    values = SHAPES[shape](np.random.default_rng(seed))
    spline = fit_spline(values, ramps=12)
    line = np.interp(values, spline.knots, spline.line)
    assert (np.diff(spline.knots) > 0).all()
    assert (np.diff(spline.line) >= 0).all()
    assert (np.diff(spline.ramps, axis=0) >= 0).all()
    assert (line.mean(), line.std()) == pytest.approx((0, 1), abs=1e-9)
    assert np.abs(line).max() < 20


def test_any_mix_of_the_banks_features_is_an_encoding():
    table = people().assign(income=lambda t: t.income.mask(t.age > 70), flag=lambda t: t.age % 2)
    data = read_training(table, Roles(), ReadOptions())
    bank = FeatureBank(
        learn_encoding(data.schema, data.rows, Settings(scale="standard")), data.rows
    )
    features = bank.features(data.rows)
    axes = np.random.default_rng(0).normal(size=(features.shape[1], 5))
    np.testing.assert_allclose(bank.encoding(axes).encode(data.rows), features @ axes, atol=1e-5)


def loss_by_refitting(features, labels, ridge, sharpness, biases):
    """Each row is scored by a least-squares machine that is really fitted without it."""
    kernel = np.exp(-((features[:, None] - features) ** 2).sum(axis=2) / 2)
    targets = np.eye(len(biases))[labels]
    targets -= targets.mean(axis=0)
    losses = []
    for row in range(len(labels)):
        others = np.arange(len(labels)) != row
        regularised = kernel[others][:, others] + (ridge + _JITTER) * np.eye(len(labels) - 1)
        scores = kernel[row, others] @ np.linalg.solve(regularised, targets[others])
        losses.append(-log_softmax(sharpness * scores + biases)[labels[row]])
    return np.mean(losses)


def test_the_gradient_is_that_of_the_leave_one_out_loss():
    rng = np.random.default_rng(0)
    features = rng.normal(0, 0.6, (40, 3))
    labels = np.arange(40) % 3
    biases = rng.normal(size=3)
    gradient = leave_one_out_gradient(
        features.astype(np.float32), labels, ridge=0.3, sharpness=2.0, biases=biases
    )

    def loss(steps):
        factors = np.exp(steps)
        weighted = features * factors[:3]
        return loss_by_refitting(weighted, labels, 0.3 * factors[3], 2 * factors[4], biases)

    expected = [(loss(step) - loss(-step)) / 2e-5 for step in 1e-5 * np.eye(5)]
    found = [*gradient.weights, gradient.ridge, gradient.sharpness]
    np.testing.assert_allclose(found, expected, atol=1e-4)
