"""The routes that describe the service and its models. None returns a training row."""

import asyncio
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST

from ...models.store.description import read_schema
from ...models.store.listing import summaries, summary
from ...models.store.registry import Registry
from ..observers.exposition import exposition
from ..rows.row_types import example_row
from .errors import HttpError
from .json_routes import QUESTIONS
from .openapi import specification
from .replies import Reply, json_reply
from .requests import Request

_WITHOUT_CALIBRATION = ["predict", "decision_scores"]


async def live(request: Request) -> Reply:
    return json_reply({"live": True})


async def ready(request: Request) -> Reply:
    if not request.engine.catalog.is_ready():
        raise HttpError(503, "The default model is not loaded.")
    return json_reply({"ready": True})


async def metrics(request: Request) -> Reply:
    text = await asyncio.to_thread(exposition, request.engine.catalog)
    return Reply([text], content_type=CONTENT_TYPE_LATEST.encode())


async def openapi(request: Request) -> Reply:
    return json_reply(await request.engine.catalog.ask_store(specification, request.engine))


async def list_models(request: Request) -> Reply:
    models = await request.engine.catalog.ask_store(summaries, request.engine.registry)
    return json_reply({"default": request.engine.catalog.default, "models": models})


async def show_model(request: Request, model: str) -> Reply:
    engine = request.engine
    return json_reply(await engine.catalog.ask_store(_describe, engine.registry, model))


def _describe(registry: Registry, reference: str) -> dict[str, Any]:
    name, version = registry.resolve(reference)
    description = registry.describe(name, version)
    schema = read_schema(description)
    card = description["card"]
    return {
        **summary(registry, name),
        "version": version,
        "kernel": description["kernel"],
        "classes": description["classes"],
        "questions": list(QUESTIONS) if description["temperature"] else _WITHOUT_CALIBRATION,
        "schema": schema,
        "settings": card["settings"],
        "metrics": card["metrics"],
        "example": {"instances": [example_row(schema)]},
    }
