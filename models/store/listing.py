"""A store's models in brief, for `svmserve list` and `GET /models`."""

from typing import Any

from ...errors import DamagedModelError
from .registry import Registry


def summaries(registry: Registry) -> list[dict[str, Any]]:
    return [summary(registry, name) for name in registry.names()]


def summary(registry: Registry, name: str) -> dict[str, Any]:
    """A name's aliases and versions, in brief. A damaged version gives its error."""
    versions = []
    for version in registry.known_versions(name):
        try:
            versions.append({"version": version, **_in_brief(registry.describe(name, version))})
        except DamagedModelError as error:
            versions.append({"version": version, "error": str(error)})
    try:
        return {"model": name, "aliases": registry.aliases(name), "versions": versions}
    except DamagedModelError as error:
        return {"model": name, "aliases": {}, "versions": versions, "error": str(error)}


def _in_brief(description: dict[str, Any]) -> dict[str, Any]:
    card = description["card"]
    metrics = {
        split: {key: value for key, value in found.items() if not isinstance(value, list | dict)}
        for split, found in card.get("metrics", {}).items()
    }
    return {"created": card.get("created"), "kernel": description["kernel"], "metrics": metrics}
