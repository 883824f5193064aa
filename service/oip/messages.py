"""The protocol's messages, as far as REST and gRPC share them."""

from contextlib import suppress
from typing import Annotated, Any

import msgspec

from ... import __version__
from ...errors import StoreUnavailableError
from ..inference.calls import Answer, Call
from ..inference.catalog import Catalog
from ..inference.errors import InvalidError, too_many_rows
from ..rows.envelope import RowId
from .outputs import Output, output_metadata
from .tensor_rows import input_metadata
from .tensors import Tensor

MAX_OUTPUTS = 4
SERVER_METADATA: dict[str, Any] = {
    "name": "svmserve",
    "version": __version__,
    "extensions": ["binary_tensor_data", "classification"],
}

_MAX_QUOTED = 300  # characters of the decoder's complaint
_COMMAS_PER_ID = 10  # a list with more than this, on average, is refused undecoded


class RequestParameters(msgspec.Struct):
    binary_data_output: bool = False
    ids: str | None = None  # a JSON array: a parameter can only be text, a number or a boolean


class InferRequest(msgspec.Struct, forbid_unknown_fields=True):
    inputs: Annotated[list[Tensor], msgspec.Meta(min_length=1)]
    outputs: Annotated[list[Output], msgspec.Meta(max_length=MAX_OUTPUTS)] | None = None
    id: str | None = None
    parameters: RequestParameters | None = None
    model_name: str | None = None  # KServe's client sends this, though the path decides

    def ids(self, max_rows: int) -> list[RowId] | None:
        if self.parameters is None or self.parameters.ids is None:
            return None
        if self.parameters.ids.count(",") > _COMMAS_PER_ID * max_rows:
            raise too_many_rows(max_rows)
        try:
            return msgspec.json.decode(self.parameters.ids, type=list[RowId])
        except msgspec.DecodeError as error:
            message = f"The parameter 'ids' must be a JSON array of ids, as text: {error}."
            raise InvalidError(message) from None


def no_request(error: Exception) -> InvalidError:
    return InvalidError(f"This is no inference request: {str(error)[:_MAX_QUOTED]}.")


def reference_to(model: str, version: str) -> str:
    if version:
        return f"{model}:{version}"
    return model


async def describe_model(catalog: Catalog, reference: str) -> dict[str, Any]:
    model = (await catalog.get(reference)).model
    versions = [model.version]
    with suppress(StoreUnavailableError):  # clients read this before they ask for anything
        versions = await catalog.ask_store(catalog.registry.versions, model.name)
    return {
        "name": model.name,
        "versions": [str(number) for number in versions],
        "platform": "svmserve",
        "inputs": input_metadata(model.schema),
        "outputs": output_metadata(model),
        "parameters": {"classes": _as_text(model.classes)},
    }


def reply_parameters(call: Call, answer: Answer) -> dict[str, str]:
    parameters = {}
    if call.ids is not None:
        parameters["ids"] = _as_text(call.ids)
    if answer.warnings:
        parameters["warnings"] = _as_text(answer.warnings)
    return parameters


def _as_text(value: object) -> str:
    return msgspec.json.encode(value).decode()
