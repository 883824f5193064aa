"""The answers of the JSON routes."""

import json

import numpy as np
import pytest
from helpers import ROW, blobs, people


def test_predict(server):
    assert server.ask(ROW, [79, 90_000, "NA"]).json() == {
        "model": "churn",
        "version": 1,
        "predictions": ["no", "yes"],
    }


@pytest.mark.parametrize("name", ["churn", "linear"])
@pytest.mark.parametrize("count", [1, 3000])
def test_http_and_python_agree(server, name, count):
    table, model = people(count, seed=1), server.load(name)
    for rows in (table.to_dict("records"), table[list(model.columns)].to_numpy().tolist()):
        scores = server.ask(*rows, path=f"/models/{name}/decision_scores").json()
        chances = server.ask(*rows, path="/predict_proba", model=name).json()
        assert scores["classes"] == chances["classes"] == ["no", "yes"]
        assert scores["predictions"] == chances["predictions"] == model.predict(table).tolist()
        np.testing.assert_allclose(scores["scores"], model.decision_scores(table), atol=1e-9)
        np.testing.assert_allclose(chances["probabilities"], model.predict_proba(table), atol=1e-9)


def test_pair_margins_are_named(server):
    reply = server.ask([0, 1, 2, 3], path="/models/three/decision_scores", pairwise=True).json()
    ((ab, ac, bc),) = reply["pair_margins"]
    assert reply["pairs"] == [[0, 1], [0, 2], [1, 2]]
    assert reply["scores"] == [[min(ab, ac), min(-ab, bc), min(-ac, -bc)]]


def test_labels_keep_their_type(server):
    assert type(server.ask([0, 0], model="tiny").json()["predictions"][0]) is bool


def test_null_is_imputed_alike_alone_and_among_others(server):
    blank = ROW | {"region": None}
    alone = server.ask(blank, path="/decision_scores").json()
    among = server.ask(ROW, blank, ROW, path="/decision_scores").json()
    assert alone["scores"][0] == among["scores"][1]
    assert [(w["row"], w["column"]) for w in among["warnings"]] == [(1, "region")]


def test_a_column_with_blanks_in_training_may_be_null_or_absent(server):
    reply = server.ask(
        ROW | {"income": None}, {"age": 40, "region": "EU"}, path="/models/gaps/decision_scores"
    ).json()
    assert reply["scores"][0] == reply["scores"][1] and "warnings" not in reply


def test_key_order_spelling_and_unused_columns_do_not_matter(server):
    rows = [ROW, dict(reversed(ROW.items())), ROW | {"region": " eu"}, ROW | {"id": [], "label": 1}]
    reply = server.ask(*rows, path="/decision_scores").json()
    assert reply["scores"] == reply["scores"][:1] * 4 and "warnings" not in reply


@pytest.mark.parametrize("change", [{"region": "MARS"}, {"age": 5000}])
def test_unfamiliar_values_are_answered_with_a_warning(server, change):
    reply = server.ask(ROW, ROW | change).json()
    assert len(reply["predictions"]) == 2
    assert [(w["row"], w["column"]) for w in reply["warnings"]] == [(1, *change)]


@pytest.mark.parametrize("model", ["churn", "linear", "three", "sparse"])
def test_no_rows(server, model):
    reply = server.ask(path="/predict_proba", model=model).json()
    assert reply["predictions"] == reply["probabilities"] == []


@pytest.mark.parametrize(
    "kind", [None, "application/x-www-form-urlencoded", "Application/JSON; charset=utf-8"]
)
def test_json_is_answered_however_it_is_labelled(server, kind):
    body = b"\xef\xbb\xbf" + json.dumps({"instances": [ROW]}).encode()
    reply = server.post("/predict", content=body, headers={"content-type": kind} if kind else {})
    assert reply.json()["predictions"] == ["no"]


@pytest.mark.parametrize("route", ["decision_scores", "predict_proba", "explain"])
def test_a_long_reply_equals_its_short_parts(server, route):
    name = "wide" if route == "explain" else "hundred"
    rows = blobs(400, len(server.load(name).columns))[0].round(2).tolist()
    whole = server.ask(*rows, path=f"/{route}", model=name).json()
    for first in (0, 190, 390):
        part = server.ask(*rows[first : first + 10], path=f"/{route}", model=name).json()
        assert part.keys() - {"warnings"} == whole.keys() - {"warnings"}
        for key in part.keys() - {"model", "version", "classes", "warnings"}:
            assert len(whole[key]) == len(rows)
            for ours, theirs in zip(whole[key][first:], part[key], strict=False):
                assert ours == pytest.approx(theirs, abs=1e-9)
