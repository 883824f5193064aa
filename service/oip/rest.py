"""The Open Inference Protocol over REST, with its binary tensor extension."""

import asyncio
from functools import partial
from typing import Annotated, Any, Literal, get_args

import msgspec
import numpy as np

from ... import __version__
from ...compute.arrays import Array
from ...models.columns.schema import Category
from ...models.model import Model
from ..http.errors import HttpError
from ..http.messages import SMALL_BODY, Reply, Request, encode_json, json_reply
from ..inference.engine import Core
from ..inference.questions import Served
from .tensors import Parameters, Tensor, as_rows, datatype_of, read_arrays, to_binary

OutputName = Literal["predict", "decision_scores", "predict_proba"]

_JSON_LENGTH = b"inference-header-content-length"


class Output(msgspec.Struct):
    name: OutputName
    parameters: Parameters | None = None


class InferRequest(msgspec.Struct, forbid_unknown_fields=True):
    inputs: Annotated[list[Tensor], msgspec.Meta(min_length=1)]
    outputs: Annotated[list[Output], msgspec.Meta(max_length=3)] | None = None
    id: str | None = None
    parameters: Parameters | None = None
    model_name: str | None = None  # KServe's client sends this, though the path decides


_decode = msgspec.json.Decoder(InferRequest).decode


async def server_metadata(core: Core, request: Request) -> Reply:
    extensions = ["binary_tensor_data"]
    return json_reply({"name": "svmserve", "version": __version__, "extensions": extensions})


async def model_ready(core: Core, request: Request, model: str, version: str = "") -> Reply:
    served = await core.served(request, _reference(model, version))
    return json_reply({"name": served.model.name, "ready": True})


async def model_metadata(core: Core, request: Request, model: str, version: str = "") -> Reply:
    loaded = (await core.served(request, _reference(model, version))).model
    schema = loaded.schema
    inputs = [_described("input", "FP64", schema.width)]
    if schema.categories:
        inputs = [
            _described(c.name, "BYTES" if isinstance(c, Category) else "FP64", 1)
            for c in schema.columns
        ]
    outputs = [_described("predict", datatype_of(_classes(loaded)))]
    outputs += [_described(name, "FP64", len(loaded.classes)) for name in _outputs(loaded)[1:]]
    versions = await asyncio.to_thread(core.registry.versions, loaded.name)
    return json_reply(
        {
            "name": loaded.name,
            "versions": list(map(str, versions)),
            "platform": "svmserve",
            "inputs": inputs,
            "outputs": outputs,
            "parameters": {"classes": encode_json(loaded.classes).decode()},
        }
    )


async def infer(core: Core, request: Request, model: str, version: str = "") -> Reply:
    request.check_content_type(b"application/octet-stream")
    body = await request.body(core.max_body)
    served = await core.served(request, _reference(model, version))
    length = request.headers.get(_JSON_LENGTH, b"%d" % len(body))
    if not (length.isdigit() and len(length) < 12 and int(length) <= len(body)):
        raise HttpError(400, "Inference-Header-Content-Length must be the length of the JSON part.")
    parse = partial(_parse, memoryview(body), int(length), core.settings.max_rows)
    if len(body) > SMALL_BODY:
        return await core.off_loop(request, lambda: _answer(core, request, served, *parse()))
    asked, arrays = parse()
    answer = partial(_answer, core, request, served, asked, arrays)
    is_small = core.is_small(body, served, asked.inputs[0].shape[0])
    return answer() if is_small else await core.off_loop(request, answer)


def _parse(body: memoryview, length: int, max_rows: int) -> tuple[InferRequest, dict[str, Array]]:
    try:
        asked = _decode(body[:length])
    except msgspec.ValidationError as error:
        raise HttpError(422, f"This is no inference request: {str(error)[:300]}.") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise HttpError(400, f"The body is not JSON: {error}.") from None
    return asked, read_arrays(asked.inputs, body[length:], max_rows)


def _answer(
    core: Core, request: Request, served: Served, asked: InferRequest, arrays: dict[str, Array]
) -> Reply:
    model = served.model
    wanted = asked.outputs or [Output(name) for name in _outputs(model)]
    names = {output.name for output in wanted}
    if "predict_proba" in names:
        model.check_has_probabilities()
    decision = served.decide(as_rows(arrays, model.schema), with_scores=names != {"predict"})
    labels = _classes(model)[decision.labels]
    request.rows = len(labels)
    core.mirror(request, lambda shadow: as_rows(arrays, shadow.model.schema), labels.tolist())

    outputs, parts = list[dict[str, Any]](), list[bytes]()
    all_binary = asked.parameters and asked.parameters.binary_data_output
    for output in wanted:
        array = labels if output.name == "predict" else decision.scores
        array = model.probabilities(array) if output.name == "predict_proba" else array
        tensor = {"name": output.name, "datatype": datatype_of(array), "shape": array.shape}
        is_binary = output.parameters and output.parameters.binary_data
        if all_binary if is_binary is None else is_binary:
            parts.append(to_binary(array))
            outputs.append(tensor | {"parameters": {"binary_data_size": len(parts[-1])}})
        else:
            outputs.append(tensor | {"data": array.ravel().tolist()})
    reply: dict[str, Any] = {"model_name": model.name, "model_version": str(model.version)}
    if asked.id is not None:
        reply["id"] = asked.id
    if decision.warnings:  # a parameter can only be text, a number or a boolean
        reply["parameters"] = {"warnings": encode_json(decision.warnings).decode()}
    head = encode_json(reply | {"outputs": outputs})
    if not parts:
        return Reply(head)
    headers = [(_JSON_LENGTH, b"%d" % len(head))]
    return Reply(b"".join([head, *parts]), b"application/octet-stream", headers=headers)


def _reference(model: str, version: str) -> str:
    return f"{model}:{version}" if version else model


def _outputs(model: Model) -> tuple[OutputName, ...]:
    return get_args(OutputName)[: 3 if model.temperature else 2]


def _classes(model: Model) -> Array:
    return np.array(model.classes)


def _described(name: str, datatype: str, *shape: int) -> dict[str, Any]:
    return {"name": name, "datatype": datatype, "shape": [-1, *shape]}
