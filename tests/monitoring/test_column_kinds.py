"""Every kind of column goes into the log, through monitor and into retraining."""

import numpy as np
import pandas as pd
import pytest
from helpers import people, train_linear
from made_logs import DAY, START, log_rows

import svmserve
from svmserve.errors import InputError
from svmserve.models.store.registry import Registry

WORDS = ["late", "refund", "thanks", "broken", "great", "parcel", "again", "never"]


def orders(seed, year, words=6, lean=0.0):
    rng = np.random.default_rng(seed)
    table = people(400, seed)
    table["note"] = [" ".join(rng.choice(WORDS, rng.integers(2, words))) for _ in range(400)]
    days = pd.Timestamp(year, 1, 1) + pd.to_timedelta(rng.integers(0, 365, 400), "D")
    table["day"] = days.strftime("%Y-%m-%d")
    table["picture"] = list(rng.normal(lean, 1, (400, 16)))
    table.loc[0, ["note", "day", "picture"]] = None
    return table


def test_texts_dates_and_vectors_are_logged_monitored_and_learnt_again(store):
    model = train_linear(orders(0, 2024), text="note", date="day", vector="picture")
    later = orders(1, 2025)
    log_rows("log", model, later)
    logged = pd.read_parquet("log/predictions").filter(like="input_")
    logged = logged.rename(columns=lambda name: name.removeprefix("input_"))
    np.testing.assert_allclose(model.decision_scores(logged), model.decision_scores(later))

    successor = svmserve.train(like="churn", log="log", labels=later[["id", "label"]])
    assert Registry().start_canary(successor.model.tag, 10) == ("churn", 2)

    log_rows("log", model, orders(2, 2025, words=12, lean=0.7), START + DAY)
    drifted = [
        {column for column, drift in day["drift"].items() if drift["drifted"]}
        for day in svmserve.monitor("churn", "log")["days"]
    ]
    assert drifted == [set(), {"note", "picture"}]


def test_a_successor_keeps_the_order_of_dates_unless_its_own_rows_have_another(store):
    def dated(form):
        days = pd.date_range("2024-01-01", periods=300)
        return people().assign(day=days.strftime(form))

    def order_after(table):
        return svmserve.train(table, like="churn").model.schema.columns[-1].day_first

    train_linear(dated("%d/%m/%Y"), date="day")
    assert order_after(dated("%Y-%m-%d")) is True
    assert order_after(dated("%m/%d/%Y")) is False
    assert Registry().start_canary("churn:2", 10) == ("churn", 2)
    with pytest.raises(InputError, match="03/04/2024 in 'day'"):
        Registry().start_canary("churn:3", 10)
