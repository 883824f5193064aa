"""What a server tells about itself: its models, metrics and log."""

import json

from helpers import HOSTILE_NAME, ROW, metric, wait_for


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
