"""The Open Inference Protocol over REST, with its binary tensor extension."""

from functools import partial
from typing import Any

import msgspec

from ...compute.arrays import Array
from ..http.replies import BLOCK_NUMBERS, LongArray, Reply, encode_in_parts, encode_json, json_reply
from ..http.requests import Request
from ..inference.calls import Answer, Call
from ..inference.errors import MalformedError
from ..inference.limits import is_long
from .inputs import TensorInputs
from .messages import (
    SERVER_METADATA,
    InferRequest,
    describe_model,
    no_request,
    reference_to,
    reply_parameters,
)
from .outputs import Output, offered_outputs, output_array, question_for
from .tensors import datatype_of, decode_request, to_binary

_BINARY = b"application/octet-stream"
_JSON_LENGTH = b"inference-header-content-length"
_MAX_LENGTH_DIGITS = 11

_decode = msgspec.json.Decoder(InferRequest).decode


async def server_metadata(request: Request) -> Reply:
    return json_reply(SERVER_METADATA)


async def model_ready(request: Request, model: str, version: str = "") -> Reply:
    loaded = await request.engine.catalog.get(reference_to(model, version))
    return json_reply({"name": loaded.model.name, "ready": True})


async def model_metadata(request: Request, model: str, version: str = "") -> Reply:
    return json_reply(await describe_model(request.engine.catalog, reference_to(model, version)))


async def infer(request: Request, model: str, version: str = "") -> Reply:
    engine = request.engine
    max_rows = engine.settings.max_rows
    request.check_content_type(_BINARY)
    body = await request.read_body(engine.settings.max_body_bytes)
    json_length = _json_length(request, len(body))
    asked = await request.parse(partial(_parse, body[:json_length]), json_length)

    binary = memoryview(body)[json_length:]
    inputs = TensorInputs(asked.inputs, binary=binary, size=len(body), max_rows=max_rows)
    question = question_for(asked.outputs or [])
    call = request.new_call(reference_to(model, version), question, inputs, asked.ids(max_rows))
    answer = await engine.infer(call)
    if is_long(answer):
        return await request.encode_on_thread(partial(_reply, asked, call, answer))
    return _reply(asked, call, answer)


def _json_length(request: Request, body_length: int) -> int:
    """How much of the body is JSON. The rest is binary tensors."""
    given = request.headers.get(_JSON_LENGTH)
    if given is None:
        return body_length
    if not given.isdigit() or len(given) > _MAX_LENGTH_DIGITS or int(given) > body_length:
        raise MalformedError("Inference-Header-Content-Length must be the length of the JSON part.")
    return int(given)


def _parse(text: bytes) -> InferRequest:
    try:
        return decode_request(text, _decode)
    except msgspec.ValidationError as error:
        raise no_request(error) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise MalformedError(f"The body is not JSON: {error}.") from None


def _reply(asked: InferRequest, call: Call, answer: Answer) -> Reply:
    tensors = []
    binary_parts = []
    for output in asked.outputs or offered_outputs(answer.model):
        array = output_array(output, answer)
        tensor: dict[str, Any] = {
            "name": output.name,
            "datatype": datatype_of(array),
            "shape": array.shape,
        }
        if _wants_binary(asked, output):
            binary_parts.append(to_binary(array))
            tensor["parameters"] = {"binary_data_size": len(binary_parts[-1])}
        elif is_long(answer):
            tensor["data"] = _long_array(array)
        else:
            tensor["data"] = array.ravel().tolist()
        tensors.append(tensor)

    document = _document(asked, call, answer, tensors)
    if is_long(answer):
        json_parts = list(encode_in_parts(document))
    else:
        json_parts = [encode_json(document)]
    if not binary_parts:
        return Reply(json_parts)
    headers = [(_JSON_LENGTH, b"%d" % sum(map(len, json_parts)))]
    return Reply(json_parts + binary_parts, content_type=_BINARY, headers=headers)


def _document(
    asked: InferRequest, call: Call, answer: Answer, tensors: list[dict[str, Any]]
) -> dict[str, Any]:
    document: dict[str, Any] = {
        "model_name": answer.model.name,
        "model_version": str(answer.model.version),
    }
    if asked.id is not None:
        document["id"] = asked.id
    parameters = reply_parameters(call, answer)
    if parameters:
        document["parameters"] = parameters
    document["outputs"] = tensors
    return document


def _wants_binary(asked: InferRequest, output: Output) -> bool:
    if output.parameters and output.parameters.binary_data is not None:
        return output.parameters.binary_data
    return asked.parameters is not None and asked.parameters.binary_data_output


def _long_array(array: Array) -> LongArray:
    values = array.ravel()
    encoded = LongArray()
    for first in range(0, len(values), BLOCK_NUMBERS):
        encoded.extend(values[first : first + BLOCK_NUMBERS].tolist())
    return encoded
