"""gRPC through the clients of Triton and KServe, and through plain stubs."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import grpc
import numpy as np
import pytest
import tritonclient.grpc as triton
from helpers import SVMSERVE, blobs, free_port, metric, people, serving, train_linear, wait_for
from tritonclient.grpc import service_pb2 as messages
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

import svmserve
from svmserve.models.store.registry import Registry

X, Y = blobs(500)
TABLE = people(20, seed=1)
KEY = {"authorization": "Bearer secret"}
INFER = "/inference.GRPCInferenceService/ModelInfer"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    store = tmp_path_factory.mktemp("grpc") / "store"
    train_linear(store=store)
    for gamma in (0.1, 1):
        svmserve.train(X, Y, name="blobs", store=store, C=1, gamma=gamma)
    Registry(store).start_canary("blobs:2", 50)
    port = free_port()
    limits = ["--max-body-mb", "4", "--max-held-mb", "16", "--client-timeout", "2"]
    with serving(store, "--grpc-port", str(port), *limits, SVMSERVE_API_KEY="secret") as server:
        server.headers.update(KEY)
        server.address = f"127.0.0.1:{port}"
        server.load = lambda name: svmserve.load(name, store)
        yield server


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(server.address) as client:
        yield client


@pytest.fixture
def channel(server):
    with grpc.insecure_channel(server.address) as channel:
        yield channel


def tensor(name, array):
    made = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
    return made.set_data_from_numpy(array)


def send(channel, content):
    reply = channel.unary_unary(INFER)(content, metadata=list(KEY.items()), timeout=60)
    return messages.ModelInferResponse.FromString(reply)


def typed(datatype, shape=(1, 4), **contents):
    """A request for blobs:1 whose values are not raw."""
    given = {"name": "x", "datatype": datatype, "shape": shape, "contents": contents}
    request = messages.ModelInferRequest(model_name="blobs", model_version="1", inputs=[given])
    return request.SerializeToString()


def test_health_is_open_and_the_rest_needs_the_key(client):
    assert client.is_server_live() and client.is_server_ready()
    for headers in (None, {"authorization": "Bearer wrong"}):
        with pytest.raises(InferenceServerException, match="UNAUTHENTICATED"):
            client.infer("blobs", [tensor("x", X)], headers=headers)
        with pytest.raises(InferenceServerException, match="UNAUTHENTICATED"):
            client.get_model_metadata("blobs", headers=headers)


def test_metadata(client):
    assert client.get_server_metadata(KEY).name == "svmserve"
    assert client.is_model_ready("blobs", "2", KEY) and not client.is_model_ready("blobs", "3", KEY)
    found = client.get_model_metadata("blobs", headers=KEY, as_json=True)
    assert found["versions"] == ["1", "2"]
    assert found["inputs"] == [{"name": "input", "datatype": "FP64", "shape": ["-1", "4"]}]


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32])
@pytest.mark.parametrize("repeats", [1, 20])
def test_a_matrix_gets_pythons_answers(server, client, dtype, repeats):
    rows = np.tile(X, (repeats, 1)).astype(dtype)
    model = server.load("blobs:2")
    result = client.infer("blobs", [tensor("x", rows)], "2", request_id="r", headers=KEY)
    assert (result.get_response().model_version, result.get_response().id) == ("2", "r")
    np.testing.assert_array_equal(result.as_numpy("predict"), model.predict(rows))
    np.testing.assert_allclose(result.as_numpy("predict_proba"), model.predict_proba(rows))


def test_named_columns_with_ids_warnings_and_ranked_classes(server, client):
    table = TABLE.assign(region=["MARS", *TABLE.region[1:]])
    inputs = [tensor(name, table[name].to_numpy()) for name in ("age", "income")]
    inputs.append(tensor("region", table.region.to_numpy(object)))
    outputs = [
        triton.InferRequestedOutput("predict"),
        triton.InferRequestedOutput("predict_proba", class_count=1),
    ]
    ids = json.dumps(list(table.id))
    result = client.infer("churn", inputs, outputs=outputs, headers=KEY, parameters={"ids": ids})
    expected = server.ask(*table.to_dict("records"), model="churn").json()
    assert [label.decode() for label in result.as_numpy("predict")] == expected["predictions"]
    assert result.as_numpy("predict_proba").shape == (20, 1)
    parameters = result.get_response().parameters
    assert json.loads(parameters["warnings"].string_param) == expected["warnings"]
    assert json.loads(parameters["ids"].string_param) == list(table.id)


def test_typed_values_get_typed_values(server, channel):
    reply = send(channel, typed("FP64", X.shape, fp64_contents=X.ravel()))
    assert reply.outputs[0].contents.int64_contents == server.load("blobs:1").predict(X).tolist()
    as_text = send(channel, typed("BYTES", bytes_contents=[b"1", b"2", b"3", b"4"]))
    assert as_text == send(channel, typed("INT8", int_contents=[1, 2, 3, 4]))


def test_a_routing_key_means_the_same_as_over_http_and_calls_are_counted(server, client):
    before = metric(server, "request_seconds_count", route=INFER, model="blobs") or 0
    versions = []
    for number in range(20):
        headers = KEY | {"x-routing-key": f"user-{number}"}
        over_http = server.post("/models/blobs/predict", json={"instances": []}, headers=headers)
        result = client.infer("blobs", [tensor("x", X[:1])], headers=headers)
        versions.append(int(result.get_response().model_version))
        assert versions[-1] == over_http.json()["version"]
    assert set(versions) == {1, 2}
    assert metric(server, "request_seconds_count", route=INFER, model="blobs") == before + 20


REFUSALS = {
    "no ModelInferRequest": (b"\xff\xff", "INVALID_ARGUMENT"),
    "length >= 1": (b"", "INVALID_ARGUMENT"),
    "Invalid enum value 'FP8'": (typed("FP8"), "INVALID_ARGUMENT"),
    "$.shape[0]": (typed("FP64", (-1, 4)), "INVALID_ARGUMENT"),
    "raw_input_contents": (typed("FP16"), "INVALID_ARGUMENT"),
    "in the shape [1, 4]": (typed("FP64", fp64_contents=[1]), "INVALID_ARGUMENT"),
    "does not hold INT8": (typed("INT8", int_contents=[1, 2, 3, 999]), "INVALID_ARGUMENT"),
    "does not hold BYTES": (typed("BYTES", bytes_contents=[b"\xff"] * 4), "INVALID_ARGUMENT"),
    "row 0, column": (typed("FP64", fp64_contents=[np.inf] * 4), "INVALID_ARGUMENT"),
    "no model named": (typed("FP64").replace(b"blobs", b"blubs"), "NOT_FOUND"),
    "at most 10000 rows": (typed("FP64", (10**12, 4)), "RESOURCE_EXHAUSTED"),
    "larger than max": (bytes(5 * 2**20), "RESOURCE_EXHAUSTED"),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_bad_request_gets_its_code_and_its_cause(channel, cause):
    content, code = REFUSALS[cause]
    with pytest.raises(grpc.RpcError) as refused:
        send(channel, content)
    assert refused.value.code().name == code and cause in refused.value.details()


def test_messages_that_never_come_count_against_the_limit_and_have_a_deadline(channel):
    test_is_over = threading.Event()

    def never():
        test_is_over.wait()
        yield b""

    begin = channel.stream_unary(INFER).future
    try:
        stalled = [begin(never(), metadata=list(KEY.items()), timeout=60) for _ in range(8)]
        assert send(channel, typed("FP64", fp64_contents=X[0])).model_name == "blobs"
        details = {request.details() for request in stalled}
    finally:
        test_is_over.set()
    assert details == {"The server is busy: try again shortly.", "The message came too slowly."}
    many = np.tile(X, (20, 1))  # which needs the memory that those held
    assert send(channel, typed("FP64", many.shape, fp64_contents=many.ravel())).outputs


def test_kserves_client(server, tmp_path):
    code = f"""
