import numpy as np
import pytest
from helpers import blobs, people

import svmserve
from svmserve.models.columns.rows import Rows


def test_a_rare_category_is_not_scaled_up():
    table = people(1000)
    table.loc[0, "region"] = "MARS"
    encoding = svmserve.train(table, C=1, gamma=1).model.encoding
    assert encoding.scale[2:].tolist() == [1, 1, 1, 1]


def test_whitened_components_have_unit_variance():
    X, y = blobs(500, 8)
    features = svmserve.train(X, y, pca=3, whiten=True, C=1, gamma=1).model.encoding.encode(Rows(X))
    np.testing.assert_allclose(np.cov(features.T), np.eye(3), atol=1e-9)


def test_rounding_noise_in_a_constant_is_not_scaled_up():
    model = svmserve.train(people().assign(c=0.1), number="c", C=1, gamma=1).model
    assert model.encoding.scale[-1] == 1


@pytest.mark.parametrize(
    "options", [{"features": "learned", "kernel": "linear"}, {"C": 1}], ids=str
)
@pytest.mark.parametrize(("offset", "unit"), [(0, 1e-120), (0, 1e80), (2.0**62, 2.0**14)])
def test_the_unit_of_a_column_does_not_matter(options, offset, unit):
    X, y = blobs(200, 2, 2, spread=0.2)
    usual = svmserve.train(X, y, **options).predict(X)
    X = offset + X * unit
    assert np.mean(svmserve.train(X, y, **options).predict(X) == usual) >= 0.99
    assert np.mean(usual == y) > 0.95
