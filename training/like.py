"""Training a successor to a version: with its options, on its columns, for its callers."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from pathlib import PurePath
from typing import Any, NamedTuple

import pyarrow as pa
from msgspec import structs

from ..errors import InputError, did_you_mean
from ..models.columns.schema import Column, Schema
from ..models.columns.spelling import normal_spelling
from ..models.model import Model
from ..tables.cells.categories import tidy_texts
from ..tables.cells.conversion import distinct, text_of_values
from ..tables.cells.guessing import LEARNERS
from ..tables.collect import WholeTable, read_whole
from ..tables.dataset import Dataset, Roles, dataset_of
from ..tables.inputs import is_path
from ..tables.names import find_columns, listed, names_for_model
from ..tables.table import ReadOptions, Table
from .card import given_options
from .settings import Policy, Settings

# What a column has learnt about its callers and their files, which new rows may not show again.
# Each field is given with the value that it has if they do not.
_UNSETTLED = {"blanks": False, "unit": "", "day_first": None}
_OPTIONS = {field.name for group in (ReadOptions, Settings, Policy) for field in fields(group)}
_RESETTABLE = {"weight", "group", "time", *_OPTIONS} - {"piece_bytes", "policy"}

log = logging.getLogger(__name__)


class Recipe(NamedTuple):
    roles: Roles
    reading: ReadOptions
    settings: Settings


def check_sources(data: Any, *, like: Any, reset: Any, log: Any, labels: Any, since: Any) -> None:
    if reset and like is None:
        raise InputError("--reset names an option not to inherit, so it needs --like.")
    if log is not None and like is None:
        raise InputError("To learn from a log, name the model whose log it is with --like.")
    if log is None and (labels is not None or since is not None):
        raise InputError("--labels and --since choose the rows of a log, so they need --log.")
    if log is None and data is None:
        raise InputError("Give a table to learn from, or --like and --log.")


def inherit(original: Model, given: Recipe, source: Any, *, reset: Iterable[str]) -> Recipe:
    """The `given` options, and those of the original that they neither replace nor contradict.

    The options that `reset` names are not inherited.
    """
    unwanted = set(map(_option_name, reset))
    options = {name: value for name, value in _options_of(original).items() if name not in unwanted}
    # The other roles show in the schema, which does not tell that spellings were kept apart.
    still_read = {*original.schema.names, original.schema.target} - _named_in(given.roles)
    exact = [name for name in options.get("category", ()) if name in still_read]
    roles = replace(
        given.roles,
        category=(*given.roles.category, *exact),
        weight=given.roles.weight or options.get("weight"),
        group=given.roles.group or options.get("group"),
        time=given.roles.time or options.get("time"),
    )

    reading: dict[str, Any] = {}
    if "missing" not in unwanted:
        reading["missing"] = original.schema.missing
    old_file = original.card["data"].get("file")
    if old_file and is_path(source) and PurePath(old_file).suffixes == PurePath(source).suffixes:
        reading |= _own_options(ReadOptions, options)
    return Recipe(
        roles=roles,
        reading=ReadOptions(**reading | given_options(given.reading)),
        settings=_inherit_settings(options, given.settings),
    )


def read_like(
    original: Schema, source: Any, roles: Roles, reading: ReadOptions, labels: Any
) -> Dataset:
    """Read a table into the original's columns, in their order, and those that the user names."""
    if labels is None:
        roles = replace(roles, target=roles.target or original.target)
    whole = read_whole(source, reading, roles.target, labels)
    if whole.sparse is None:
        whole, roles = _arranged(whole, roles, original, has_labels=labels is not None)
    elif whole.sparse.shape[1] < original.width + original.first_index and not whole.table.typed:
        whole.sparse.resize(whole.sparse.shape[0], original.width + original.first_index)
    data = dataset_of(whole, source, roles, reading, has_labels=labels is not None)
    return replace(data, schema=_for_callers_of(original, data.schema, is_file=is_path(source)))


def _option_name(spelling: str) -> str:
    """From its spelling in Python or in the command."""
    name = spelling.lstrip("-").replace("-", "_")
    if name not in _RESETTABLE:
        hint = did_you_mean(name, _RESETTABLE)
        raise InputError(f"{spelling!r} is no option that can be reset{hint}.")
    return name


def _options_of(model: Model) -> dict[str, Any]:
    if "options" in model.card:
        return model.card["options"]
    log.info("%s does not record its options, so only its columns and aims are reused.", model.tag)
    settings = model.card["settings"]
    options = {"class_weight": settings.get("class_weight")}
    if settings.get("metric") != "accuracy":
        options["metric"] = settings.get("metric")
    for column, reason in model.card["data"].get("left_out", {}).items():
        role = {"the weights": "weight", "the groups": "group"}.get(reason)
        if role:
            options[role] = column
    return options


