"""The usual forms of a dense row as msgspec types, which decode straight to a row's numbers.

They are three times as fast as `row_types`, and accept nothing that those refuse.
"""

import math
from enum import Enum
from types import GenericAlias
from typing import Any, Self

import msgspec

from ...models.columns.schema import UNSEEN, Category, Schema


class _Code(float, Enum):
    """A category that msgspec finds by its text, and that numpy reads as its index."""

    def __new__(cls, text: str, index: float) -> Self:
        member = float.__new__(cls, index)
        member._value_ = text
        return member

    @classmethod
    def _missing_(cls, value: object) -> Any:
        return cls[f"code {float(cls.codes[value])}"]  # type: ignore[attr-defined]


def quick_row_type(schema: Schema) -> Any:
    """An array becomes a tuple, and an object a struct with the used columns first."""
    cells = [(_codes(c) if isinstance(c, Category) else float) | None for c in schema.columns]
    fields: list[Any] = [
        (f"c{at}", cell, None) if column.blanks else (f"c{at}", cell)
        for at, (column, cell) in enumerate(zip(schema.columns, cells, strict=True))
    ]
    fields += [(f"unused{at}", msgspec.Raw, None) for at in range(len(schema.unused))]
    keys = {f[0]: name for f, name in zip(fields, schema.names + schema.unused, strict=True)}
    options: Any = {"kw_only": True, "forbid_unknown_fields": True, "gc": False}
    by_position = GenericAlias(tuple, tuple(cells))
    try:
        return msgspec.defstruct("Row", fields, rename=keys, **options) | by_position
    except ValueError:  # msgspec cannot match a key that JSON must escape
        return by_position


def _codes(category: Category) -> Any:
    unknown = max(category.values, key=len) + "?"
    members = {"": math.nan, **category.codes, unknown: UNSEEN}
    codes: Any = _Code("Code", {f"code {i}": (text, i) for text, i in members.items()})  # type: ignore[arg-type]
    codes.codes = category.codes
    return codes
