"""The commands that list, show and move versions."""

from pathlib import Path
from typing import Any

from click import BadParameter, argument, command, option

from ..models.store.listing import summaries
from ..models.store.registry import PRODUCTION, SHADOW, Registry
from . import options
from .cards import print_version
from .output import percent, print_json, print_table, say

_version = argument("model", metavar="NAME:VERSION")


@command("list")
@options.store
@options.json
def list_models(store: Path | None, as_json: bool) -> None:
    """List every model's versions."""
    registry = Registry(store)
    models = summaries(registry)
    if as_json:
        print_json({"models": models})
    elif not models:
        say(f"There are no models in {registry.root}.")
    else:
        rows = [_row(model, version) for model in models for version in model["versions"]]
        print_table([("model", "kernel", "accuracy", "created", "aliases"), *rows])


def _row(model: dict[str, Any], version: dict[str, Any]) -> tuple[str, ...]:
    tag = f"{model['model']}:{version['version']}"
    if error := version.get("error") or model.get("error"):
        return tag, "-", "-", "-", error
    aliases = [alias for alias, named in model["aliases"].items() if named == version["version"]]
    measured = version["metrics"].get("cv") or version["metrics"].get("test", {})
    accuracy = percent(measured.get("accuracy"))
    return tag, version["kernel"], accuracy, version["created"], ", ".join(aliases)


@command()
@options.model
@options.store
@options.json
def show(model: str, store: Path | None, as_json: bool) -> None:
    """Show a version's columns, settings and metrics."""
    registry = Registry(store)
    print_version(registry, *registry.resolve(model), as_json)


@command()
@_version
@option("--alias", default=PRODUCTION, help="The alias to point at it.")
@option("--shadow", is_flag=True, help="Only score it beside production, and count disagreements.")
@option("--if-better", metavar="FILE", help="Refuse if it does worse than production here.")
@options.store
@options.json
def promote(
    model: str, alias: str, shadow: bool, if_better: str | None, store: Path | None, as_json: bool
) -> None:
    """Put a version in production, or give it another alias."""
    registry = Registry(store)
    name, version = registry.resolve(_with_version(model))
    if shadow and alias != PRODUCTION:
        raise BadParameter("Give --shadow or --alias, not both.")
    alias = SHADOW if shadow else alias
    if if_better:
        from ..tables.table import ReadOptions
        from ..training.assessment.evaluation import check_not_worse

        candidate, rival = registry.load(f"{name}:{version}"), registry.load(name)
        check_not_worse(candidate, rival, if_better, ReadOptions())
    registry.promote(f"{name}:{version}", alias)
    announce(name, version, f"is now {alias}", as_json, alias=alias)


@command()
@argument("name")
@options.store
@options.json
def rollback(name: str, store: Path | None, as_json: bool) -> None:
    """End a shadow if there is one, or else undo the last promotion to production."""
    announce(name, Registry(store).rollback(name), "is in production", as_json, alias=PRODUCTION)


@command()
@argument("alias", metavar="NAME:ALIAS")
@options.store
@options.json
def unalias(alias: str, store: Path | None, as_json: bool) -> None:
    """Remove an alias, and keep its version."""
    registry = Registry(store)
    name, version = registry.resolve(alias)
    registry.unalias(alias)
    announce(name, version, "has lost that alias", as_json)


@command()
@_version
@options.store
@options.json
def delete(model: str, store: Path | None, as_json: bool) -> None:
    """Delete a version that no alias names."""
    announce(*Registry(store).delete(_with_version(model)), "is deleted", as_json)


def _with_version(reference: str) -> str:
    if ":" not in reference:
        raise BadParameter(f"Name a version, such as {reference}:2 or {reference}:latest.")
    return reference


def announce(name: str, version: int, outcome: str, as_json: bool, **more: str) -> None:
    if as_json:
        print_json({"model": name, "version": version, **more})
    else:
        say(f"{name}:{version} {outcome}.")