import asyncio, json, numpy as np
from kserve import InferenceGRPCClient, InferInput, InferRequest

async def main(key):
    async with InferenceGRPCClient("{server.address}") as client:
        found = [await client.is_server_live(), await client.is_model_ready("blobs", headers=key)]
        for binary in (True, False):
            rows = InferInput("x", [5, 4], "FP64")
            rows.set_data_from_numpy(np.array({X[:5].tolist()}), binary_data=binary)
            reply = await client.infer(InferRequest("blobs:1", [rows]), headers=key)
            found.append(reply.outputs[0].as_numpy().tolist())
    print(json.dumps(found))

asyncio.run(main({list(KEY.items())}))
"""
    env = os.environ | {"PYTHONPATH": str(Path(sys.prefix, "kserve"))}
    output = subprocess.check_output([sys.executable, "-S", "-c", code], env=env, cwd=tmp_path)
    labels = server.load("blobs").predict(X[:5]).tolist()
    assert json.loads(output.splitlines()[-1]) == [True, True, labels, labels]


def test_a_port_in_use_gets_one_sentence(server, store):
    port = server.address.partition(":")[2]
    command = [SVMSERVE, "serve", "--port", str(free_port()), "--grpc-port", port]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert f"Cannot listen on 127.0.0.1:{port}" in done.stderr


def test_two_workers_share_the_port_refuse_a_proxy_and_stop_cleanly(store):
    svmserve.train(X, Y, name="blobs", kernel="linear", C=1)
    port = free_port()
    with serving(store, "--grpc-port", str(port), "--workers", "2") as server:
        wait_for(lambda: server.log.read_text().count("Completed async startup hook") == 2)
        for worker in server.workers():
            assert port in [each.laddr.port for each in worker.net_connections("tcp")]
        with triton.InferenceServerClient(f"127.0.0.1:{port}") as client:
            assert len(client.infer("blobs", [tensor("x", X)]).as_numpy("predict")) == len(X)
            with pytest.raises(InferenceServerException, match="PERMISSION_DENIED"):
                client.infer("blobs", [tensor("x", X)], headers={"x-forwarded-for": "10.0.0.1"})
            server.process.send_signal(signal.SIGTERM)
            assert server.process.wait(30) == 0
    assert "Traceback" not in server.log.read_text()
