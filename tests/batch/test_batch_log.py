from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, people, train_linear

import svmserve
from svmserve.batch.job import Job, run_job
from svmserve.errors import InputError
from svmserve.models.store.registry import Registry
from svmserve.tables.table import ReadOptions

JOB = Job(
    model="churn",
    source="in.csv",
    output="out.csv",
    log_to="log",
    reading=ReadOptions(piece_bytes=1000),
)


@pytest.fixture
def table(churn):
    table = people(200, seed=1).astype({"age": object})
    table.loc[150, "age"] = "old"
    table.loc[151, "region"] = "MARS"
    table.to_csv("in.csv", index=False)
    return table


def test_the_log_gets_each_answered_row_once(churn, table):
    run_job(JOB, Registry())
    run_job(JOB, Registry())
    answered = table.drop(150)
    logged = pd.read_parquet("log/predictions")
    assert list(pd.read_csv("out.csv")) == ["prediction", "model", "error"]
    assert list(logged["id"]) == list(answered["id"])
    assert list(logged["input_region"]) == list(answered["region"])
    assert list(logged["prediction"]) == list(pd.read_csv("out.csv")["prediction"].dropna())
    np.testing.assert_allclose(
        logged["probability_yes"][:150], churn.predict_proba(table[:150])[:, 1]
    )
    assert set(logged["role"]) == {"batch"}
    assert svmserve.monitor("churn", "log", labels="in.csv")["versions"][0]["labelled"] == 199


def test_a_new_log_is_private_and_one_that_exists_keeps_its_mode(table):
    run_job(JOB, Registry())
    assert Path("log").stat().st_mode & 0o777 == 0o700
    Path("log").chmod(0o750)
    run_job(JOB, Registry())
    assert Path("log").stat().st_mode & 0o777 == 0o750


def test_a_job_that_fails_logs_nothing(table):
    with pytest.raises(InputError):
        run_job(JOB, Registry(), max_errors=0)
    assert not list(Path("log").rglob("*.parquet"))


def test_ids_come_from_the_named_column_or_are_made_up(cli, table):
    table.rename(columns={"id": "case"}).to_csv("in.csv", index=False)
    run_job(replace(JOB, id_column="case", keep=["region"]), Registry())
    assert list(pd.read_parquet("log/predictions")["id"]) == list(table["id"].drop(150))
    assert list(pd.read_csv("out.csv"))[:2] == ["region", "prediction"]
    assert "made-up ids" in cli("score", "churn", "in.csv", "--log-to", "other").err
    assert "made-up" not in cli("score", "churn", "in.csv", "--log-to", "log", "--id", "case").err
    assert pd.read_parquet("other/predictions")["id"].nunique() == 199
    assert cli("score", "churn", "in.csv", "--id", "case").code == 2


def test_a_log_that_cannot_be_written_stops_the_job_before_it_scores(cli, table):
    result = cli("score", "churn", "in.csv", "--log-to", "in.csv/log")
    assert (result.code, result.out) == (1, "")
    assert "The log in.csv/log cannot be written" in result.err


@pytest.mark.parametrize(("wanted", "given"), [(2, 2), (9, 4)])
def test_top_k_lists_the_best_classes_with_their_probabilities(cli, wanted, given):
    x, y = blobs(classes=4)
    model = train_linear(x, target=y)
    np.savetxt("in.csv", x, delimiter=",")
    assert cli("score", "churn", "in.csv", "--top-k", wanted, "-o", "out.parquet").code == 0
    found = pd.read_parquet("out.parquet")
    ranked = np.argsort(-model.decision_scores(x), axis=1)[:, :given]
    probabilities = np.take_along_axis(model.predict_proba(x), ranked, axis=1)
    np.testing.assert_array_equal(found.filter(like="top_class_"), ranked)
    np.testing.assert_allclose(found.filter(like="top_probability_"), probabilities)
