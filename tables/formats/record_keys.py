"""Records, as in JSON Lines or a list of dicts, whose keys may differ from row to row."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from ...errors import missing_cause, nearest
from ...models.columns.schema import Schema, Spellings, normal_spelling

Record = Mapping[Any, Any]


def names_of(records: Iterable[Record]) -> list[str]:
    """Every key in order. Spellings of one key are one column, unless some record has both."""
    shapes = [list(map(str, keys)) for keys in dict.fromkeys(map(tuple, records))]
    folded = {key: normal_spelling(key) for keys in shapes for key in keys}
    apart: set[str] = set()
    for keys in shapes:
        if len({folded[key] for key in keys}) < len(keys):
            apart.update(keys)
    seen, names = {folded[key] for key in apart}, []
    for key, plain in folded.items():
        if key in apart or plain not in seen:
            names.append(key)
            seen.add(plain)
    return names


def respelt(records: Iterable[Record], names: Sequence[str]) -> list[Record]:
    """With each key as `names` spells it."""
    known, find = set(names), Spellings(names).find

    def mend(record: Record) -> Record:
        places = ((find(str(key)), key) for key in record)
        return {key if at is None else names[at]: record[key] for at, key in places} | dict(record)

    return [record if record.keys() <= known else mend(record) for record in records]


def missing_key(keys: Collection[Any], schema: Schema, strict: bool) -> tuple[str, str] | None:
    """The column and the cause, if a key that a record lacks cannot be taken for a blank.

    That is when it has a stray key much like it, or, if `strict`, when training had no blank there.
    """
    given = {normal_spelling(str(key)): str(key) for key in keys}
    strays = given.keys() - set(map(normal_spelling, schema.layout + schema.names))
    for column in schema.columns:
        if normal_spelling(column.name) not in given:
            near = nearest(column.name, [given[key] for key in strays], likeness=0.8)
            if near or (strict and not column.blanks):
                return column.name, missing_cause(near)
    return None
