from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, people, train_linear
from made_logs import DAY, START, log_feedback, log_rows
from scipy import sparse

import svmserve
from svmserve.errors import InputError
from svmserve.models.store.registry import Registry

pytestmark = pytest.mark.usefixtures("store")


def can_be_the_canary(successor):
    return Registry().start_canary(successor.model.tag, 10) == ("churn", successor.version)


def test_the_same_file_gives_the_same_model(cli):
    table = people().assign(shop=np.arange(300) % 4, size=np.arange(300) % 3 + 1)
    table.loc[::9, "region"] = "eu"
    table.rename(columns={"label": "left"}).to_csv("old.csv", index=False, sep="|")
    options = ["--target", "left", "--drop", "age", "--category", "shop", "--weight", "size"]
    options += ["-C", 3, "--gamma", 0.5, "--cost", "yes=3", "--unsure-below", 0.7, "--seed", 5]
    cli("train", "old.csv", "--name", "churn", *options)
    assert cli("train", "old.csv", "--like", "churn", "--json").json["version"] == 2

    first, second = (svmserve.load(f"churn:{version}").model for version in (1, 2))
    assert (first.schema, first.decision) == (second.schema, second.decision)
    assert first.card["settings"] == second.card["settings"]
    np.testing.assert_array_equal(first.machine.coefficients, second.machine.coefficients)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"C": 9}, {"C": 9, "gamma": 0.5, "cost": {"yes": 3}}),
        ({"kernel": "linear"}, {"kernel": "linear", "C": 3, "cost": {"yes": 3}}),
        ({"sigma": 2}, {"C": 3, "sigma": 2, "cost": {"yes": 3}}),
        ({"reset": ["gamma", "--cost"], "kernel": "linear"}, {"kernel": "linear", "C": 3}),
        ({"min_recall": ("no", 0.9)}, {"C": 3, "gamma": 0.5, "min_recall": ["no", 0.9]}),
    ],
)
def test_a_given_option_replaces_those_that_it_contradicts(given, expected):
    svmserve.train(people(), name="churn", C=3, gamma=0.5, cost={"yes": 3})
    assert svmserve.train(people(), like="churn", **given).card["options"] == expected


def test_an_option_goes_back_to_its_default_if_that_is_given_or_it_is_reset(cli):
    people().assign(size=np.arange(300) % 3 + 1).to_csv("churn.csv", index=False)
    train_linear("churn.csv", seed=5, weight="size", unsure_below=0.7)
    options = ["--kernel", "auto", "--seed", 0, "--reset", "weight", "--reset", "unsure-below"]
    assert cli("train", "churn.csv", "--like", "churn", *options).code == 0
    assert svmserve.load("churn:2").card["options"] == {"C": 1}
    refused = cli("train", "churn.csv", "--like", "churn", "--reset", "gama")
    assert "did you mean 'gamma'" in refused.err


def test_a_successor_reads_what_its_original_does_whatever_the_new_rows_show():
    old = people().assign(shop=["1", "2", "A"] * 100)
    old.loc[0, ["age", "region"]] = None
    original = train_linear(old)
    new = people(seed=1).assign(shop=[1, 2] * 150, region="EU", extra=np.arange(300) % 7)
    successor = svmserve.train(new.drop(columns="id").iloc[:, ::-1], like="churn")
    assert successor.columns == original.columns
    assert can_be_the_canary(successor)
    assert successor.predict([{"income": 1, "shop": "2"}]).size == 1

    assert "extra" in svmserve.train(new, like="churn", number="extra").columns
    with pytest.raises(InputError, match="has no column 'age'"):
        svmserve.train(new.drop(columns="age"), like="churn")
    assert "age" not in svmserve.train(new.drop(columns="age"), like="churn", drop="age").columns


def test_arrays_and_versions_that_record_no_options_are_followed():
    x, y = blobs()
    model = train_linear(x, target=y, class_weight="balanced").model
    card = {key: value for key, value in model.card.items() if key != "options"}
    Registry().promote(Registry().add("churn", replace(model, card=card)).tag)
    successor = svmserve.train(x, y, like="churn", kernel="linear", C=1)
    assert successor.card["options"]["class_weight"] == "balanced"
    assert can_be_the_canary(successor)


def test_the_labelled_log_teaches_what_the_same_rows_in_a_table_do(cli):
    original = train_linear(people().replace({"label": {"no": 0, "yes": 1}}).infer_objects())
    new = people(seed=1).replace({"US": "APAC"})
    new["label"] = (new["label"] == "yes").astype(int).mask(new["age"] < 25, 7)
    log_rows("log", original, new.assign(age=0))  # the same ids, which the later rows supersede
    log_rows("log", original, new, START + DAY)
    log_feedback("log", "churn", new["id"][:100], new["label"][:100].astype(float).astype(str))
    new[100:200].to_csv("truth.csv", index=False)

    result = cli("train", "--like", "churn", "--log", "log", "--labels", "truth.csv", "--json")
    assert result.json["data"]["rows"] == 200
    successor = svmserve.load("churn:2")
    assert successor.classes == (0, 1, 7)
    expected = train_linear(new[:200], name=None).decision_scores(new)
    np.testing.assert_allclose(successor.decision_scores(new), expected)
    assert can_be_the_canary(successor)


def test_a_file_in_its_own_notation_is_joined_with_the_log():
    old = people().assign(size=2, when=np.arange(300))
    old.to_csv("churn.csv", index=False, sep=";", decimal=",")
    original = train_linear("churn.csv", weight="size", time="when", drop="when")
    new = people(100, seed=1)
    log_rows("log", original, new, START + np.arange(100))
    successor = svmserve.train("churn.csv", like="churn", log="log", labels=new)
    assert successor.card["data"]["rows"] == 400
    assert successor.model.schema.columns[1].high == pd.concat([old, new])["income"].max()
    assert can_be_the_canary(successor)


def test_a_row_that_is_in_both_the_file_and_the_log_counts_once():
    old = people()
    old.loc[0, "age"] = None
    original = train_linear(old)
    strangers = people(50, seed=1).assign(id=old["id"][100:150].tolist())
    logged = pd.concat([old[:100], strangers])
    log_rows("log", original, logged)
    successor = svmserve.train(old, like="churn", log="log", labels=logged)
    assert successor.card["data"]["rows"] == 350

    old[:0].to_csv("empty.csv", index=False)
    for earlier, rows in (("empty.csv", 150), (old.drop(columns="id"), 450)):
        successor = svmserve.train(earlier, like="churn", log="log", labels=logged)
        assert successor.card["data"]["rows"] == rows


def test_sparse_rows_are_learnt_from_the_log():
    x = sparse.random_array((200, 50), density=0.2, format="csr", rng=0)
    y = np.arange(200) % 2
    original = train_linear(x, target=y)
    log_rows("log", original, x)
    log_feedback("log", "churn", range(200), y)
    successor = svmserve.train("log", like="churn")  # a log is known without `log=`
    np.testing.assert_allclose(successor.decision_scores(x), original.decision_scores(x))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "Give a table"),
        ({"log": "log"}, "--like"),
        ({"data": people(), "reset": "C"}, "needs --like"),
        ({"data": people(), "since": "7d"}, "need --log"),
        ({"like": "churn", "log": "log"}, "no labelled rows for churn:1"),
    ],
)
def test_a_source_that_gives_no_rows_is_refused(options, cause):
    log_rows("log", train_linear(), people(5))
    with pytest.raises(InputError, match=cause):
        svmserve.train(**options)
