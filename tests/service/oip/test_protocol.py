"""The Open Inference Protocol through its own clients, and the whole API under a fuzzer."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tritonclient.http as triton
from helpers import blobs, people, serving
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

import svmserve

X, Y = blobs(500)
TABLE = people(20, seed=1)
KSERVE = Path(sys.prefix, "kserve")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    store = tmp_path_factory.mktemp("protocol") / "store"
    svmserve.train(people(), name="churn", store=store, C=1, gamma=0.5)
    for gamma in (0.1, 1):
        svmserve.train(X, Y, name="blobs", store=store, C=1, gamma=gamma)
    with serving(store, "--model", "churn") as server:
        server.load = lambda name: svmserve.load(name, store)
        yield server


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        yield client


def tensor(name, array, binary=True):
    made = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
    return made.set_data_from_numpy(array, binary_data=binary)


def test_health_and_metadata(client):
    assert client.is_server_live() and client.is_server_ready()
    assert client.is_model_ready("blobs", "2") and not client.is_model_ready("blobs", "3")
    assert client.get_server_metadata()["extensions"] == ["binary_tensor_data", "classification"]
    found = client.get_model_metadata("blobs")
    assert found["versions"] == ["1", "2"]
    assert found["inputs"] == [{"name": "input", "datatype": "FP64", "shape": [-1, 4]}]
    inputs = client.get_model_metadata("churn")["inputs"]
    assert [each["datatype"] for each in inputs] == ["FP64", "FP64", "BYTES"]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32])
def test_one_matrix(server, client, dtype, binary):
    rows, model = X.astype(dtype), server.load("blobs:2")
    result = client.infer("blobs", [tensor("x", rows, binary)], model_version="2", request_id="r")
    assert (result.get_response()["model_version"], result.get_response()["id"]) == ("2", "r")
    np.testing.assert_array_equal(result.as_numpy("predict"), model.predict(rows))
    np.testing.assert_array_equal(result.as_numpy("decision_scores"), model.decision_scores(rows))
    np.testing.assert_array_equal(result.as_numpy("predict_proba"), model.predict_proba(rows))


@pytest.mark.parametrize("binary", [True, False])
def test_named_columns_or_a_matrix_of_text(server, client, binary):
    expected = server.load("churn").predict(TABLE).tolist()
    columns = [
        tensor(name, TABLE[name].to_numpy()[:, None], binary) for name in reversed(TABLE.columns)
    ]
    matrix = tensor(
        "x", TABLE[["age", "income", "region"]].to_numpy().astype(str).astype(object), binary
    )
    for inputs in (columns, [matrix]):
        result = client.infer(
            "churn", inputs, outputs=[triton.InferRequestedOutput("predict", binary)]
        )
        assert result.as_numpy("predict").astype(str).tolist() == expected
        assert result.as_numpy("predict_proba") is None


@pytest.mark.parametrize("binary", [True, False])
def test_class_count_gives_the_best_classes(server, client, binary):
    output = triton.InferRequestedOutput("predict_proba", binary, class_count=2)
    ranked = client.infer("blobs", [tensor("x", X[:5])], outputs=[output]).as_numpy("predict_proba")
    assert ranked.shape == (5, 2)
    for row, chances in zip(
        ranked.astype(str), server.load("blobs").predict_proba(X[:5]), strict=True
    ):
        best = np.argsort(-chances)[:2]
        assert row.tolist() == [f"{chances[index]}:{index}:{index}" for index in best]


def test_class_count_on_the_labels_is_refused(client):
    output = triton.InferRequestedOutput("predict", class_count=2)
    with pytest.raises(InferenceServerException, match="no values to rank"):
        client.infer("blobs", [tensor("x", X[:5])], outputs=[output])


@pytest.mark.parametrize("binary", [True, False])
def test_a_long_reply(server, client, binary):
    rows = np.tile(X, (20, 1))
    names = ("predict", "decision_scores", "predict_proba")
    outputs = [triton.InferRequestedOutput(name, binary) for name in names]
    result = client.infer("blobs", [tensor("x", rows)], outputs=outputs)
    for name in names:
        expected = getattr(server.load("blobs"), name)(rows)
        np.testing.assert_allclose(result.as_numpy(name), expected, atol=1e-9)


@pytest.mark.parametrize("binary", [True, False])
def test_nan_is_a_blank_with_a_warning(client, binary):
    rows = tensor("x", np.array([[np.nan, 1, 2, 3]]), binary)
    result = client.infer("blobs", [rows]).get_response()
    assert json.loads(result["parameters"]["warnings"])[0]["column"] == "column_1"


@pytest.mark.parametrize(
    ("model", "name", "array", "message"),
    [
        ("blobs", "x", X[:, :3], r"shape \[rows, 4\]"),
        ("blobs", "x", np.array([[1, 2, 3, 4], [1, np.inf, 3, 4]]), "row 1, column 'column_2'"),
        ("blobs", "x", np.ones((1, 4), bool), "expected a finite number"),
        ("blobs", "x", np.zeros((10_001, 4)), "at most 10000 rows"),
        ("churn", "age", np.ones(3), "'income' is missing"),
        ("churn", "x", np.array([["5_0", "1", "EU"]], object), "row 0, column 'age'"),
        ("nothing", "x", X, "no model named"),
    ],
)
def test_refusals_reach_the_client(client, model, name, array, message):
    with pytest.raises(InferenceServerException, match=message):
        client.infer(model, [tensor(name, array)])


def test_a_body_that_lies_about_its_sizes(server):
    inputs = [
        {"name": "x", "shape": [1, 4], "datatype": "FP64", "parameters": {"binary_data_size": 32}}
    ]
    head = json.dumps({"inputs": inputs}).encode()
    for tail, length, status in (
        (32, len(head), 200),
        (31, len(head), 422),
        (40, len(head), 422),
        (32, 999, 400),
    ):
        headers = {"Inference-Header-Content-Length": str(length)}
        reply = server.post("/v2/models/blobs/infer", content=head + bytes(tail), headers=headers)
        assert reply.status_code == status


@pytest.mark.skipif(not KSERVE.exists(), reason="`make test` installs KServe's client")
def test_kserves_client(server, tmp_path):
    code = f"""
