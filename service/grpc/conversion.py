"""Protocol buffers to and from the messages that REST uses, so that both are checked alike."""

from typing import Any, TypeVar

import msgspec
import numpy as np
from open_inference.grpc.protocol import InferTensorContents, ModelInferRequest, ModelInferResponse

from ...compute.arrays import Array
from ...compute.threads import checkpoint
from ..inference.calls import Answer, Call
from ..inference.errors import InvalidError
from ..inference.limits import SMALL_CELLS
from ..oip.messages import MAX_OUTPUTS, InferRequest, no_request, reply_parameters
from ..oip.outputs import offered_outputs, output_array
from ..oip.tensor_rows import bad_tensor
from ..oip.tensors import Parameters, Tensor, binary_dtype, datatype_of, to_binary, with_length

Message = TypeVar("Message")

# Where the values of each datatype stand if they are not sent raw. FP16 has no such field.
_FIELDS = {
    "BOOL": "bool_contents",
    **dict.fromkeys(("INT8", "INT16", "INT32"), "int_contents"),
    **dict.fromkeys(("UINT8", "UINT16", "UINT32"), "uint_contents"),
    "INT64": "int64_contents",
    "UINT64": "uint64_contents",
    "FP32": "fp32_contents",
    "FP64": "fp64_contents",
    "BYTES": "bytes_contents",
}


def read_request(message: ModelInferRequest) -> tuple[InferRequest, memoryview]:
    """The request, and the values of all its tensors in the binary form."""
    is_raw = bool(message.raw_input_contents)
    if is_raw and len(message.raw_input_contents) != len(message.inputs):
        raise InvalidError("raw_input_contents needs one entry for each input.")
    tensors = []
    parts = []
    for position, given in enumerate(message.inputs):
        head = {"name": given.name, "datatype": given.datatype, "shape": given.shape[:]}
        tensor = _validated(head, Tensor)
        if is_raw:
            parts.append(message.raw_input_contents[position])
        else:
            parts.append(_as_binary(tensor, given.contents))
        tensor.parameters = Parameters(binary_data_size=len(parts[-1]))
        tensors.append(tensor)

    outputs = [
        {"name": output.name, "parameters": _as_dict(output.parameters)}
        for output in message.outputs[: MAX_OUTPUTS + 1]
    ]
    request = {"inputs": tensors, "outputs": outputs, "parameters": _as_dict(message.parameters)}
    return _validated(request, InferRequest), memoryview(b"".join(parts))


def write_reply(
    message: ModelInferRequest, asked: InferRequest, call: Call, answer: Answer
) -> ModelInferResponse:
    """The values are raw if those of the request were."""
    model = answer.model
    reply = ModelInferResponse(
        model_name=model.name, model_version=str(model.version), id=message.id
    )
    for key, text in reply_parameters(call, answer).items():
        reply.parameters[key].string_param = text
    for output in asked.outputs or offered_outputs(model):
        array = output_array(output, answer)
        tensor = reply.outputs.add(name=output.name, datatype=datatype_of(array), shape=array.shape)
        if message.raw_input_contents:
            reply.raw_output_contents.append(to_binary(array))
        else:
            _fill(tensor.contents, array)
    return reply


def _validated(content: dict[str, Any], kind: type[Message]) -> Message:
    try:
        return msgspec.convert(content, kind)
    except msgspec.ValidationError as error:
        raise no_request(error) from None


def _as_dict(parameters: Any) -> dict[str, Any]:
    values = {}
    for key in parameters:
        for _, value in parameters[key].ListFields():  # at most one is set
            values[key] = value
    return values


def _as_binary(tensor: Tensor, contents: InferTensorContents) -> bytes:
    if tensor.datatype not in _FIELDS:
        raise bad_tensor(tensor.name, "must be sent in raw_input_contents")
    values = getattr(contents, _FIELDS[tensor.datatype])
    if tensor.datatype == "BYTES":
        packed = bytearray()
        for text in values:
            packed += with_length(text)
        return bytes(packed)
    given = np.asarray(values)
    converted = given.astype(binary_dtype(tensor.datatype), copy=False)
    is_narrowed = converted.itemsize < given.itemsize and converted.dtype.kind in "iu"
    if is_narrowed and (converted != given).any():
        raise bad_tensor(tensor.name, f"does not hold {tensor.datatype} values")
    return converted.tobytes()


def _fill(contents: InferTensorContents, array: Array) -> None:
    datatype = datatype_of(array)
    field = getattr(contents, _FIELDS[datatype])
    values = array.ravel()
    for first in range(0, len(values), SMALL_CELLS):
        checkpoint()
        block = values[first : first + SMALL_CELLS].tolist()
        if datatype == "BYTES":
            block = [text.encode() for text in block]
        field.extend(block)
