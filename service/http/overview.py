"""The routes that describe the service and its models. None returns a training row."""

import asyncio
from typing import Any

import msgspec
from prometheus_client import CONTENT_TYPE_LATEST

from ...models.columns.schema import Schema
from ...models.store.listing import summaries, summary
from ..inference.engine import Core
from ..inference.metrics import exposition
from ..inference.questions import QUESTIONS
from ..rows.row_types import example_row
from .errors import HttpError
from .messages import Reply, Request, json_reply
from .openapi import specification


async def live(core: Core, request: Request) -> Reply:
    return json_reply({"live": True})


async def ready(core: Core, request: Request) -> Reply:
    default = core.catalog.default
    if default and not core.catalog.loaded(default):
        raise HttpError(503, "The default model is not loaded.", retry_after=1)
    return json_reply({"ready": True})


async def metrics(core: Core, request: Request) -> Reply:
    return Reply(await asyncio.to_thread(exposition), CONTENT_TYPE_LATEST.encode())


async def openapi(core: Core, request: Request) -> Reply:
    return json_reply(await asyncio.to_thread(specification, core))


async def list_models(core: Core, request: Request) -> Reply:
    models = await asyncio.to_thread(summaries, core.registry)
    return json_reply({"default": core.catalog.default, "models": models})


async def show_model(core: Core, request: Request, model: str) -> Reply:
    return json_reply(await asyncio.to_thread(_describe, core, model))


def _describe(core: Core, reference: str) -> dict[str, Any]:
    name, version = core.registry.resolve(reference)
    description = core.registry.describe(name, version)
    schema, card = msgspec.convert(description["schema"], Schema), description["card"]
    return {
        **summary(core.registry, name),
        "version": version,
        "kernel": description["kernel"],
        "classes": description["classes"],
        "questions": list(QUESTIONS) if description["temperature"] else list(QUESTIONS)[:2],
        "schema": schema,
        "settings": card.get("settings", {}),
        "metrics": card.get("metrics", {}),
        "example": {"instances": [example_row(schema)]},
    }
