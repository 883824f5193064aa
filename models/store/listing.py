"""A store's models in brief, for `svmserve list` and `GET /models`."""

from typing import Any

import msgspec

from ...errors import DamagedModelError
from .registry import Registry


def summaries(registry: Registry) -> list[dict[str, Any]]:
    return [summary(registry, name) for name in registry.names()]


def summary(registry: Registry, name: str) -> dict[str, Any]:
    """Its outline, with each version's date, kernel and metrics."""
    brief = outline(registry, name)
    brief["versions"] = [_version(registry, name, version) for version in brief["versions"]]
    return brief


def outline(registry: Registry, name: str) -> dict[str, Any]:
    """A name's aliases and versions, and its canary if it has one. Damage is given as `error`."""
    versions = registry.known_versions(name)
    brief: dict[str, Any] = {"model": name, "aliases": {}, "versions": versions}
    try:
        brief["aliases"] = registry.aliases(name)
        canary = registry.canary(name)
    except DamagedModelError as error:
        return {**brief, "error": str(error)}
    if canary is not None:
        brief["canary"] = msgspec.structs.asdict(canary)
    return brief


def _version(registry: Registry, name: str, version: int) -> dict[str, Any]:
    try:
        description = registry.describe(name, version)
    except DamagedModelError as error:
        return {"version": version, "error": str(error)}
    card = description["card"]
    metrics = card.get("metrics", {})
    return {
        "version": version,
        "created": card.get("created"),
        "kernel": description["kernel"],
        "metrics": {split: _scalars(measured) for split, measured in metrics.items()},
    }


def _scalars(metrics: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in metrics.items() if not isinstance(value, list | dict)}
