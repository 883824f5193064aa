import json
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import people, train_linear
from made_logs import DAY, START, log_feedback, log_rows
from scipy import sparse

import svmserve
from svmserve.errors import InputError
from svmserve.models.store.registry import Registry
from svmserve.monitoring.log.location import LogLocation


@pytest.fixture
def model(store):
    return train_linear(people(1000))


def drifted(found):
    return [column for column, drift in found["drift"].items() if drift["drifted"]]


def test_every_figure_is_what_pandas_gives(model):
    table = people(600, seed=1)
    table["day"] = np.arange(600) // 200
    log_rows("log", model, table, START + DAY * table["day"].to_numpy())
    labelled = table[table["day"] < 2][::2]
    log_feedback("log", "churn", [*labelled["id"], "stray"], [*labelled["label"], "no"])
    table["answer"] = model.predict(table)
    table["confidence"] = model.predict_proba(table).max(axis=1)
    table["is_right"] = (table["answer"] == table["label"])[labelled.index].astype(float)

    found = svmserve.monitor("churn", "log")
    assert (found["rows"], found["unmatched_labels"], found["alerts"]) == (600, 1, [])
    assert [day["day"] for day in found["days"]] == ["2026-03-01", "2026-03-02", "2026-03-03"]
    periods = [table, *(rows for _, rows in table.groupby("day"))]
    for period, rows in zip([*found["versions"], *found["days"]], periods, strict=True):
        assert (period["rows"], period["labelled"]) == (len(rows), rows["is_right"].count())
        assert period["promised_accuracy"] == pytest.approx(rows["confidence"].mean())
        yes = period["classes"][1]
        assert yes["share"] == pytest.approx((rows["answer"] == "yes").mean())
        if period["labelled"]:
            assert period["accuracy"] == pytest.approx(rows["is_right"].mean())
            assert yes["recall"] == pytest.approx(rows["is_right"][rows["label"] == "yes"].mean())
            assert yes["precision"] == pytest.approx(
                rows["is_right"][rows["answer"] == "yes"].mean()
            )
        else:
            assert period["accuracy"] is period["accuracy_interval"] is None


def test_the_latest_label_counts_and_a_file_overrules_feedback(model):
    table = people(4, seed=1).assign(id=[1, 2, 3, 4])
    log_rows("log", model, table)
    right = model.predict(table).tolist()
    log_feedback("log", "churn", [1, 2], [right[0], "maybe"], START + 9)
    log_feedback("log", "churn", [1, 3], ["maybe", "maybe"], START + 5)
    Path("truth.csv").write_text(f"note;Label;Case\na;{right[2].upper()};3\nb;;4\n")

    (found,) = svmserve.monitor("churn", "log", labels="truth.csv", id="case")["versions"]
    assert (found["labelled"], found["unknown_labels"]) == (3, ["maybe"])
    assert found["accuracy"] == pytest.approx(2 / 3)
    frame = pd.DataFrame({"id": [1.0, 2.0, 3.0, 4.0], "outcome": right})
    assert svmserve.monitor("churn", "log", labels=frame)["versions"][0]["accuracy"] == 1


def test_a_whole_number_is_the_same_id_with_a_decimal_point(model):
    log_rows("log", model, people(5).assign(id=["10", "2.0", "v3", "4", "5.0"]))
    Path("truth.csv").write_text("id,label\n10.0,no\n2,no\nv3.0,no\n40,no\n5.0,no\n")
    found = svmserve.monitor("churn", "log", labels="truth.csv")
    assert (found["versions"][0]["labelled"], found["unmatched_labels"]) == (3, 2)


@pytest.mark.parametrize("rows", [1, 12, 60, 20_000])
def test_fresh_rows_of_the_training_distribution_show_no_drift(store, rows):
    model = train_linear(people(150))
    for day in range(1 if rows > 100 else 20):
        log_rows("log", model, people(rows, seed=day + 1), START + day * DAY)
    found = svmserve.monitor("churn", "log", max_drift=0.1)
    assert found["alerts"] == []
    assert not any(map(drifted, found["days"]))


CHANGES = {
    "a mean": ("income", lambda column: column + 7500),
    "a spread": ("income", lambda column: 2 * column - 55_000),
    "blanks": ("age", lambda column: column.mask(column.index % 10 == 0)),
    "a share": ("region", lambda column: column.mask(column.index % 3 == 0, "EU")),
    "a new category": ("region", lambda column: column.mask(column.index % 15 == 0, "APAC")),
}


@pytest.mark.parametrize("change", CHANGES)
def test_only_the_changed_column_and_day_are_flagged(model, change):
    column, changed = CHANGES[change]
    table = people(1000, seed=1)
    log_rows("log", model, table)
    log_rows("log", model, table.assign(**{column: changed(table[column])}), START + DAY)
    assert list(map(drifted, svmserve.monitor("churn", "log")["days"])) == [[], [column]]
    assert drifted(svmserve.monitor("churn", "log", since="2026-03-02")) == [column]


def test_a_version_without_histograms_is_judged_by_its_means(model):
    card = {key: value for key, value in model.card.items() if key != "profile"}
    old = svmserve.Predictor(Registry().add("old", replace(model.model, card=card)))
    table = people(500, seed=1)
    log_rows("log", old, table.assign(age=table["age"] + 10))
    assert drifted(svmserve.monitor("old", "log")) == ["age"]


