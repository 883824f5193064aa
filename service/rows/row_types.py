"""The types of a model's rows in JSON: a strict one, and a quick one for the usual rows."""

from types import GenericAlias
from typing import Annotated, Any, NotRequired

import msgspec
from pydantic import ConfigDict, Field, StrictInt, with_config
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from ...models.columns.schema import Schema
from .cell_forms import CELL_FORMS, Finite

# msgspec searches a struct's fields one by one for each key that is out of order, which would
# take the square of a wide row's length.
_MOST_QUICK_KEYS = 2000


def row_type(schema: Schema, title: str) -> Any:
    """The pydantic type, for validation and for OpenAPI alike.

    A row is an object by column name or an array by position; for a sparse model, its nonzeros.
    """
    if schema.sparse_width:
        index = Annotated[StrictInt, Field(ge=0, lt=schema.sparse_width)]
        return object_type(title, {"indices": list[index], "values": list[Finite]})
    cells = [CELL_FORMS[column.kind].strict_type(column) for column in schema.columns]
    fields = dict(zip(schema.names, cells, strict=True))
    for name in schema.optional:
        fields[name] = NotRequired[Annotated[fields[name], Field(default=None)]]
    for name in schema.unused:
        fields[name] = NotRequired[Annotated[Any, Field(description="Accepted and ignored.")]]
    by_position = GenericAlias(tuple, tuple(cells))
    return Annotated[object_type(title, fields) | by_position, Field(union_mode="left_to_right")]


def quick_row_type(schema: Schema) -> Any:
    """The msgspec type of a dense row, which is three times as fast and decodes to its cells.

    An array becomes a tuple, and an object a struct with the used columns first.
    """
    cells = [CELL_FORMS[column.kind].quick_type(column) for column in schema.columns]
    by_position = GenericAlias(tuple, tuple(cells))
    names = schema.names + schema.unused
    if len(names) > _MOST_QUICK_KEYS:
        return by_position

    attributes = [f"column_{at}" for at in range(len(names))]
    fields: list[Any] = []
    for attribute, column, cell in zip(attributes, schema.columns, cells, strict=False):
        if column.is_optional:
            fields.append((attribute, cell, None))
        else:
            fields.append((attribute, cell))
    fields += [(attribute, msgspec.Raw, None) for attribute in attributes[len(cells) :]]
    keys = dict(zip(attributes, names, strict=True))
    try:
        by_name = msgspec.defstruct(
            "Row", fields, rename=keys, kw_only=True, forbid_unknown_fields=True, gc=False
        )
    except ValueError:  # msgspec cannot match a key that JSON must escape
        return by_position
    return by_name | by_position


def object_type(title: str, fields: dict[str, Any]) -> Any:
    """The pydantic type of an object with these keys and no others."""
    typed_dict = TypedDict(title, fields)  # type: ignore[misc]
    return with_config(ConfigDict(extra="forbid"))(typed_dict)


def example_row(schema: Schema) -> dict[str, Any]:
    """Medians and common categories: a row like the training rows that is none of them."""
    if schema.sparse_width:
        return {"indices": [0], "values": [1.0]}
    return {column.name: column.example for column in schema.columns}
