import numpy as np
import pandas as pd
import pytest
from helpers import blobs

import svmserve
from svmserve.errors import InputError
from svmserve.models.held_out import HeldOut
from svmserve.models.svm.decisions import Calibration
from svmserve.training.assessment.decisions import shifts_for
from svmserve.training.settings import Policy

DEFAULT = {"features": "learned", "kernel": "linear"}
KINDS = [DEFAULT, {"kernel": "linear", "C": 1}, {"gamma": 0.3}]


def rare(rows, seed):
    """About 7% are `yes`, and the classes overlap widely."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    chances = 1 / (1 + np.exp(3.2 - 1.2 * table.a))
    return table.assign(label=np.where(rng.random(rows) < chances, "yes", "no"))


TRAIN = rare(3000, seed=0)
NEW = rare(20_000, seed=1)


def of_yes(model):
    return model.evaluate(NEW)["per_class"][1]


@pytest.fixture(scope="module")
def plain():
    return svmserve.train(TRAIN, **DEFAULT)


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_a_recall_target_holds_on_new_rows_and_on_the_models_own(options):
    model = svmserve.train(TRAIN, min_recall=("yes", 0.8), **options)
    assert 0.72 < of_yes(model)["recall"] < 0.93
    assert model.evaluate(TRAIN)["per_class"][1]["recall"] >= 0.8
    assert model.card["metrics"]["cv"]["per_class"][1]["recall"] >= 0.8


@pytest.mark.parametrize("options", KINDS[:2], ids=str)
def test_probabilities_describe_the_data_under_class_weights(options):
    model = svmserve.train(TRAIN, class_weight="balanced", **options)
    assert of_yes(model)["recall"] > 0.6
    share = np.mean(NEW.label == "yes")
    assert model.predict_proba(NEW)[:, 1].mean() == pytest.approx(share, abs=0.012)


def test_a_cost_flags_the_rows_whose_expected_cost_is_larger(plain):
    model = svmserve.threshold(plain, cost={"yes": 9})
    probabilities = model.predict_proba(NEW)
    np.testing.assert_allclose(probabilities, plain.predict_proba(NEW), atol=1e-12)
    np.testing.assert_array_equal(model.predict(NEW) == "yes", probabilities[:, 1] > 0.1)
    np.testing.assert_array_equal(model.predict(NEW) == "yes", model.decision_scores(NEW)[:, 1] > 0)


def test_a_rule_is_the_same_whether_it_is_given_in_training_or_later(plain):
    early = svmserve.train(TRAIN, min_recall=("yes", 0.7), **DEFAULT)
    late = svmserve.threshold(plain, min_recall=("yes", 0.7))
    np.testing.assert_allclose(early.decision_scores(NEW), late.decision_scores(NEW))
    assert early.card["metrics"] == late.card["metrics"]
    assert early.card["options"] == late.card["options"]
    assert plain.card["warnings"] and not late.card["warnings"]


def test_a_precision_target_is_met_or_refused(plain):
    model = svmserve.threshold(plain, min_precision=("yes", 0.25))
    assert of_yes(model)["precision"] == pytest.approx(0.25, abs=0.05)
    hopeless = NEW.assign(label=np.where(NEW.a < -1, "yes", "no"))
    with pytest.raises(InputError, match="No threshold gives 'yes' a precision of"):
        svmserve.threshold(plain, min_precision=("yes", 0.5), data=hopeless)


def test_a_target_may_name_one_of_several_classes():
    X, y = blobs(900, 2, 3, spread=2.5)
    model = svmserve.train(X, y, C=1, gamma=0.3, min_recall=(2, 0.9))
    assert np.mean(model.predict(X[y == 2]) == 2) >= 0.9


def test_each_part_of_a_rule_stays_until_it_is_changed_or_reset(plain):
    costly = svmserve.threshold(plain, cost={"yes": 9})
    both = svmserve.threshold(costly, unsure_below=0.8)
    np.testing.assert_array_equal(both.predict(NEW), costly.predict(NEW))
    np.testing.assert_array_equal(both.unsure(NEW), plain.predict_proba(NEW).max(axis=1) < 0.8)
    metrics = both.card["metrics"]["cv"]
    assert 0 < metrics["unsure_share"] < 0.2
    assert metrics["accuracy_when_sure"] > metrics["accuracy"]

    reset = svmserve.threshold(both, reset=True)
    np.testing.assert_array_equal(reset.predict(NEW), plain.predict(NEW))
    assert not reset.unsure(NEW).any()


def test_the_command_stores_a_new_version_and_leaves_production(store, cli):
    svmserve.train(TRAIN, name="m", kernel="linear", C=1)
    result = cli("threshold", "m", "--min-recall", "yes=0.9", "--unsure-below", "0.7")
    assert result.code == 0
    assert result.out.startswith("m:2\n")
    assert svmserve.load("m").version == 1
    assert of_yes(svmserve.load("m:2"))["recall"] > 0.82
    assert svmserve.load("m:2").unsure(NEW).any()


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({}, "Give a cost"),
        ({"cost": {"maybe": 2}}, "'maybe' is not a class"),
        ({"cost": {"yes": 0}}, "positive"),
        ({"cost": {"yes": 2}, "min_recall": ("yes", 0.5)}, "only one of"),
        ({"min_recall": ("yes", 80)}, "at most 1"),
        ({"min_recall": 0.8}, "must be like"),
        ({"unsure_below": 0}, "above 0"),
    ],
)
def test_a_wrong_rule_is_refused(plain, rule, message):
    with pytest.raises(InputError, match=message):
        svmserve.threshold(plain, **rule)


@pytest.mark.parametrize("seed", range(20))
def test_a_precision_is_met_by_the_folds_and_by_the_stored_model_at_once(seed):
    rng = np.random.default_rng(seed)
    labels = np.arange(60) % 2
    folds, own = np.eye(2)[labels] + rng.normal(size=(2, 60, 2))
    held_out = HeldOut(labels=labels, scores=folds, own_scores=own)
    policy = Policy(min_precision=(1, 0.75))
    shifts = shifts_for(policy, (0, 1), Calibration(temperature=1.0), held_out)
    for scores in (folds, own):
        assert labels[(scores + shifts).argmax(axis=1) == 1].mean() >= 0.75


def test_probabilities_describe_the_data_under_a_tiny_cost():
    model = svmserve.train(TRAIN, kernel="linear", C=1e-6)
    share = np.mean(TRAIN.label == "yes")
    assert model.predict_proba(TRAIN)[:, 1].mean() == pytest.approx(share, rel=0.1)


def test_a_limit_for_being_unsure_keeps_the_figures_that_it_does_not_change(store):
    first = svmserve.train(TRAIN, name="rare", test=NEW[:500], unsure_below=0.9, **DEFAULT)
    svmserve.threshold("rare", unsure_below=0.8)
    card = svmserve.threshold("rare:2", unsure_below=0.7).card
    assert card["metrics"]["test"]["confusion"] == first.card["metrics"]["test"]["confusion"]
    assert "unsure_share" not in card["metrics"]["test"]
    assert card["baselines"] == first.card["baselines"]
    assert card["notes"] == ["It is rare:2 under another decision rule."]
