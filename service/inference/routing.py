"""Which version answers a call. This is the one place that decides it."""

from msgspec import Struct

from ...models.store.registry import PRODUCTION, SHADOW
from .calls import Call
from .catalog import Catalog
from .loaded import LoadedModel


class Route(Struct, frozen=True, kw_only=True):
    version: LoadedModel
    shadow: LoadedModel | None  # scores a copy of the call


async def route_call(catalog: Catalog, call: Call) -> Route:
    reference = call.reference or catalog.default_reference()
    version = await catalog.get(reference)
    name, _, wanted = reference.partition(":")
    is_pinned = wanted not in ("", PRODUCTION)
    if is_pinned:
        return Route(version=version, shadow=None)
    return Route(version=version, shadow=catalog.loaded(f"{name}:{SHADOW}"))
