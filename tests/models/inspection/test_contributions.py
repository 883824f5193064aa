import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_models import made_model
from scipy import sparse

import svmserve
from svmserve.compute.arrays import dense


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    kernel=st.sampled_from(["linear", "rbf"]),
    rule=st.sampled_from(["binary", "ovr", "ovo"]),
    shifted=st.booleans(),
    knots=st.sampled_from([(), (1, 6), (9, 2, 4)]),
    values=st.sampled_from([3, 1500]),
    sparse_width=st.sampled_from([None, 40]),
    components=st.sampled_from([None, 5]),
)
def test_contributions_add_up_by_column_on_every_encoding(**shape):
    model, rows = made_model(**shape)
    labels, scores = model.scorer.decide(rows)
    found = model.explainer.explain(rows, labels)
    contributions = dense(found.contributions)
    assert contributions.shape == (len(rows), model.schema.width)
    np.testing.assert_allclose(contributions.sum(1), found.margins - found.baselines, atol=1e-6)

    is_typical = rows.cells[:, 1] == model.schema.columns[1].typical
    assert not contributions[is_typical, 1].any()
    every = np.arange(len(rows))
    leads = scores[every, labels] - scores[every, found.rivals]
    if model.rule == "ovr":
        np.testing.assert_allclose(found.margins, leads)
        np.testing.assert_allclose(leads, np.diff(np.sort(scores)[:, -2:])[:, 0])
    elif model.rule == "binary":
        np.testing.assert_allclose(found.margins, leads / 2)
    else:
        pairs = [
            model.pairs.index(tuple(sorted(p))) for p in zip(labels, found.rivals, strict=True)
        ]
        pair_margins = model.pair_margins(rows)[every, pairs] * np.sign(found.rivals - labels)
        np.testing.assert_allclose(found.margins, pair_margins)


@pytest.mark.parametrize("options", [{"kernel": "linear"}, {"gamma": 0.1}])
def test_explaining_a_sparse_row_takes_no_array_as_wide_as_the_model(options):
    width = 2**18
    X = sparse.random_array((40, width), density=20 / width, format="csr", rng=0)
    model = svmserve.train(X, np.arange(40) % 2, C=1, **options)
    model.explain(X[:2])
    tracemalloc.start()
    model.explain(X[:2])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < width  # a byte for each feature
