"""The JSON routes of one live server."""

import gc
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import bentoml
import numpy as np
import pytest
from helpers import ROW, blobs, flip_a_bit, metric, people, serving
from scipy import sparse

import svmserve

HOSTILE = '<script>"x\n</script>'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    store = tmp_path_factory.mktemp("requests") / "store"
    given = {"store": store, "C": 4}
    svmserve.train(people(), name="churn", gamma=0.25, **given)
    svmserve.train(people(), name="linear", kernel="linear", scale="none", **given)
    gaps = people().assign(income=lambda t: t.income.where(t.age > 25))
    svmserve.train(gaps, name="gaps", kernel="linear", **given)
    svmserve.train(*blobs(), name="three", gamma=0.3, **given)
    X, y = blobs(100, 2, 2)
    svmserve.train(X / 1e3, y == 1, name="tiny", kernel="linear", **given)
    svmserve.train({HOSTILE: X[:, 0], "label": np.array(["a", HOSTILE])[y]}, name="odd", **given)
    rows = sparse.random_array((100, 2000), density=0.01, format="csr", rng=0)
    svmserve.train(rows, y, name="sparse", gamma=0.1, **given)
    for name in ("ten", "damaged"):
        svmserve.train(X, y, name=name, kernel="linear", **given)
    (store / "ten" / "1").rename(store / "ten" / "10")
    flip_a_bit(store / "damaged" / "1" / "svm.npz")
    with serving(store, "--model", "churn", "--max-body-mb", "4", "--access-log") as server:
        server.load = lambda name: svmserve.load(name, store)
        yield server


def details(reply, status=422):
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/json")
    assert list(reply.json()) == ["error", "details"]
    return [(found["row"], found["column"]) for found in reply.json()["details"]]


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


def test_sparse_rows(server):
    row = {"indices": [1999, 3], "values": [1.0, 0.5]}
    reply = server.ask(row, {"indices": [], "values": []}, path="/models/sparse/decision_scores")
    rows = np.zeros((2, 2000))
    rows[0, [1999, 3]] = 1, 0.5
    np.testing.assert_allclose(reply.json()["scores"], server.load("sparse").decision_scores(rows))
    for wrong in ({"indices": [2000, 3]}, {"indices": [3, 3]}, {"values": [1]}):
        assert details(server.ask(row, row | wrong, model="sparse"))[0][0] == 1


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


def test_wrong_keys_are_named_with_the_nearest_name(server):
    assert details(server.ask(ROW, {"age": 40, "region": "EU"})) == [(1, "income")]
    reply = server.ask({"Agee": 40, "income": 1, "region": "EU"})
    assert set(details(reply)) == {(0, "age"), (0, "Agee")}
    assert "did you mean 'age'" in reply.text
    reply = server.ask(ROW, modle="churn")
    assert reply.status_code == 422 and "did you mean 'model'" in reply.text


@pytest.mark.parametrize(
    "value", ["NaN", "Infinity", "-Infinity", "1e400", "true", '"5_0"', "[]", "9" * 400]
)
def test_what_is_not_a_number_is_refused_by_row_and_column(server, value):
    for row in (f'[{value}, 1, "NaN"]', f'{{"age": {value}, "income": 1, "region": "EU"}}'):
        reply = server.post("/predict", content=f'{{"instances": [[1, 2, "EU"], {row}]}}')
        assert details(reply) == [(1, "age")]


@pytest.mark.parametrize(
    "row", [[None] * 3, dict.fromkeys(ROW), [1, 2], [1, 2, "EU", 4], 5, None, []]
)
def test_a_row_of_the_wrong_form_is_named(server, row):
    assert details(server.ask(ROW, row)) == [(1, None)]


@pytest.mark.parametrize("change", [{"region": "MARS"}, {"age": 5000}])
def test_unfamiliar_values_are_answered_with_a_warning(server, change):
    reply = server.ask(ROW, ROW | change).json()
    assert len(reply["predictions"]) == 2
    assert [(w["row"], w["column"]) for w in reply["warnings"]] == [(1, *change)]


