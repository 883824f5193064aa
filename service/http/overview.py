"""The routes that describe the service and its models. None returns a training row."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST

from ...errors import NotFoundError, StoreUnavailableError
from ...models.store.description import read_schema
from ...models.store.listing import outline, summaries, summary
from ...models.store.registry import Registry
from ..observers.exposition import exposition, traffic
from ..rows.row_types import example_row
from .errors import HttpError
from .json_routes import routes_of
from .openapi import specification
from .replies import Reply, json_reply
from .requests import Request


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


async def status(request: Request) -> Reply:
    """What the console asks every few seconds. It opens no version, and outlasts an outage."""
    catalog = request.engine.catalog
    content: dict[str, Any] = {}
    try:
        content["models"] = await catalog.ask_store(_outlines, catalog.registry)
    except StoreUnavailableError as error:
        content["store_error"] = str(error)
    content["traffic"] = await asyncio.to_thread(traffic, catalog)
    content["time"] = time.time()
    return json_reply(content)


async def show_model(request: Request, model: str) -> Reply:
    engine = request.engine
    return json_reply(await engine.catalog.ask_store(_describe, engine.registry, model))


def _outlines(registry: Registry) -> list[dict[str, Any]]:
    outlines = []
    for name in registry.names():
        with suppress(NotFoundError):  # it was deleted a moment ago
            outlines.append(outline(registry, name))
    return outlines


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
        "questions": routes_of(description),
        "schema": schema,
        "fields": [column.form() for column in schema.columns],
        "training_warnings": card.get("warnings", []),
        "settings": card["settings"],
        "metrics": card["metrics"],
        "example": {"instances": [example_row(schema)]},
    }
