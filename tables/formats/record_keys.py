"""Records, as in JSON or a list of dicts, whose keys may differ from row to row."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from ...errors import missing_cause, nearest
from ...models.columns.schema import Schema
from ...models.columns.spelling import Spellings, normal_spelling

Keyed = Mapping[Any, Any]

_LIKENESS_OF_A_MISSPELLING = 0.8


def names_of(records: Iterable[Keyed]) -> list[str]:
    """Every key in order. Spellings of one key are one column, unless some record has both."""
    key_lists = [list(map(str, keys)) for keys in dict.fromkeys(map(tuple, records))]
    normal = {key: normal_spelling(key) for keys in key_lists for key in keys}
    told_apart: set[str] = set()
    for keys in key_lists:
        if len({normal[key] for key in keys}) < len(keys):
            told_apart.update(keys)

    names = []
    taken = {normal[key] for key in told_apart}
    for key, spelling in normal.items():
        if key in told_apart or spelling not in taken:
            names.append(key)
            taken.add(spelling)
    return names


def respelt(records: Iterable[Keyed], names: Sequence[str]) -> list[Keyed]:
    """With each key as `names` spells it."""
    known = set(names)
    spellings = Spellings(names)

    def mend(record: Keyed) -> Keyed:
        mended = dict(record)
        for key, value in record.items():
            position = spellings.find(str(key))
            if position is not None:
                mended.setdefault(names[position], value)
        return mended

    return [record if record.keys() <= known else mend(record) for record in records]


def missing_key(keys: Collection[Any], schema: Schema, strict: bool) -> tuple[str, str] | None:
    """The column and the cause, if a key that a record lacks cannot be taken for a blank.

    That is when it has a stray key much like it, or, if `strict`, when the column is not optional.
    """
    given = {normal_spelling(str(key)): str(key) for key in keys}
    known = set(map(normal_spelling, schema.layout + schema.names))
    strays = [key for spelling, key in given.items() if spelling not in known]
    for column in schema.columns:
        if normal_spelling(column.name) in given:
            continue
        misspelling = nearest(column.name, strays, likeness=_LIKENESS_OF_A_MISSPELLING)
        if misspelling or (strict and not column.is_optional):
            return column.name, missing_cause(misspelling)
    return None