def test_sparse_features_drift_as_one_column(store):
    def draw(seed, density):
        return sparse.random_array((400, 300), density=density, format="csr", rng=seed)

    model = train_linear(draw(0, 0.05), target=np.arange(400) % 2)
    log_rows("log", model, draw(1, 0.05))
    log_rows("log", model, draw(2, 0.08), START + DAY)
    assert list(map(drifted, svmserve.monitor("churn", "log")["days"])) == [[], ["sparse features"]]


def test_a_canary_is_compared_only_on_requests_that_it_shared(model):
    worse = train_linear(people(1000), drop="age")
    table = people(3000, seed=1)
    log_rows("log", model, table[:1000], START - DAY)
    log_rows("log", model, table[1000:1500], role="batch")
    log_rows("log", model, table[1500:2700])
    log_rows("log", worse, table[2700:], role="canary")
    assert svmserve.monitor("churn", "log")["canary"]["verdict"] == "unclear"

    found = svmserve.monitor("churn", "log", labels=table)["canary"]
    assert (found["production"]["rows"], found["canary"]["rows"]) == (1200, 300)
    expected = worse.evaluate(table[2700:])["accuracy"]
    expected -= model.evaluate(table[1500:2700])["accuracy"]
    assert found["difference"] == pytest.approx(expected)
    assert found["difference_interval"][0] < expected < found["difference_interval"][1] < 0
    assert found["verdict"] == "worse"


def test_the_days_between_two_runs_of_a_canary_do_not_count(model):
    canary = train_linear()
    for day in range(3):
        log_rows("log", model, people(10), START + day * DAY)
    for day in (0, 2):
        log_rows("log", canary, people(5), START + day * DAY, role="canary")
    found = svmserve.monitor("churn", "log")["canary"]
    assert (found["production"]["rows"], found["canary"]["rows"]) == (20, 10)


def test_an_alias_named_canary_raises_no_alert_but_the_canary_does(model):
    second = train_linear()
    table = people(200, seed=1)
    log_rows("log", model, table)
    log_rows("log", second, table.assign(age=table["age"] + 30), role="pinned")
    Registry().promote("churn:2", "canary")
    assert svmserve.monitor("churn", "log", max_drift=0.1)["alerts"] == []
    Registry().start_canary("churn:2", 10)
    (alert,) = svmserve.monitor("churn", "log", max_drift=0.1)["alerts"]
    assert (alert["kind"], alert["version"]) == ("drift", 2)


def test_a_log_of_another_store_is_called_so(model):
    log_rows("log", train_linear(drop="age", store="other"), people(5))
    with pytest.raises(InputError, match="name the store that answered them"):
        svmserve.monitor("churn", "log")


def test_a_log_that_has_no_rows_yet_is_a_log(model):
    LogLocation("log").check_writable()
    assert svmserve.monitor("churn", "log")["rows"] == 0


def test_a_deleted_version_keeps_its_traffic_and_accuracy(model):
    second = train_linear()
    table = people(100, seed=1)
    log_rows("log", second, table)
    Registry().delete("churn:2")
    (found,) = svmserve.monitor("churn", "log", labels=table)["versions"]
    assert (found["roles"], found["drift"]) == (["deleted"], {})
    assert found["accuracy"] == second.evaluate(table)["accuracy"]


def test_the_exit_code_tells_cron_of_each_threshold(cli, model):
    table = people(500, seed=1)
    log_rows("log", model, table.assign(age=table["age"] + 20), time.time() - 3600)

    def alerts(*options):
        result = cli("monitor", "churn", "--log", "log", "--json", *options)
        kinds = [alert["kind"] for alert in result.json["alerts"]]
        assert result.code == (3 if kinds else 0)
        return kinds

    assert alerts() == alerts("--max-drift", 50) == alerts("--min-accuracy", 0.85) == []
    assert alerts("--max-drift", 0.1, "--since", "2h") == ["drift"]
    assert alerts("--max-drift", 0.1, "--since", "30m") == ["silence"]
    assert alerts("--min-accuracy", 0.999) == ["accuracy"]  # as promised
    log_feedback("log", "churn", table["id"], table["label"], time.time())
    assert alerts("--min-accuracy", 0.85) == ["accuracy"]  # as measured

    printed = cli("monitor", "churn", "--log", "log", "--max-drift", 0.1).out
    assert "500 rows" in printed and "Alert: churn:1 has drift in 'age'." in printed


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"log": "nowhere"}, "There is no log at nowhere"),
        ({"log": "log/predictions"}, "There is no log at log/predictions"),
        ({"log": "s3://"}, "a folder or s3://"),
        ({"output": "s3://bucket/page.html"}, "no folder on this machine"),
        ({"log": Path("s3://bucket/log")}, "a folder or s3://"),
        ({"log": "memory://log"}, "a folder or s3://"),
        ({"name": "churn:1"}, "name alone"),
        ({"since": "last week"}, "neither a length"),
        ({"since": "999999999w"}, "neither a length"),
        ({"min_accuracy": 90}, "from 0 to 1"),
        ({"max_drift": float("nan")}, "from 0 up"),
        ({"labels": {"key": [1], "label": ["no"]}}, "no column 'id'"),
        ({"labels": {"id": [1], "a": [1], "b": [1]}}, "no column 'label'"),
    ],
)
def test_bad_input_gets_one_sentence(model, options, cause):
    log_rows("log", model, people(5))
    with pytest.raises(InputError, match=cause):
        svmserve.monitor(**{"name": "churn", "log": "log", **options})


def test_the_command_and_python_agree(cli, model):
    log_rows("log", model, people(50))
    printed = cli("monitor", "churn", "--log", "log", "--json").out
    assert json.loads(printed) == svmserve.monitor("churn", "log")
