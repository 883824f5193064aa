"""What the JSON routes refuse, and how they say so."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import LONG_NAME, ROW


def details(reply, status=422):
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/json")
    assert list(reply.json()) == ["error", "details"]
    return [(found["row"], found["column"]) for found in reply.json()["details"]]


def test_sparse_rows(server):
    row = {"indices": [1999, 3], "values": [1.0, 0.5]}
    reply = server.ask(row, {"indices": [], "values": []}, path="/models/sparse/decision_scores")
    rows = np.zeros((2, 2000))
    rows[0, [1999, 3]] = 1, 0.5
    np.testing.assert_allclose(reply.json()["scores"], server.load("sparse").decision_scores(rows))
    for wrong in ({"indices": [2000, 3]}, {"indices": [3, 3]}, {"values": [1]}):
        assert details(server.ask(row, row | wrong, model="sparse"))[0][0] == 1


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


def test_an_overflow_never_gives_a_label(server):
    assert details(server.ask([0, 0], [1e308, -1e308], model="tiny")) == [(1, None)]
    assert details(server.ask(*[ROW] * 999, [1e308, -1e308, "EU"])) == [(999, None)]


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


def test_a_bad_cell_under_a_very_long_name(server):
    assert [row for row, _ in details(server.ask({LONG_NAME: "x"}, model="long"))] == [0]


def test_the_limit_counts_cells_and_not_bytes(server):
    row = {"column_1": 1}
    reply = server.ask(*[row] * 10_000, model="wide")
    assert details(reply, 413) == []
    assert reply.json()["error"] == "This model has 1200 cells a row: send at most 8333 rows."
    assert len(server.ask(*[row] * 500, model="wide").json()["predictions"]) == 500


def test_tensors_are_counted_in_cells_too(server):
    tensor = {"name": "column_1", "shape": [10_000], "datatype": "FP64", "data": [1] * 10_000}
    assert details(server.post("/v2/models/wide/infer", json={"inputs": [tensor]}), 413) == []


def test_a_reply_past_the_limit_is_refused_before_its_rows_are_read(server):
    reply = server.ask(*["no row"] * 5000, path="/explain", model="wide")
    assert details(reply, 413) == [] and "numbers a row" in reply.text
