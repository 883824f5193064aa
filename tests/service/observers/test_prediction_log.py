"""`--log-to` and /feedback, on real servers."""

import json
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import numpy as np
import pandas as pd
import pytest
from helpers import ROW, SVMSERVE, free_port, metric, people, serving, train_linear, wait_for


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logged")
    model = train_linear(store=folder / "store")
    with serving(folder / "store", "--log-to", "log", cwd=folder) as server:
        server.model = model
        server.folder = folder / "log"
        yield server


def logged(server, kind, ids):
    """The rows with these ids, once all are in the log."""

    def read():
        files = list(server.folder.glob(f"{kind}/model=churn/*/*.parquet"))
        return [pd.concat(map(pd.read_parquet, files)).set_index("id")] if files else []

    (table,) = wait_for(lambda: [each for each in read() if set(ids) <= set(each.index)])
    return table.loc[list(ids)]


def test_rows_and_labels_of_every_form_reach_the_log_as_they_were_sent(server):
    rows = [ROW | {"region": "=MARS()"}, [70, None, 12], ROW]
    by_json = server.ask(*rows, ids=["a", "b", 3]).json()
    (made_id,) = server.ask(ROW, model="churn:1").json()["ids"]
    columns = {"age": ("FP64", 20), "income": ("FP64", 1), "region": ("BYTES", "MOON")}
    by_column = [
        {"name": name, "shape": [1], "datatype": datatype, "data": [value]}
        for name, (datatype, value) in columns.items()
    ]
    matrix = [{"name": "x", "shape": [1, 3], "datatype": "BYTES", "data": ["20", "1", "SUN"]}]
    tensor_ids = []
    for inputs in (by_column, matrix):
        reply = server.post("/v2/models/churn/infer", json={"inputs": inputs}).json()
        tensor_ids += json.loads(reply["parameters"]["ids"])
    reply = server.post("/feedback", json={"ids": [3, made_id], "labels": ["yes", "new"]})
    assert reply.json() == {"model": "churn", "accepted": 2}

    found = logged(server, "predictions", ["a", "b", "3", made_id, *tensor_ids])
    assert list(found["input_region"]) == ["=MARS()", "12", "EU", "EU", "MOON", "SUN"]
    assert list(found["role"][2:4]) == ["production", "pinned"]
    assert list(found["prediction"][:3]) == by_json["predictions"]
    assert np.isnan(found["input_income"]["b"])
    expected = server.model.predict_proba([ROW])[0]
    np.testing.assert_allclose(found.filter(like="probability_").loc["3"], expected)
    assert list(logged(server, "feedback", ["3", made_id])["label"]) == ["yes", "new"]
    wait_for(lambda: metric(server, "logged_rows_total") == 8)


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('{"ids": [1], "labels": []}', 422, "one label for each id"),
        ('{"ids": [1], "labels": [null]}', 422, "$.labels[0]"),
        ('{"ids": [1], "labels": [NaN]}', 422, "$.labels[0]"),
        ('{"ids": [1], "labels": [" "]}', 422, "$.labels[0]"),
        ('{"ids": [1], "label": [1]}', 422, "did you mean 'labels'"),
        ('{"ids": [1], "labels": [1], "model": "../x"}', 404, "no model named"),
        (json.dumps({"ids": [1] * 10_001, "labels": [1] * 10_001}), 413, "10000 rows"),
    ],
    ids=range(7),
)
def test_bad_feedback_gets_one_sentence(server, body, status, cause):
    reply = server.post("/feedback", content=body)
    assert reply.status_code == status and cause in reply.json()["error"]


def test_after_a_stop_under_load_the_log_has_exactly_the_rows_that_were_answered(store, tmp_path):
    train_linear()
    rows = people(2000).to_dict("records")
    answered = {}
    is_under_way = threading.Event()

    def call(url, instances):
        with httpx.Client(timeout=60) as client, suppress(httpx.TransportError):
            while True:
                reply = client.post(f"{url}/predict", json={"instances": instances}).json()
                answered.update(
                    zip(reply.get("ids", []), reply.get("predictions", []), strict=True)
                )
                if len(answered) > 6000:
                    is_under_way.set()

    options = ["--log-to", tmp_path / "log", "--workers", "2"]
    with ThreadPoolExecutor(4) as pool, serving(store, *options) as server:
        bodies = [rows[:1], rows[1:3], rows, [ROW | {"age": "refused"}]]
        callers = [pool.submit(call, server.url, instances) for instances in bodies]
        assert is_under_way.wait(60)
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(30) == 0
    for caller in callers:
        caller.result()
    found = pd.read_parquet(tmp_path / "log" / "predictions")
    assert sorted(zip(found["id"], found["prediction"], strict=True)) == sorted(answered.items())


def test_a_log_that_cannot_be_written_is_refused_at_the_start(store, tmp_path):
    (tmp_path / "taken").touch()
    command = [SVMSERVE, "serve", "--port", str(free_port()), "--log-to", "taken/log"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert "cannot be written" in done.stderr and done.stderr.count("\n") == 1


def test_a_trial_is_answered_in_full_and_is_neither_logged_nor_counted(server):
    row = ROW | {"region": "MADE UP"}
    counted = ("rows_total", "request_seconds_count", "unseen_categories_total")
    before = [metric(server, name, model="churn") for name in counted]
    trial = server.ask(row, path="/models/churn/trial").json()
    assert [metric(server, name, model="churn") for name in counted] == before
    assert server.ask(row, row, path="/models/churn/trial").status_code == 422

    expected = {}
    for path in ("/decision_scores", "/predict_proba", "/explain"):
        expected |= server.ask(row, path=path, ids=[path]).json()
    logged(server, "predictions", expected.pop("ids"))
    assert trial == expected
    files = server.folder.glob("predictions/model=churn/*/*.parquet")
    assert sum((pd.read_parquet(file).input_region == "MADE UP").sum() for file in files) == 3
