"""The OpenAPI document, with paths and a row type for each model in the store."""

from functools import cache, lru_cache
from typing import Any, NamedTuple, NotRequired

import msgspec
import numpy as np
from pydantic import TypeAdapter

from ... import __version__
from ...errors import SvmserveError
from ...models.columns.schema import Schema
from ...models.columns.spelling import Label
from ...models.store.description import read_schema
from ...models.store.registry import Registry, Stamp
from ..inference.engine import Engine
from ..inference.errors import Detail
from ..oip.messages import InferRequest
from ..oip.tensor_rows import input_metadata
from ..rows.envelope import Feedback, RowId
from ..rows.row_types import example_row, object_type, row_type
from .errors import ErrorReply
from .json_routes import QUESTIONS, routes_of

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
    "/status": "Each model's aliases, and each version's traffic since the server started",
    "/livez": "Whether the server is up",
    "/readyz": "Whether the default model is loaded",
    "/v2/models/{model}": "Open Inference Protocol: a model's tensors",
}
_CACHED_ROW_TYPES = 4096
_LONGEST_EXAMPLE = 4096  # numbers


class _Type(NamedTuple):
    schema: Json
    components: Json  # the named schemas that it refers to


class _Rows(NamedTuple):
    type: _Type
    example: Json | None
    tensors: list[Json]  # the same row, as the Open Inference Protocol takes it
    answers_all: bool  # a model that was imported without --data does not


def specification(engine: Engine) -> Json:
    registry = engine.registry
    found = {name: _rows_of(registry, name, f"Row_{name}") for name in registry.names()}
    by_name = {name: rows for name, rows in found.items() if rows}
    # The routes that take any model show the default's row, or else name a model for their row.
    example_model = engine.catalog.default or ""
    any_rows = _rows_of(registry, example_model, "Row")
    naming = {}
    if any_rows is None:
        any_rows = _any_rows()
        if by_name:
            example_model = max(by_name, key=lambda name: by_name[name].answers_all)
            any_rows = by_name[example_model]._replace(type=any_rows.type)
            naming = {"model": example_model}

    document = _Document(engine.settings.max_rows, example_model)
    document.add_questions(None, any_rows, naming)
    for name, rows in by_name.items():
        document.add_questions(name, rows, {})
    for path, summary in _READINGS.items():
        document.add_reading(path, summary)
    feedback = {**naming, "ids": ["an id from a reply"], "labels": ["its true class"]}
    document.add_post("/feedback", "Log the true labels of earlier rows", Feedback, feedback)
    document.add_infer({"inputs": any_rows.tensors})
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
    description = registry.describe(stamp.name, stamp.version)
    schema = read_schema(description)
    return _Rows(
        type=_json_type(row_type(schema, title)),
        example=example_row(schema),
        tensors=_example_tensors(schema),
        answers_all=routes_of(description) == list(QUESTIONS),
    )


def _example_tensors(schema: Schema) -> list[Json]:
    if schema.is_numeric:
        cells = [column.example for column in schema.columns]
        # A sparse model takes only whole rows, which may be too long to show.
        values = [cells + [0] * min(schema.sparse_width or 0, _LONGEST_EXAMPLE)]
    else:
        values = [np.ravel([each.example]).tolist() for each in schema.columns]
    return [
        {**tensor, "shape": [1, tensor["shape"][1]], "data": data}
        for tensor, data in zip(input_metadata(schema), values, strict=True)
    ]


def _any_rows() -> _Rows:
    any_type = _json_type(dict[str, Any] | list[Any])
    return _Rows(type=any_type, example=None, tensors=[], answers_all=True)


@cache
def _reply_type(route: str) -> _Type:
    title = route.title().replace("_", "") + "Reply"
    return _json_type(object_type(title, _COMMON_FIELDS | _REPLY_FIELDS[route]))


def _json_type(python_type: Any) -> _Type:
    schema = TypeAdapter(python_type).json_schema(ref_template="#/components/schemas/{model}")
    components = schema.pop("$defs", {})
    return _Type(schema=schema, components=components)


class _Document:
    def __init__(self, max_rows: int, example_model: str) -> None:
        self.paths: Json = {}
        self.components: Json = {}
        self._max_rows = max_rows
        self._model_in_path = {
            "name": "model",
            "in": "path",
            "required": True,
            "schema": {"type": "string"},
            "example": example_model,
        }
        self._refusal = self._response("A refusal", _json_type(ErrorReply))
        self._any_answer = _json_type(dict)

    def add_questions(self, name: str | None, rows: _Rows, naming: Json) -> None:
        """The scoring routes of a model, or those that take any. `naming` starts each example."""
        prefix = f"/models/{name}" if name else ""
        for route, summary in _SUMMARIES.items():
            body = {"schema": self._request(name, route, rows.type)}
            if rows.example:
                body["example"] = {**naming, "instances": [rows.example]}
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
            self.paths[path]["parameters"] = [self._model_in_path]

    def add_post(self, path: str, summary: str, body: type[msgspec.Struct], example: Json) -> Json:
        schemas, components = msgspec.json.schema_components(
            [body], ref_template="#/components/schemas/{name}"
        )
        self.components |= components
        content = {"application/json": {"schema": schemas[0], "example": example}}
        operation = {
            "tags": ["service"],
            "summary": summary,
            "requestBody": {"required": True, "content": content},
            "responses": self._responses(self._any_answer),
        }
        self.paths[path] = {"post": operation}
        return operation

    def add_infer(self, example: Json) -> None:
        path = "/v2/models/{model}/infer"
        summary = "Open Inference Protocol: answers for tensors"
        operation = self.add_post(path, summary, InferRequest, example)
        operation["responses"]["200"]["content"]["application/octet-stream"] = {}
        self.paths[path]["parameters"] = [self._model_in_path]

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
