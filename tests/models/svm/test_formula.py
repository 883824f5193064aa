"""A small job goes without the compiler, and gets the answers that any other job does."""

import subprocess
import sys

import numpy as np
import pytest
from helpers import blobs, people
from scipy import sparse

import svmserve
from svmserve.compute.threads import small_job
from svmserve.models.columns.rows import Rows
from svmserve.models.svm.scorer import OVERFLOW


def assert_same_answers(scorer, rows):
    labels, scores = scorer.decide(rows)
    with small_job(True):
        small_labels, small_scores = scorer.decide(rows)
        np.testing.assert_array_equal(scorer.labels(rows), labels)
    np.testing.assert_array_equal(small_labels, labels)
    is_scored = labels != OVERFLOW
    np.testing.assert_allclose(small_scores[is_scored], scores[is_scored], rtol=0, atol=1e-9)
    return labels


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_model_with_splines_gives_the_same_answers(kernel):
    model = svmserve.train(people(120), features="learned", kernel=kernel).model
    assert model.encoding.knots
    cells = np.array([[30, 4e4, 0], [np.nan, 9e4, 2], [7e9, -1e4, -1], [50, 5e4, np.nan]])
    assert OVERFLOW not in assert_same_answers(model.scorer, Rows(cells))
    cells[:, :2] = np.inf
    assert set(assert_same_answers(model.scorer, Rows(cells))) == {OVERFLOW}


@pytest.mark.parametrize(("classes", "multiclass"), [(2, "ovo"), (4, "ovo"), (4, "ovr")])
@pytest.mark.parametrize("width", [3, 2000])
def test_each_rule_and_layout_gives_the_same_answers(classes, multiclass, width):
    X, y = blobs(120, 3, classes)
    if width > 3:
        X = sparse.hstack([sparse.csr_array(X), sparse.csr_array((120, width))], format="csr")
    scorer = svmserve.SVC(gamma=0.3, multiclass=multiclass).fit(X, y)._scorer
    assert_same_answers(scorer, Rows.of(X * 1.1))
    assert set(assert_same_answers(scorer, Rows.of(X * 1e200))) == {OVERFLOW}


def test_badly_scaled_rows_keep_their_digits():
    X, y = blobs(100, 2, 2)
    X[:, 0] *= 1e5
    assert_same_answers(svmserve.SVC(gamma=0.5).fit(X, y)._scorer, Rows(X + 0.3))


def test_the_first_commands_on_a_small_table_load_no_compiler(store):
    people(150).to_csv("people.csv", index=False)
    code = """
import sys
from svmserve.cli import main

for command in (
    "train people.csv --target label --features learned --kernel rbf",
    "score people people.csv --probabilities --explain -o scored.csv",
    "evaluate people people.csv",
    "report people",
):
    sys.argv[1:] = command.split()
    try:
        main()
    except SystemExit as ending:
        assert not ending.code
    assert "numba" not in sys.modules, command
"""
    subprocess.run([sys.executable, "-c", code], check=True)