def _own_options(kind: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    names = [field.name for field in fields(kind)]
    return {name: options[name] for name in names if options.get(name) is not None}


def _inherit_settings(options: Mapping[str, Any], given: Settings) -> Settings:
    inherited = _own_options(Settings, options)
    if inherited.get("C") == "inf":
        inherited["C"] = float("inf")
    for name in given_options(given):
        inherited.pop(name, None)
    settings = given
    for name in [*inherited, *inherited]:  # twice, since one may need another that comes later
        wider = replace(settings, **{name: inherited[name]})
        try:
            wider.resolved()
        except InputError:
            continue
        settings = wider

    policy = Policy(**_own_options(Policy, options))
    if given.policy.moves_the_boundary:
        policy = replace(given.policy, unsure_below=policy.unsure_below)
    if given.policy.unsure_below is not None:
        policy = replace(policy, unsure_below=given.policy.unsure_below)
    return replace(settings, policy=policy)


def _named_in(roles: Roles) -> set[str]:
    return {name for role in ("drop", *LEARNERS) for name in getattr(roles, role)}


def _arranged(
    whole: WholeTable, roles: Roles, original: Schema, *, has_labels: bool
) -> tuple[WholeTable, Roles]:
    """With the original's inputs first, each of its own kind, and the other columns dropped."""
    if not has_labels:
        names = list(names_for_model(original, whole.table))
        whole = replace(whole, table=replace(whole.table, names=names))
    inputs = [column for column in original.columns if column.name not in roles.drop]
    if roles.vector:  # a vector may then come from a file of its own
        inputs = [
            each for each in inputs if each.kind != "vector" or each.name in whole.table.names
        ]
    whole = _inputs_first(whole, inputs)

    named = _named_in(roles)
    lists: dict[str, Any] = {kind: list(getattr(roles, kind)) for kind in LEARNERS}
    for position, column in enumerate(inputs):
        if column.name not in named:
            lists[column.kind].append(column.name)
            if column.kind == "category":
                whole.columns[position] = _one_spelling(whole.columns[position], whole.table)

    others = whole.table.names[len(inputs) :]
    if has_labels:
        others.pop()
    gone = set(original.names) - set(whole.table.names)
    lists["drop"] = [name for name in roles.drop if name not in gone]
    lists["drop"] += _without_a_role(others, roles, original)
    return whole, replace(roles, **lists)


def _inputs_first(whole: WholeTable, inputs: list[Column]) -> WholeTable:
    names = [column.name for column in inputs]
    positions = find_columns(names, whole.table.names, whole.table.source)
    others = sorted(set(range(len(whole.columns))) - set(positions))
    names += [whole.table.names[position] for position in others]
    columns = [whole.columns[position] for position in positions + others]
    return replace(whole, table=replace(whole.table, names=names), columns=columns)


def _one_spelling(cells: pa.Array, table: Table) -> pa.Array:
    """As a category that is guessed has, and one that is given has not."""
    values, places = distinct(cells, table.notation.missing)
    return text_of_values(tidy_texts(values, places, exact=False)).take(places)


def _without_a_role(names: list[str], roles: Roles, original: Schema) -> list[str]:
    named = [roles.target, roles.weight, roles.group, *_named_in(roles)]
    spellings = {normal_spelling(name) for name in named if name}
    unused = [name for name in names if normal_spelling(name) not in spellings]
    new = [name for name in unused if name not in original.layout]
    if new:
        log.info("Leaving out %s, which the earlier version did not have.", listed(new))
    return unused


def _for_callers_of(original: Schema, schema: Schema, *, is_file: bool) -> Schema:
    """`schema`, made to accept whatever requests and files the original does."""
    earlier = {column.name: column for column in original.columns}
    columns = [_keeping_fields(column, earlier.get(column.name)) for column in schema.columns]
    return structs.replace(
        schema,
        columns=tuple(columns),
        layout=tuple(dict.fromkeys([*original.layout, *schema.layout])),
        decimal=schema.decimal or original.decimal,
        first_index=schema.first_index if is_file else original.first_index,
    )


def _keeping_fields(column: Column, earlier: Column | None) -> Column:
    if earlier is None or earlier.kind != column.kind:
        return column
    kept = {}
    for name, unsettled in _UNSETTLED.items():
        if hasattr(column, name) and getattr(column, name) == unsettled:
            kept[name] = getattr(earlier, name)
    return structs.replace(column, **kept)