import asyncio, httpx, json, numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig

async def main(url):
    async with InferenceRESTClient(RESTConfig(protocol="v2")) as client:
        found = [await client.is_server_live(url), await client.is_server_ready(url)]
        found.append(await client.is_model_ready(url, "blobs"))
        for binary in (True, False):
            rows = InferInput("x", [5, 4], "FP64")
            rows.set_data_from_numpy(np.array({X[:5].tolist()}), binary_data=binary)
            reply = await client.infer(url, InferRequest("blobs", [rows]), model_name="blobs")
            found.append(reply.outputs[0].as_numpy().tolist())
        try:
            await client.infer(url, InferRequest("churn", [rows]), model_name="churn")
        except httpx.HTTPStatusError as error:
            found.append("[rows, 3]" in str(error))
    print(json.dumps(found))

asyncio.run(main("{server.url}"))
"""
    env = os.environ | {"PYTHONPATH": str(KSERVE)}
    output = subprocess.check_output([sys.executable, "-S", "-c", code], env=env, cwd=tmp_path)
    labels = server.load("blobs").predict(X[:5]).tolist()
    assert json.loads(output.splitlines()[-1]) == [True, True, True, labels, labels, True]


def test_schemathesis_finds_no_failure_and_no_reply_outside_the_schema(server, tmp_path):
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.model" = "blobs"\n')
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    command = [
        Path(sys.executable).with_name("schemathesis"),
        *("run", f"{server.url}/docs.json", "--seed", "0", "--max-examples", "20"),
        *("--checks", f"{checks},response_schema_conformance"),
        *("--phases", "examples,coverage,fuzzing"),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:]
