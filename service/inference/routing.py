"""Which version answers a call. This is the one place that decides it."""

import random
from hashlib import blake2b
from typing import Literal

from msgspec import Struct

from ...models.store.registry import PRODUCTION, SHADOW
from .calls import Call
from .catalog import Catalog, WarmCanary
from .loaded import LoadedModel

_HASH_BYTES = 4


class Route(Struct, frozen=True, kw_only=True):
    version: LoadedModel
    role: Literal["production", "canary", "pinned"]
    shadow: LoadedModel | None = None  # scores a copy of the call


async def route_call(catalog: Catalog, call: Call) -> Route:
    reference = call.reference or catalog.default_reference()
    target = await catalog.target(reference)
    name, _, wanted = reference.partition(":")
    if wanted not in ("", PRODUCTION):
        return Route(version=target.version, role="pinned")
    if target.canary and _goes_to_canary(call, target.canary):
        return Route(version=target.canary.version, role="canary")
    shadow = catalog.loaded(f"{name}:{SHADOW}")
    return Route(version=target.version, role="production", shadow=shadow)


def _goes_to_canary(call: Call, canary: WarmCanary) -> bool:
    model = canary.version.model
    if not call.question.suits(model):  # it was imported without --data
        return False
    if call.routing_key:
        return _place_of(call.routing_key, model.tag) < canary.share
    return random.random() < canary.share


def _place_of(routing_key: bytes, tag: str) -> float:
    """A number in [0, 1) on which every worker of every replica agrees.

    So a larger share only adds callers. The tag gives each new canary other callers.
    """
    digest = blake2b(tag.encode() + b" " + routing_key, digest_size=_HASH_BYTES).digest()
    return int.from_bytes(digest) / 256.0**_HASH_BYTES
