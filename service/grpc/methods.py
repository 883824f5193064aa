"""The six methods of the protocol. Each takes its request's message, and gives its reply's."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple

from google.protobuf.message import Message
from open_inference.grpc import protocol

from ...errors import SvmserveError
from ..inference.calls import Call
from ..inference.limits import is_long
from ..oip.inputs import TensorInputs
from ..oip.messages import SERVER_METADATA, describe_model, reference_to
from ..oip.outputs import question_for
from .conversion import read_request, write_reply
from .requests import Request

SERVICE = "inference.GRPCInferenceService"


class Method(NamedTuple):
    message_class: type[Message]
    answer: Callable[[Request, Any], Awaitable[Any]]
    is_public: bool = False


async def _server_live(request: Request, message: Any) -> Any:
    return protocol.ServerLiveResponse(live=True)


async def _server_ready(request: Request, message: Any) -> Any:
    return protocol.ServerReadyResponse(ready=request.engine.catalog.is_ready())


async def _server_metadata(request: Request, message: Any) -> Any:
    return protocol.ServerMetadataResponse(**SERVER_METADATA)


async def _model_ready(request: Request, message: Any) -> Any:
    try:
        await request.engine.catalog.get(reference_to(message.name, message.version))
    except SvmserveError:
        return protocol.ModelReadyResponse(ready=False)
    return protocol.ModelReadyResponse(ready=True)


async def _model_metadata(request: Request, message: Any) -> Any:
    reference = reference_to(message.name, message.version)
    metadata = await describe_model(request.engine.catalog, reference)
    properties = metadata.pop("parameters")
    return protocol.ModelMetadataResponse(**metadata, properties=properties)


async def _model_infer(request: Request, message: Any) -> Any:
    max_rows = request.engine.settings.max_rows
    asked, binary = await request.parse(partial(read_request, message))
    size = max(request.size, len(binary))
    call = Call(
        reference=reference_to(message.model_name, message.model_version),
        question=question_for(asked.outputs or []),
        inputs=TensorInputs(asked.inputs, binary=binary, size=size, max_rows=max_rows),
        share=request.share,
        is_abandoned=request.is_abandoned,
        routing_key=request.headers.get(b"x-routing-key"),
        ids=asked.ids(max_rows),
    )
    request.call = call
    answer = await request.engine.infer(call)
    write = partial(write_reply, message, asked, call, answer)
    if is_long(answer):
        return await request.run_on_thread(write)
    return write()


METHODS = {
    "ServerLive": Method(protocol.ServerLiveRequest, _server_live, is_public=True),
    "ServerReady": Method(protocol.ServerReadyRequest, _server_ready, is_public=True),
    "ServerMetadata": Method(protocol.ServerMetadataRequest, _server_metadata),
    "ModelReady": Method(protocol.ModelReadyRequest, _model_ready),
    "ModelMetadata": Method(protocol.ModelMetadataRequest, _model_metadata),
    "ModelInfer": Method(protocol.ModelInferRequest, _model_infer),
}
