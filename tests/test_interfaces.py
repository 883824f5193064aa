"""The same cells through JSON, tensors, Python and a file, and where those differ on purpose."""

import csv
import json
import math

import numpy as np
import pandas as pd
import pytest
import tritonclient.http as triton
from helpers import people, serving
from tritonclient.utils import InferenceServerException

import svmserve

# Python warns of unusual cells, as the server does.
pytestmark = pytest.mark.filterwarnings("ignore:.*Row 0, column")

LONG_NAME = "n" * 201
ROW = {"age": 40.0, "region": "EU", "zip": "01234", "member": "true"}
REFUSED = "refused"

# A column, a value as someone might send it, and the plain value that it means everywhere.
ALIKE = [
    ("age", 40, 40.0),
    ("age", 5000.0, 5000.0),
    ("age", None, None),
    ("age", "forty", REFUSED),
    ("age", True, REFUSED),
    ("age", math.inf, REFUSED),
    ("region", " us ", "US"),
    ("region", "NA", "NA"),
    ("region", "Mars", "Venus"),
    ("region", "", None),
    ("region", None, None),
    ("zip", 1234, "01234"),
    ("zip", "98765.0", "98765"),
    ("member", False, "false"),
    ("member", "FALSE", "false"),
    ("member", 0, "false"),
]

# The intended differences. JSON has types and a null, so a number must be a number and a blank a
# null. A tensor has one type for all of its values, so it may spell a number as plain text, and
# has only NaN for a blank. Python's tables and files hold numbers as people write them.
DIFFERENT = [
    # column, value     JSON     tensors  Python  file
    ("age", "41", REFUSED, 41.0, 41.0, 41.0),
    ("age", "", REFUSED, None, None, None),
    ("age", math.nan, REFUSED, None, None, None),
    ("age", "NA", REFUSED, REFUSED, None, None),
    ("age", "$41", REFUSED, REFUSED, 41.0, 41.0),
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    store = tmp_path_factory.mktemp("interfaces") / "store"
    table = people()
    rng = np.random.default_rng(0)
    table["zip"] = rng.choice(["01234", "98765"], len(table))
    table["member"] = rng.choice([True, False], len(table))
    options = {"store": store, "kernel": "linear", "C": 1}
    svmserve.train(table[[*ROW, "label"]], name="m", category=["zip"], **options)
    names = {"age": "input", "income": LONG_NAME}
    svmserve.train(table[[*names, "label"]].rename(columns=names), name="names", **options)
    with serving(store, "--model", "m") as server:
        server.store = store
        yield server


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        yield client


@pytest.fixture
def interfaces(server, client, cli, tmp_path):
    """By name, a function that gives a row's score for its second class, or REFUSED."""

    def by_json(row):
        body = json.dumps({"instances": [row]})
        headers = {"content-type": "application/json"}
        reply = server.post("/decision_scores", content=body, headers=headers)
        return REFUSED if reply.status_code == 422 else reply.json()["scores"][0][1]

    def by_tensors(row):
        binary, text = (infer(client, row, is_binary) for is_binary in (True, False))
        assert binary == text
        return binary

    def by_python(row):
        try:
            return svmserve.load("m", server.store).decision_scores([row])[0, 1]
        except svmserve.SvmserveError:
            return REFUSED

    def by_file(row):
        with (tmp_path / "in.csv").open("w", newline="") as file:
            csv.writer(file).writerows([row.keys(), ROW.values(), row.values()])
        output = tmp_path / "out.csv"
        output.unlink(missing_ok=True)
        cli("score", "m", "in.csv", "-o", output, "--scores", "--store", server.store)
        scored = pd.read_csv(output).iloc[1]
        return scored.score_yes if pd.isna(scored.error) else REFUSED

    return {"json": by_json, "tensors": by_tensors, "python": by_python, "file": by_file}


def tensor(name, array, is_binary):
    datatype = triton.np_to_triton_dtype(array.dtype)
    return triton.InferInput(name, list(array.shape), datatype).set_data_from_numpy(
        array, is_binary
    )


def infer(client, row, is_binary):
    inputs = []
    for name, value in row.items():
        dtype = object if isinstance(value, str) else None
        array = np.array([math.nan if value is None else value], dtype=dtype)
        inputs.append(tensor(name, array, is_binary))
    try:
        return client.infer("m", inputs).as_numpy("decision_scores")[0, 1]
    except InferenceServerException as error:
        assert error.status() == "422"
        return REFUSED


def check(interfaces, column, value, meanings):
    expected = {}
    for name, meaning in zip(interfaces, meanings, strict=True):
        if meaning == REFUSED:
            expected[name] = REFUSED
        else:
            expected[name] = pytest.approx(interfaces["json"](ROW | {column: meaning}), abs=1e-9)
    assert {name: ask(ROW | {column: value}) for name, ask in interfaces.items()} == expected


@pytest.mark.parametrize(("column", "value", "meaning"), ALIKE)
def test_a_cell_means_the_same_in_every_interface(interfaces, column, value, meaning):
    check(interfaces, column, value, [meaning] * len(interfaces))


@pytest.mark.parametrize("case", DIFFERENT, ids=str)
def test_the_interfaces_differ_only_as_intended(interfaces, case):
    column, value, *meanings = case
    check(interfaces, column, value, meanings)


def test_a_bad_cell_under_a_long_name_is_refused_by_that_name(server):
    reply = server.ask({"input": 40, LONG_NAME: "much"}, model="names")
    assert reply.status_code == 422
    assert reply.json()["details"] == [
        {"row": 0, "column": LONG_NAME, "message": "expected a finite number or null"}
    ]


def test_the_advertised_tensor_is_accepted_where_a_column_has_its_name(server, client):
    (advertised,) = client.get_model_metadata("names")["inputs"]
    matrix = np.array([[20.0, 3e4], [70.0, 9e4]])
    expected = svmserve.load("names", server.store).decision_scores(matrix)
    as_matrix = [tensor(advertised["name"], matrix, True)]
    by_name = [tensor("input", matrix[:, 0], True), tensor(LONG_NAME, matrix[:, 1], True)]
    for inputs in (as_matrix, by_name):
        found = client.infer("names", inputs).as_numpy("decision_scores")
        np.testing.assert_allclose(found, expected)
