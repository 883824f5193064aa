"""The OpenAPI document, with paths and a row type for each model in the store."""

from functools import cache, lru_cache
from typing import Any, NamedTuple, NotRequired

import msgspec
from pydantic import TypeAdapter

from ... import __version__
from ...errors import SvmserveError
from ...models.columns.spelling import Label
from ...models.store.description import read_schema
from ...models.store.registry import Registry, Stamp
from ..inference.engine import Engine
from ..inference.errors import Detail
from ..oip.messages import InferRequest
from ..rows.envelope import Feedback, RowId
from ..rows.row_types import example_row, object_type, row_type
from .errors import ErrorReply

Json = dict[str, Any]

_SUMMARIES = {
    "predict": "The class of each row",
    "decision_scores": "Each row's score for each class",
    "predict_proba": "Each row's probability for each class",
    "explain": "Each column's contribution to the winner's margin over its nearest rival",
}
_COMMON_FIELDS = {
    "model": str,
    "version": int,
    "predictions": list[Label],
    "ids": NotRequired[list[str | int]],
    "unsure": NotRequired[list[bool]],
    "top_classes": NotRequired[list[list[Label]]],
    "top_probabilities": NotRequired[list[list[float]]],
    "warnings": NotRequired[list[Detail]],
}
_REPLY_FIELDS: dict[str, Json] = {
    "predict": {},
    "decision_scores": {
        "classes": list[Label],
        "scores": list[list[float]],
        "pairs": NotRequired[list[list[Label]]],
        "pair_margins": NotRequired[list[list[float]]],
    },
    "predict_proba": {"classes": list[Label], "probabilities": list[list[float]]},
    "explain": {
        "rivals": list[Label],
        "margins": list[float],
        "baselines": list[float],
        "contributions": list[dict[str, float]],
        "typicality": list[float],
        "words": NotRequired[list[dict[str, dict[str, float]]]],
    },
}
_READINGS = {
    "/models": "Every model, with its versions and aliases",
    "/models/{model}": "A model's schema, metrics and example request",
    "/livez": "Whether the server is up",
    "/readyz": "Whether the default model is loaded",
    "/v2/models/{model}": "Open Inference Protocol: a model's tensors",
}
_MODEL_IN_PATH = {"name": "model", "in": "path", "required": True, "schema": {"type": "string"}}
_CACHED_ROW_TYPES = 4096


class _Type(NamedTuple):
    schema: Json
    components: Json  # the named schemas that it refers to


class _Rows(NamedTuple):
    type: _Type
    example: Json | None


def specification(engine: Engine) -> Json:
    registry = engine.registry
    document = _Document(engine.settings.max_rows)
    default_rows = _rows_of(registry, engine.catalog.default or "", "Row")
    document.add_questions(None, default_rows or _any_rows())
    for name in registry.names():
        rows = _rows_of(registry, name, f"Row_{name}")
        if rows:
            document.add_questions(name, rows)
    for path, summary in _READINGS.items():
        document.add_reading(path, summary)
    document.add_post("/feedback", "Log the true labels of earlier rows", Feedback)
    document.add_infer()
    return {
        "openapi": "3.1.0",
        "info": {"title": "svmserve", "version": __version__},
        "paths": document.paths,
        "components": {
            "schemas": document.components,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"key": []}] if engine.settings.api_key else [],
    }


def _rows_of(registry: Registry, reference: str, title: str) -> _Rows | None:
    try:
        return _rows_of_version(registry, registry.stamp(reference), title)
    except SvmserveError:  # one damaged model must not take the others' docs away
        return None


@lru_cache(maxsize=_CACHED_ROW_TYPES)
def _rows_of_version(registry: Registry, stamp: Stamp, title: str) -> _Rows:
    schema = read_schema(registry.describe(stamp.name, stamp.version))
    return _Rows(type=_json_type(row_type(schema, title)), example=example_row(schema))


def _any_rows() -> _Rows:
    return _Rows(type=_json_type(dict[str, Any] | list[Any]), example=None)


@cache
def _reply_type(route: str) -> _Type:
    title = route.title().replace("_", "") + "Reply"
    return _json_type(object_type(title, _COMMON_FIELDS | _REPLY_FIELDS[route]))


def _json_type(python_type: Any) -> _Type:
    schema = TypeAdapter(python_type).json_schema(ref_template="#/components/schemas/{model}")
    components = schema.pop("$defs", {})
    return _Type(schema=schema, components=components)


class _Document:
    def __init__(self, max_rows: int) -> None:
        self.paths: Json = {}
        self.components: Json = {}
        self._max_rows = max_rows
        self._refusal = self._response("A refusal", _json_type(ErrorReply))
        self._any_answer = _json_type(dict)

    def add_questions(self, name: str | None, rows: _Rows) -> None:
        """The four scoring routes of a model, or those that take any model."""
        prefix = f"/models/{name}" if name else ""
        for route, summary in _SUMMARIES.items():
            body = {"schema": self._request(name, route, rows.type)}
            if rows.example:
                body["example"] = {"instances": [rows.example]}
            operation = {
                "tags": [name or "default model"],
                "summary": summary,
                "requestBody": {"required": True, "content": {"application/json": body}},
                "responses": self._responses(_reply_type(route)),
            }
            self.paths[f"{prefix}/{route}"] = {"post": operation}

    def add_reading(self, path: str, summary: str) -> None:
        responses = self._responses(self._any_answer)
        operation = {"tags": ["service"], "summary": summary, "responses": responses}
        self.paths[path] = {"get": operation}
        if "{model}" in path:
            self.paths[path]["parameters"] = [_MODEL_IN_PATH]

    def add_post(self, path: str, summary: str, body: type[msgspec.Struct]) -> Json:
        schemas, components = msgspec.json.schema_components(
            [body], ref_template="#/components/schemas/{name}"
        )
        self.components |= components
        content = {"application/json": {"schema": schemas[0]}}
        operation = {
            "tags": ["service"],
            "summary": summary,
            "requestBody": {"required": True, "content": content},
            "responses": self._responses(self._any_answer),
        }
        self.paths[path] = {"post": operation}
        return operation

    def add_infer(self) -> None:
        path = "/v2/models/{model}/infer"
        summary = "Open Inference Protocol: answers for tensors"
        operation = self.add_post(path, summary, InferRequest)
        operation["responses"]["200"]["content"]["application/octet-stream"] = {}
        self.paths[path]["parameters"] = [_MODEL_IN_PATH]

    def _request(self, name: str | None, route: str, row: _Type) -> Json:
        self.components |= row.components
        model: Json = {"type": ["string", "null"]}
        if name:
            model["enum"] = [name, None]
        pairwise: Json = {"type": "boolean"}
        if route != "decision_scores":
            pairwise["const"] = False
        instances = {"type": "array", "items": row.schema, "maxItems": self._max_rows}
        return {
            "type": "object",
            "properties": {
                "instances": instances,
                "model": model,
                "pairwise": pairwise,
                "ids": msgspec.json.schema(list[RowId] | None),
                "top_k": {"type": ["integer", "null"], "minimum": 1},
            },
            "required": ["instances"],
            "additionalProperties": False,
        }

    def _responses(self, answer: _Type) -> Json:
        return {"200": self._response("The answer", answer), "default": self._refusal}

    def _response(self, description: str, body: _Type) -> Json:
        self.components |= body.components
        content = {"application/json": {"schema": body.schema}}
        return {"description": description, "content": content}
