"""gRPC requests a second on one core beside MLServer's, under h2load on another core."""

import re
import struct

import grpc
import numpy as np
import servers
from harness import Row, run
from open_inference.grpc.protocol import ModelInferRequest, ModelInferResponse
from over_http import prepare
from sklearn.datasets import load_digits

METHOD = "/inference.GRPCInferenceService/ModelInfer"
AUTHORIZATION = ("authorization", f"Bearer {servers.KEY}")
SECONDS = 3
MODELS = {
    "digits RBF": {"C": 10, "gamma": 0.001, "scale": False},
    "digits linear": {"C": 1, "gamma": None, "scale": True},
}


def suite(data, folder):
    digits = load_digits(as_frame=True).frame.rename(columns={"target": "label"})
    for title, settings in MODELS.items():
        yield from compare(title, digits, folder, **settings)


def compare(title, table, folder, **settings):
    """Both servers get the same bytes. The peer is given the quicker of the two forms."""
    model, table = prepare(table, folder, **settings)
    our_port = servers.free_port()
    their_port = servers.free_port()
    joblib = folder / "sklearn.joblib"
    with (
        servers.ours(folder, "--grpc-port", our_port),
        servers.peer("MLServer", folder, joblib, folder / "table.csv", grpc_port=their_port),
    ):
        for count in (1, 1000):
            rows = table[:count]
            ours = {}
            theirs = {}
            for form in ("raw", "typed"):
                request = as_message(rows.to_numpy(float), form)
                expected = model.predict(rows)
                ours[form] = measure(our_port, request, expected, folder)
                theirs[f"MLServer, {form}"] = measure(their_port, request, expected, folder)
            for form, seconds in ours.items():
                case = f"gRPC, {title}, {count:,} {'row' if count == 1 else 'rows'}, {form}"
                yield Row(case, seconds, theirs, f"{1 / seconds:,.0f}/s")


def as_message(matrix, form):
    request = ModelInferRequest(model_name="m", outputs=[{"name": "predict"}])
    request.parameters["content_type"].string_param = "np"  # for MLServer
    tensor = request.inputs.add(name="x", datatype="FP64", shape=matrix.shape)
    if form == "raw":
        request.raw_input_contents.append(matrix.tobytes())
    else:
        tensor.contents.fp64_contents.extend(matrix.ravel())
    return request.SerializeToString()


def measure(port, request, expected, folder):
    """Check the server's answers, which also warms it. Return its seconds for each request."""
    with grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
        send = channel.unary_unary(METHOD)
        content = send(request, metadata=[AUTHORIZATION], wait_for_ready=True, timeout=120)
    reply = ModelInferResponse.FromString(content)
    labels = reply.outputs[0].contents.int64_contents
    if reply.raw_output_contents:
        labels = np.frombuffer(reply.raw_output_contents[0], "<i8")
    if np.mean(expected == np.array(labels)) < 0.95:
        raise RuntimeError(f"The server on port {port} gives other answers than the model")

    body = folder / "request.bin"
    body.write_bytes(struct.pack(">?I", False, len(request)) + request)  # gRPC's frame
    headers = [("content-type", "application/grpc"), ("te", "trailers"), AUTHORIZATION]
    options = [f"-H{name}: {value}" for name, value in headers]
    options += [f"-c{8 if len(expected) == 1 else 2}", f"-D{SECONDS}", "-d", body]
    url = f"http://127.0.0.1:{port}{METHOD}"
    output = run("taskset", "-c", servers.CLIENT_CORE, "h2load", *options, url)
    answered = int(re.search(r"(\d+) succeeded", output)[1])
    # h2load cannot read gRPC's status, but a refusal has no message.
    if int(re.search(r"\((\d+)\) data", output)[1]) < answered * len(content):
        raise RuntimeError(f"The server on port {port} refused some requests")
    return SECONDS / answered
