"""Finding a table's columns by their names."""

from collections.abc import Sequence

from ..errors import InputError, did_you_mean
from ..models.columns.schema import Schema
from ..models.columns.spelling import Spellings, normal_spelling
from .table import Table

TARGET_NAMES = ("label", "target", "class", "y")

_LISTED_NAMES = 8


def unnamed(position: int) -> str:
    return f"column_{position + 1}"


def are_positions(names: Sequence[str]) -> bool:
    """Whether the names are 0, 1, 2 and so on, as pandas gives columns that have none."""
    return all(name == str(position) for position, name in enumerate(names))


def places_of(wanted: Sequence[str], names: Sequence[str], source: str) -> list[list[int]]:
    """For each wanted name, the positions that have it. A name that none has is an error."""
    places: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        places.setdefault(name, []).append(position)
    different = list(places)
    spellings = Spellings(different)
    found = [spellings.find(name) for name in wanted]

    # Two wanted names, such as a and A, cannot share one column.
    owners = dict(zip(found, wanted, strict=True))
    pairs = zip(wanted, found, strict=True)
    missing = [name for name, index in pairs if index is None or owners[index] != name]
    if missing:
        hint = did_you_mean(missing[0], names) or f"; it has {listed(names)}"
        if len(names) == 1 and missing[0] in names[0]:
            hint = f"; it has only {listed(names)}: name its --separator"
        raise InputError(f"{source} has no column {listed(missing)}{hint}.")
    return [places[different[index]] for index in found if index is not None]


def find_columns(wanted: Sequence[str], names: Sequence[str], source: str) -> list[int]:
    """The one position of each wanted name. Names that are not wanted may repeat."""
    places = places_of(wanted, names, source)
    for name, positions in zip(wanted, places, strict=True):
        if len(positions) > 1:
            raise InputError(
                f"{source}: {len(positions)} columns are named {name!r}: give each its own name."
            )
    return [positions[0] for positions in places]


def own_name(name: str | int, table: Table) -> str:
    """What the table calls a column. Those of DataFrame(array) also go by their number."""
    name = str(name)
    if table.is_array and name.isdecimal() and int(name) < len(table.names):
        return table.names[int(name)]
    return name


def find_column(name: str, table: Table) -> int:
    return find_columns([own_name(name, table)], table.names, table.source)[0]


def find_target(table: Table, name: str | None) -> int:
    names = table.names
    if name is not None:
        return find_column(name, table)
    if not names:
        raise InputError("Give the labels as the second argument.")
    if not table.has_header or are_positions(names):
        return len(names) - 1
    usual = [at for at, each in enumerate(names) if normal_spelling(each) in TARGET_NAMES]
    if len(usual) != 1:
        raise InputError(f"Name the column to predict with --target, such as {names[-1]!r}.")
    return usual[0]


def names_for_model(schema: Schema, table: Table) -> Sequence[str]:
    """The table's own names, or the model's if the table has none to go by.

    Such a table is the model's columns alone, or the training table with or without its target.
    """
    if table.sparse:
        return table.names
    was_unnamed = unnamed(0) in schema.layout
    if table.has_header and not (was_unnamed and are_positions(table.names)):
        return table.names
    unlabelled = [name for name in schema.layout if name != schema.target]
    for names in (schema.names, schema.layout, unlabelled):
        if len(names) == len(table.names):
            return names
    raise InputError(
        f"{table.source} has no header and {len(table.names)} columns, "
        f"but the model reads {len(schema.names)}: {listed(schema.names)}."
    )


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:_LISTED_NAMES])
    if len(names) > _LISTED_NAMES:
        return f"{shown} and {len(names) - _LISTED_NAMES} more"
    return shown
