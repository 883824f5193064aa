import pytest
from helpers import people, train_linear

import svmserve

IF_BETTER = ("promote", "churn:2", "--if-better", "test.csv")


@pytest.fixture
def versions(store):
    """The second has the first's probabilities, and answers yes far more readily."""
    people(500, seed=1).to_csv("test.csv", index=False)
    return train_linear(), svmserve.threshold("churn", cost={"yes": 50})


@pytest.mark.parametrize(
    ("options", "refusal"),
    [
        ((), "its accuracy is"),
        (("--metric", "balanced-accuracy"), "its balanced accuracy is"),
        (("--metric", "f1"), "its f1 is"),
        (("--cost", "no=5"), "its cost for each row is"),
        (("--cost", "maybe=5"), "'maybe' is not a class"),
        (("--cost", "no=-1"), "must be a positive number"),
        (("--metric", "roc-auc"), None),
        (("--metric", "average-precision"), None),
        (("--metric", "log-loss"), None),
        (("--cost", "yes=50"), None),
    ],
)
def test_the_chosen_measure_decides(cli, versions, options, refusal):
    result = cli(*IF_BETTER, *options)
    assert svmserve.load("churn").version == (1 if refusal else 2), result.err
    assert result.code == bool(refusal)
    assert (refusal or "") in result.err


def test_productions_own_costs_are_the_default(cli, versions):
    cli("promote", "churn:2")
    table = people(500, seed=1)
    is_wrong = versions[0].predict(table) != table["label"]
    cost = (is_wrong * table["label"].map({"yes": 50, "no": 1})).mean()
    refusal = cli("promote", "churn:1", "--if-better", "test.csv").err
    assert f"its cost for each row is {cost:.4f}" in refusal


def test_a_named_metric_is_never_swapped_for_another(cli, versions):
    people().query("label == 'no'").to_csv("test.csv", index=False)
    assert "cannot be compared by roc-auc" in cli(*IF_BETTER, "--metric", "roc-auc").err


def test_a_measure_needs_a_file_and_only_one_is_taken(cli, versions):
    assert cli("promote", "churn:2", "--metric", "f1").code == 2
    assert cli(*IF_BETTER, "--metric", "f1", "--cost", "no=2").code == 2
