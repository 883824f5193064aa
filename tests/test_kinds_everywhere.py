"""One model of every kind of column, through JSON, tensors, Python, files and the store."""

import json
from pathlib import Path

import distributed
import numpy as np
import pandas as pd
import pytest
import tritonclient.http as triton
from helpers import serving
from made_tables import visits
from tritonclient.utils import InferenceServerException

import svmserve
from svmserve.errors import InputError
from svmserve.models.columns.text import MAX_CHARACTERS
from svmserve.tables.reader import read_rows
from svmserve.training.report.page import render

KINDS = {"text": "note", "date": "came", "vector": "vector"}
ROWS = [
    {"age": 40, "note": "Refund, please 😀", "vector": [1, 0.5, 0, 2], "came": "6 Jan 2024 9am"},
    {"age": 30, "note": "great", "vector": [0, -1, 0, 0.1], "came": "2031-07-01T23:59:59"},
    {"age": 50, "note": None, "vector": None, "came": None},
]
BAD_CELLS = [
    ("vector", [1.0, 2.0, 3.0], "4"),
    ("came", "soon", "date"),
    ("came", "03/04/2024", "the day or the month first"),
    ("note", "x" * (MAX_CHARACTERS + 1), "100,000 characters"),
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    store = tmp_path_factory.mktemp("kinds") / "store"
    table = visits().drop(columns="shop")
    table.loc[0, list(KINDS.values())] = None
    trained = svmserve.train(table, name="m", store=store, **KINDS)
    svmserve.train(table[["vector", "label"]], name="vectors", store=store, kernel="linear")
    svmserve.train(table[["note", "label"]], name="notes", store=store, text="note")
    with serving(store, "--model", "m") as server:
        server.store = store
        server.expected = trained.decision_scores(ROWS)
        yield server


def infer(server, rows, model="m", is_binary=True):
    inputs = []
    for name in rows[0]:
        values = [row[name] for row in rows]
        if name in ("note", "came"):
            array = np.array([value or "" for value in values], dtype=object)
        else:
            array = np.array([value or [np.nan] * 4 for value in values], dtype=np.float64)
        tensor = triton.InferInput(name, list(array.shape), triton.np_to_triton_dtype(array.dtype))
        inputs.append(tensor.set_data_from_numpy(array, is_binary))
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        return client.infer(model, inputs).as_numpy("decision_scores")


def scored(server, cli, rows, *options):
    Path("in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    cli("score", "m", "in.jsonl", "-o", "out.csv", "--scores", "--store", server.store, *options)
    return pd.read_csv("out.csv")


def test_every_interface_gives_the_same_scores(server, cli):
    by_position = [list(row.values()) for row in ROWS]
    found = [
        svmserve.load("m", server.store).decision_scores(ROWS),
        server.ask(*ROWS, path="/decision_scores").json()["scores"],
        server.ask(*by_position, path="/decision_scores").json()["scores"],
        [server.ask(row, path="/decision_scores").json()["scores"][0] for row in ROWS],
        infer(server, ROWS),
        infer(server, ROWS, is_binary=False),
        scored(server, cli, ROWS)[["score_no", "score_yes"]],
    ]
    for scores in found:
        np.testing.assert_allclose(scores, server.expected, atol=1e-6)


@pytest.mark.parametrize(("column", "value", "cause"), BAD_CELLS, ids=lambda each: str(each)[:8])
def test_a_bad_cell_is_its_rows_error_and_names_its_column(server, cli, column, value, cause):
    rows = [ROWS[0], ROWS[1] | {column: value}]
    reply = server.ask(*rows)
    (detail,) = reply.json()["details"]
    assert (reply.status_code, detail["row"], detail["column"]) == (422, 1, column)
    assert cause in detail["message"]
    with pytest.raises(InferenceServerException, match=f"{column}.*{cause}"):
        infer(server, rows[1:])
    with pytest.raises(InputError, match=f"row 1, column '{column}'.*{cause}"):
        svmserve.load("m", server.store).predict(rows)
    errors = scored(server, cli, rows).error
    assert pd.isna(errors[0]) and f"column '{column}'" in errors[1]


def test_explanations_name_words_and_add_up(server, cli):
    reply = server.ask(*ROWS, path="/explain").json()
    assert set(reply["words"][0]["note"]) == {"refund", "please"}
    assert list(reply["contributions"][0]) == ["age", "note", "vector", "came"]
    for at, shares in enumerate(reply["contributions"]):
        assert reply["baselines"][at] + sum(shares.values()) == pytest.approx(reply["margins"][at])
    assert "refund" in json.loads(scored(server, cli, ROWS, "--explain").words[0])["note"]


def test_the_examples_are_ordinary_rows(server):
    model = svmserve.load("m", server.store).model
    reply = server.ask({column.name: column.example for column in model.schema.columns})
    assert reply.status_code == 200 and not reply.json().get("warnings")
    assert "minItems" in server.get("/docs.json").text
    assert "note" in render(model)


def test_a_model_of_one_vector_takes_a_matrix_by_any_name(server):
    rows = [{"input": row["vector"]} for row in ROWS[:2]]
    expected = svmserve.load("vectors", server.store).decision_scores(ROWS[:2])
    np.testing.assert_allclose(infer(server, rows, "vectors"), expected)
    assert server.get("/v2/models/vectors").json()["inputs"][0]["shape"] == [-1, 4]


@pytest.mark.parametrize(("model", "column"), [("vectors", "vector"), ("notes", "note")])
def test_a_model_of_one_text_or_vector_takes_it_bare(server, model, column):
    first, second = (row[column] for row in ROWS[:2])
    expected = svmserve.load(model, server.store).decision_scores([first, second])
    for rows in ([first, second], [first, [second]], [{column: first}, second]):
        reply = server.ask(*rows, path=f"/models/{model}/decision_scores")
        np.testing.assert_allclose(reply.json()["scores"], expected)


def test_a_date_may_be_a_number_as_pandas_writes_it(server):
    rows = [ROWS[0] | {"came": came} for came in ("2024-01-06 09:00", 1704531600000, 0, True)]
    written, counted = server.ask(*rows[:2], path="/decision_scores").json()["scores"]
    assert written == counted
    details = server.ask(*rows).json()["details"]
    assert [(each["row"], each["column"]) for each in details] == [(2, "came"), (3, "came")]


def test_logged_values_can_be_sent_again(server):
    schema = svmserve.load("m", server.store).model.schema
    rows = read_rows(schema, ROWS)
    again = read_rows(schema, schema.decode(rows, originals=lambda name, rows: []))
    np.testing.assert_array_equal(again.cells, rows.cells)
    assert again.texts.tolist() == rows.texts.tolist()


def test_a_cluster_scores_as_one_process_does(server, cli):
    options = {"n_workers": 1, "processes": False, "dashboard_address": None}
    with distributed.LocalCluster(protocol="tcp", host="127.0.0.1", **options) as cluster:
        found = scored(server, cli, ROWS, "--scheduler", cluster.scheduler_address)
    np.testing.assert_allclose(found[["score_no", "score_yes"]], server.expected, atol=1e-6)
