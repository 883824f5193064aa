"""The OpenAPI document, with a path and a row type for each model in the store."""

from contextlib import suppress
from typing import Annotated, Any, Literal, NotRequired

import msgspec
from pydantic import Field, TypeAdapter

from ... import __version__
from ...errors import SvmserveError
from ...models.columns.schema import Label, Schema
from ..inference.engine import Core
from ..inference.errors import Detail
from ..oip.rest import InferRequest
from ..rows.row_types import example_row, object_type, row_type
from .errors import ErrorReply

_Table = list[list[float]]
_ANSWER = {
    "model": str,
    "version": int,
    "predictions": list[Label],
    "warnings": NotRequired[list[Detail]],
}
_QUESTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "predict": ("The class of each row", {}),
    "decision_scores": (
        "Each row's score for each class",
        {
            "classes": list[Label],
            "scores": _Table,
            "pairs": NotRequired[list[list[Label]]],
            "pair_margins": NotRequired[_Table],
        },
    ),
    "predict_proba": (
        "Each row's probability for each class",
        {"classes": list[Label], "probabilities": _Table},
    ),
    "explain": (
        "Each column's contribution to the winner's margin over its nearest rival",
        {
            "rivals": list[Label],
            "margins": list[float],
            "baselines": list[float],
            "contributions": list[dict[str, float]],
            "typicality": list[float],
        },
    ),
}
_MODEL = {"name": "model", "in": "path", "required": True, "schema": {"type": "string"}}
_REFERENCE = "#/components/schemas/{name}"
_ANY_ROW = dict[str, Any] | list[Any]


def specification(core: Core) -> dict[str, Any]:
    document = _Document(core.settings.max_rows)
    document.add_questions("", "any", _schema(core, core.catalog.default))
    for name in core.registry.names():
        if schema := _schema(core, name):
            document.add_questions(f"/models/{name}", name, schema)
    document.add_reading("/models", "Every model, with its versions and aliases")
    document.add_reading("/models/{model}", "A model's schema, metrics and example request")
    document.add_reading("/livez", "Whether the server is up")
    document.add_reading("/readyz", "Whether the default model is loaded")
    document.add_reading("/v2/models/{model}", "Open Inference Protocol: a model's tensors")
    document.add_infer()
    return {
        "openapi": "3.1.0",
        "info": {"title": "svmserve", "version": __version__},
        "paths": document.paths,
        "components": {
            "schemas": document.schemas,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"key": []}] if core.settings.api_key else [],
    }


def _schema(core: Core, reference: str | None) -> Schema | None:
    with suppress(SvmserveError):  # one damaged model must not take the others' docs away
        description = core.registry.describe(*core.registry.resolve(reference or ""))
        return msgspec.convert(description["schema"], Schema)
    return None


class _Document:
    def __init__(self, max_rows: int) -> None:
        self.max_rows = max_rows
        self.paths: dict[str, Any] = {}
        self.schemas: dict[str, Any] = {}
        self.failure = {"description": "A refusal", "content": self._content(ErrorReply)}

    def add_questions(self, prefix: str, tag: str, schema: Schema | None) -> None:
        title = f"Row_{tag}" if prefix else "Row"
        row = row_type(schema, title) if schema else _ANY_ROW
        rows = self._json_schema(Annotated[list[row], Field(max_length=self.max_rows)])  # type: ignore[valid-type]
        for question, (summary, fields) in _QUESTIONS.items():
            model = self._json_schema(Literal[tag] | None if prefix else str | None)
            pairwise = {"type": "boolean"} | ({} if "scores" in fields else {"const": False})
            body: dict[str, Any] = {
                "schema": {
                    "type": "object",
                    "properties": {"instances": rows, "model": model, "pairwise": pairwise},
                    "required": ["instances"],
                    "additionalProperties": False,
                }
            }
            if schema:
                body["example"] = {"instances": [example_row(schema)]}
            reply = object_type(question.title().replace("_", "") + "Reply", _ANSWER | fields)
            self.paths[f"{prefix}/{question}"] = {
                "post": {
                    "tags": [tag if prefix else "default model"],
                    "summary": summary,
                    "requestBody": {"required": True, "content": {"application/json": body}},
                    "responses": self._responses(reply),
                }
            }

    def add_reading(self, path: str, summary: str) -> None:
        operation = {"tags": ["service"], "summary": summary, "responses": self._responses(dict)}
        self.paths[path] = {"get": operation, "parameters": [_MODEL] * ("{model}" in path)}

    def add_infer(self) -> None:
        (schema,), parts = msgspec.json.schema_components([InferRequest], ref_template=_REFERENCE)
        self.schemas |= parts
        responses = self._responses(dict)
        responses["200"]["content"]["application/octet-stream"] = {}
        operation = {
            "tags": ["service"],
            "summary": "Open Inference Protocol: answers for tensors",
            "requestBody": {"required": True, "content": {"application/json": {"schema": schema}}},
            "responses": responses,
        }
        self.paths["/v2/models/{model}/infer"] = {"post": operation, "parameters": [_MODEL]}

    def _responses(self, reply: Any) -> Any:
        answer = {"description": "The answer", "content": self._content(reply)}
        return {"200": answer, "default": self.failure}

    def _content(self, kind: Any) -> dict[str, Any]:
        return {"application/json": {"schema": self._json_schema(kind)}}

    def _json_schema(self, kind: Any) -> dict[str, Any]:
        schema = TypeAdapter(kind).json_schema(ref_template="#/components/schemas/{model}")
        self.schemas |= schema.pop("$defs", {})
        return schema
