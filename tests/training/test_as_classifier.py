import numpy as np
import pytest
from helpers import blobs, people, train_linear
from sklearn import metrics
from sklearn.inspection import permutation_importance

import svmserve


@pytest.mark.parametrize("classes", [2, 3])
def test_scikit_learns_scorers_give_what_evaluate_gives(classes):
    X, y = blobs(200, 3, classes, spread=2)
    model = svmserve.train(X, y, kernel="linear", C=1)
    measured = model.evaluate(X, y)
    area = "roc_auc" if classes == 2 else "roc_auc_ovr"
    for name, expected in (
        ("accuracy", measured["accuracy"]),
        ("neg_log_loss", -measured["log_loss"]),
        (area, measured["roc_auc"]),
    ):
        assert metrics.get_scorer(name)(model, X, y) == pytest.approx(expected, abs=1e-4)


def test_permutation_importance_finds_the_unused_column():
    table = people()
    found = permutation_importance(train_linear(table), table.drop(columns="label"), table.label)
    assert found.importances_mean[0] == 0  # of the id
    assert (found.importances_mean[1:] > 0.02).all()


def test_load_opens_an_exported_file(cli):
    expected = train_linear().decision_scores(people())
    cli("export", "churn", "-o", "churn.svm")
    loaded = svmserve.load("churn.svm", store="no-such-store")
    np.testing.assert_array_equal(loaded.decision_scores(people()), expected)