def test_an_overflow_never_gives_a_label(server):
    assert details(server.ask([0, 0], [1e308, -1e308], model="tiny")) == [(1, None)]
    assert details(server.ask(*[ROW] * 999, [1e308, -1e308, "EU"])) == [(999, None)]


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


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b"\xff", b'{"instances": [["\xff"]]}', b'{"model": "\xff"}']
)
def test_a_broken_body_is_the_callers_fault(server, body):
    assert server.post("/predict", content=body).status_code in (400, 422)


def test_many_bad_rows_give_the_first_twenty_and_a_count_and_are_not_logged(server):
    reply = server.ask(*[ROW | {"age": "private-value"}] * 2000)
    assert details(reply) == [(row, "age") for row in range(20)]
    assert reply.json()["error"].startswith("2000 rows")
    server.get("/private-value?private-value")
    server.get("/livez")
    assert "private-value" not in server.log.read_text()


def test_limits_are_met_at_once_with_flat_memory(server):
    (worker,) = server.workers()
    before = worker.memory_info().rss
    assert details(server.post("/predict", content=b" " * (5 << 20)), 413) == []
    assert details(server.post("/predict", content=iter([b" " * (1 << 20)] * 100)), 413) == []
    assert details(server.ask(*[[1, 2, "EU"]] * 10_001), 413) == []
    assert (
        details(server.post("/predict", content=b'{"instances":[%b0]}' % (b"0," * 2_000_000)), 413)
        == []
    )
    nested = b'{"instances":%b%b}' % (b"[" * 5000, b"]" * 5000)
    assert details(server.post("/predict", content=nested), 400) == []
    assert worker.memory_info().rss - before < 50e6


def test_a_pickle_is_never_opened(server, tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "opened"), "w")

    headers = {"content-type": "application/vnd.bentoml+pickle"}
    assert (
        details(server.post("/predict", content=pickle.dumps(Touch()), headers=headers), 415) == []
    )
    assert not (tmp_path / "opened").exists()


@pytest.mark.parametrize("model", ["ten:1", "../x", "churn:nope", "chrun", "\0"])
def test_an_unknown_model(server, model):
    assert details(server.ask(ROW, model=model), 404) == []


def test_unknown_routes_and_methods(server):
    assert details(server.post("/models/..%2Fx/predict"), 404) == []
    assert details(server.get("/predict"), 405) == []
    assert details(server.delete("/models/churn"), 405) == []


def test_a_damaged_model_is_refused_by_name(server):
    reply = server.ask([0, 0], model="damaged")
    assert details(reply, 503) == [] and "damaged:1 is damaged" in reply.text


def test_one_bad_request_fails_alone(server):
    rows = [ROW | {"age": "x"} if at == 17 else ROW for at in range(40)]
    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(lambda row: server.ask(row).status_code, rows))
    assert statuses == [200] * 17 + [422] + [200] * 22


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


def test_metrics_count_rows_classes_and_oddities(server):
    expected = [
        ("rows_total", {"model": "linear"}, 2),
        ("blanks_total", {"model": "linear"}, 1),
        ("unseen_categories_total", {"model": "linear"}, 1),
        ("out_of_range_total", {"model": "linear"}, 1),
        ("predictions_total", {"model": "linear", "version": "1", "class": "yes"}, 1),
        ("request_seconds_count", {"route": "/predict", "status": "200"}, 1),
        ("errors_total", {"route": "other", "status": "404"}, 1),
        ("predictions_total", {"class": HOSTILE}, 0),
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
    entry = json.loads(
        next(line for line in server.log.read_text().splitlines() if "abc-1" in line)
    )
    assert (entry["route"], entry["status"], entry["model"], entry["rows"]) == (
        "/predict",
        200,
        "churn:1",
        1,
    )


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
def test_bentomls_client(server):
    with bentoml.SyncHTTPClient(server.url) as client:
        assert client.is_ready()
        assert client.predict(instances=[ROW]) == server.ask(ROW).json()
        reply = client.decision_scores(instances=[[0, 1, 2, 3]], model="three", pairwise=True)
        assert len(reply["pair_margins"][0]) == 3
    del client
    gc.collect()  # the client leaves a temporary folder to the collector, which warns
