"""The commands that list, show and move versions."""

import sys
from typing import Any

from click import BadParameter, Choice, argument, command, confirm, option

from ..models.store.listing import summaries
from ..models.store.registry import PRODUCTION, SHADOW, Registry
from ..training.settings import CHOICES
from . import options, threshold
from .cards import print_version
from .output import announce, percent, print_json, print_table, say


@command("list")
@options.store
@options.json
def list_models(store: str | None, as_json: bool) -> None:
    """List every model's versions."""
    registry = Registry(store)
    models = summaries(registry)
    if as_json:
        print_json({"models": models})
    elif not models:
        say(f"There are no models in {registry.location}.")
    else:
        rows = [_row(model, version) for model in models for version in model["versions"]]
        print_table([("model", "kernel", "accuracy", "created", "aliases"), *rows])


def _row(model: dict[str, Any], version: dict[str, Any]) -> tuple[str, ...]:
    tag = f"{model['model']}:{version['version']}"
    if "error" in version:
        return tag, "-", "-", "-", version["error"]
    measured = version["metrics"].get("cv") or version["metrics"].get("test", {})
    accuracy = percent(measured.get("accuracy"))
    roles = model.get("error") or ", ".join(_roles(model, version["version"]))
    return tag, version["kernel"], accuracy, version["created"], roles


def _roles(model: dict[str, Any], version: int) -> list[str]:
    """A version's aliases, and its share of the requests while there is a canary."""
    canary = model.get("canary")
    roles = []
    for alias, named in model["aliases"].items():
        if named != version:
            continue
        if alias == PRODUCTION and canary:
            roles.append(f"{PRODUCTION} ({100 - canary['percent']:g}%)")
        else:
            roles.append(alias)
    if canary and canary["version"] == version:
        roles.append(f"canary ({canary['percent']:g}%)")
    return roles


@command()
@options.model
@options.store
@options.json
def show(model: str, store: str | None, as_json: bool) -> None:
    """Show a version's columns, settings and metrics."""
    registry = Registry(store)
    name, version = registry.resolve(model)
    print_version(registry, name, version, as_json)


@command()
@argument("model", metavar="NAME:VERSION")
@option("--alias", default=PRODUCTION, help="The alias to point at it.")
@option("--shadow", is_flag=True, help="Only score it beside production, and count disagreements.")
@option("--canary", type=float, metavar="PERCENT", help="Only give it this share of the requests.")
@option("--if-better", metavar="FILE", help="Refuse if it does worse than production here.")
@option("--metric", type=Choice(CHOICES["metric"]), help="What --if-better compares.")
@threshold.cost
@options.reading
@options.store
@options.json
def promote(
    model: str,
    alias: str,
    shadow: bool,
    canary: float | None,
    if_better: str | None,
    metric: str | None,
    cost: dict[str, float] | None,
    store: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Put a version in production, try it beside production, or give it another alias."""
    if ":" not in model:
        raise BadParameter(f"Name a version, such as {model}:2 or {model}:latest.")
    if [alias != PRODUCTION, shadow, canary is not None].count(True) > 1:
        raise BadParameter("Give only one of --alias, --shadow and --canary.")
    if (metric or cost) and not if_better:
        raise BadParameter("--metric and --cost are for --if-better.")
    if metric and cost:
        raise BadParameter("Give only one of --metric and --cost.")
    if shadow:
        alias = SHADOW
    registry = Registry(store)
    name, version = registry.resolve(model)
    tag = f"{name}:{version}"
    if if_better:
        from ..tables.table import ReadOptions
        from ..training.assessment.promotion import check_not_worse

        check_not_worse(
            registry.load(tag),
            registry.load(name),
            if_better,
            ReadOptions(**reading),
            metric=metric,
            cost=cost,
        )
    if canary is None:
        registry.promote(tag, alias)
        announce(name, version, f"is now {alias}", as_json, alias=alias)
    else:
        registry.start_canary(tag, canary)
        announce(name, version, f"is now the canary, at {canary:g}%", as_json, canary=canary)


@command()
@argument("name")
@options.store
@options.json
def rollback(name: str, store: str | None, as_json: bool) -> None:
    """End a canary or shadow, or else undo the last promotion to production."""
    if ":" in name:
        raise BadParameter("Give the model's name alone. To go back to a version, promote it.")
    registry = Registry(store)
    before = registry.aliases(name)[PRODUCTION]
    version = registry.rollback(name)
    outcome = f"is in production, in place of {name}:{before}"
    if version == before:
        outcome = "stays in production, now without a canary or shadow"
    announce(name, version, outcome, as_json, alias=PRODUCTION)


@command()
@argument("alias", metavar="NAME:ALIAS")
@options.store
@options.json
def unalias(alias: str, store: str | None, as_json: bool) -> None:
    """Remove an alias, and keep its version."""
    registry = Registry(store)
    name, version = registry.resolve(alias)
    registry.unalias(alias)
    announce(name, version, "has lost that alias", as_json)


@command()
@argument("model", metavar="NAME[:VERSION]")
@option("--yes", is_flag=True, help="On a terminal, delete a whole model without asking.")
@options.store
@options.json
def delete(model: str, yes: bool, store: str | None, as_json: bool) -> None:
    """Delete a version that no alias names, or a whole model."""
    registry = Registry(store)
    if ":" in model:
        name, version = registry.delete(model)
        announce(name, version, "is deleted", as_json)
        return
    registry.known_versions(model)
    if not yes and sys.stdin is not None and sys.stdin.isatty():
        confirm(f"Delete every version of {model}, production too?", abort=True, err=True)
    versions = registry.delete_model(model)
    if as_json:
        print_json({"model": model, "versions": versions})
    else:
        say(f"{model} is deleted, with every version.")
