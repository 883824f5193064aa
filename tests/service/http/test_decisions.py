"""`top_k`, `unsure` and `ids`."""

import json

import numpy as np
import pytest
import tritonclient.http as triton
from helpers import ROW, blobs

X, _ = blobs(60, seed=0, spread=2)


@pytest.mark.parametrize("path", ["/predict", "/predict_proba", "/decision_scores", "/explain"])
@pytest.mark.parametrize("top_k", [1, 2, 10**30])
def test_top_k_ranks_by_score_so_that_the_prediction_comes_first(server, path, top_k):
    model = server.load("wary")
    order = np.argsort(-model.decision_scores(X), axis=1)[:, :top_k]
    reply = server.ask(*X.tolist(), path=path, model="wary", top_k=top_k).json()
    assert reply["top_classes"] == order.tolist()
    assert [classes[0] for classes in reply["top_classes"]] == reply["predictions"]
    expected = np.take_along_axis(model.predict_proba(X), order, axis=1)
    np.testing.assert_allclose(reply["top_probabilities"], expected, atol=1e-9)


def test_a_long_reply_has_every_field_for_every_row(server):
    rows = np.tile(X, (150, 1)).tolist()
    short = server.ask(*rows[:60], model="wary", top_k=2).json()
    long = server.ask(*rows, model="wary", top_k=2, ids=list(range(9000))).json()
    assert long["ids"] == list(range(9000))
    for key in ("predictions", "unsure", "top_classes"):
        assert long[key] == short[key] * 150


def test_only_a_model_with_the_rule_says_unsure(server):
    expected = (server.load("wary").predict_proba(X).max(axis=1) < 0.9).tolist()
    assert set(expected) == {True, False}
    assert server.ask(*X.tolist(), model="wary").json()["unsure"] == expected
    assert "unsure" not in server.ask(*X.tolist(), model="three").json()

    rows = triton.InferInput("x", list(X.shape), "FP64").set_data_from_numpy(X)
    wanted = [triton.InferRequestedOutput("unsure")]
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        offered = client.get_model_metadata("wary")["outputs"][-1]
        assert offered == {"name": "unsure", "datatype": "BOOL", "shape": [-1]}
        assert client.infer("wary", [rows]).as_numpy("unsure").tolist() == expected
        assert not client.infer("three", [rows], outputs=wanted).as_numpy("unsure").any()


def test_ids_come_back_as_they_were_sent(server):
    assert server.ask(ROW, ROW, ids=["a", 7]).json()["ids"] == ["a", 7]
    assert "ids" not in server.ask(ROW).json()
    tensor = {"name": "x", "shape": [1, 4], "datatype": "FP64", "data": X[0].tolist()}
    request = {"inputs": [tensor], "parameters": {"ids": '["a"]'}}
    reply = server.post("/v2/models/three/infer", json=request).json()
    assert json.loads(reply["parameters"]["ids"]) == ["a"]


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"ids": ["a", "b"]}, "one id for each row"),
        ({"ids": []}, "one id for each row"),
        ({"ids": [None]}, "$.ids[0]"),
        ({"ids": [""]}, "$.ids[0]"),
        ({"ids": ["x" * 257]}, "$.ids[0]"),
        ({"ids": "a"}, "$.ids"),
        ({"top_k": 0}, "$.top_k"),
        ({"top_k": 1.5}, "$.top_k"),
    ],
)
def test_bad_ids_and_counts_are_named(server, more, cause):
    reply = server.ask(ROW, **more)
    assert reply.status_code == 422 and cause in reply.json()["error"]


def test_too_many_ids_are_refused_before_they_are_read(server):
    assert server.ask(ROW, ids=[0] * 1_200_000).status_code == 413


def test_feedback_needs_a_log(server):
    reply = server.post("/feedback", json={"ids": ["a"], "labels": ["yes"]})
    assert reply.status_code == 409 and "--log-to" in reply.json()["error"]
