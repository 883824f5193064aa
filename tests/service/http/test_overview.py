"""What a server tells about itself: its models, metrics and log."""

import json

import pytest
from helpers import HOSTILE_NAME, ROW, metric, wait_for

from svmserve.models.store.registry import Registry
from svmserve.service.http.openapi import specification
from svmserve.service.inference.engine import Engine
from svmserve.service.settings import ServiceSettings


def test_every_model_describes_itself_with_an_example_that_works(server):
    listing, document = server.get("/models").json(), server.get("/docs.json").json()
    assert listing["default"] == "churn"
    for name in {model["model"] for model in listing["models"]} - {"damaged"}:
        path, example = f"/models/{name}/predict", server.get(f"/models/{name}").json()["example"]
        assert server.post(path, json=example).is_success
        content = document["paths"][path]["post"]["requestBody"]["content"]
        assert content["application/json"]["example"] == example
    row = document["components"]["schemas"]["Row_churn"]
    assert (row["required"], row["additionalProperties"]) == (["age", "income", "region"], False)


def test_metrics_count_rows_classes_and_unusual_cells(server):
    expected = [
        ("rows_total", {"model": "linear"}, 2),
        ("blanks_total", {"model": "linear", "column": "income"}, 1),
        ("unseen_categories_total", {"model": "linear", "column": "region"}, 1),
        ("out_of_range_total", {"model": "linear", "column": "age"}, 1),
        ("predictions_total", {"model": "linear", "version": "1", "class": "yes"}, 1),
        ("request_seconds_count", {"route": "/predict", "status": "200"}, 1),
        ("errors_total", {"route": "other", "status": "404"}, 1),
        ("predictions_total", {"class": HOSTILE_NAME}, 0),
    ]
    before = [metric(server, name, **labels) or 0 for name, labels, _ in expected]
    server.ask(ROW, [5000, None, "MARS"], model="linear")
    server.get("/nowhere")
    for (name, labels, growth), start in zip(expected, before, strict=True):
        assert metric(server, name, **labels) - start == growth


def test_request_ids_reach_the_reply_and_the_access_log(server):
    reply = server.post("/predict", json={"instances": [ROW]}, headers={"x-request-id": "abc-1"})
    assert reply.headers["x-request-id"] == "abc-1"
    assert server.get("/livez", headers={"x-request-id": "a b"}).headers["x-request-id"] != "a b"
    (line,) = wait_for(lambda: [x for x in server.log.read_text().splitlines() if "abc-1" in x])
    expected = {"route": "/predict", "status": 200, "model": "churn:1", "rows": 1}
    assert expected.items() <= json.loads(line).items()


@pytest.mark.parametrize("default", [None, "churn", "three:1", "sparse"])
def test_the_docs_examples_work_whatever_the_default_model(server, default):
    engine = Engine(ServiceSettings(model=default), Registry(server.store))
    for path, item in specification(engine)["paths"].items():
        is_of_one_model = path.startswith("/models/") and "{" not in path
        if is_of_one_model or path == "/feedback":
            continue
        for parameter in item.get("parameters", []):
            path = path.replace("{model}", parameter["example"])
        if "get" in item:
            assert server.get(path).is_success, path
            continue
        example = item["post"]["requestBody"]["content"]["application/json"]["example"]
        if default and "instances" in example:
            example["model"] = default  # this server has another default
        assert server.post(path, json=example).is_success, path


def test_the_status_counts_what_the_metrics_count(server):
    server.ask(ROW, ROW, model="gaps")
    server.ask({}, model="gaps")
    status = server.get("/status").json()
    assert {"model": "gaps", "aliases": {"production": 1}, "versions": [1]} in status["models"]
    (traffic,) = [each for each in status["traffic"] if each["model"] == "gaps"]
    rows = metric(server, "rows_total", model="gaps")
    requests = metric(server, "request_seconds_count", model="gaps")
    errors = metric(server, "errors_total", model="gaps")
    assert traffic["counts"] == {"requests": requests, "errors": errors, "rows": rows}
    assert (traffic["role"], sum(traffic["classes"].values())) == ("production", rows)
