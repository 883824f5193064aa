"""The strict pydantic type of a model's rows, for validation and for OpenAPI alike."""

from types import GenericAlias
from typing import Annotated, Any, NotRequired

from pydantic import ConfigDict, Field, StrictBool, StrictFloat, StrictInt, StrictStr, with_config
from pydantic.json_schema import WithJsonSchema
from typing_extensions import TypedDict

from ...models.columns.schema import Category, Column, Number, Schema

_LISTED_VALUES = 50

Finite = Annotated[StrictFloat, Field(allow_inf_nan=False)]


def row_type(schema: Schema, title: str) -> Any:
    """An object by column name or an array by position; for a sparse model, its nonzeros."""
    if width := schema.sparse_width:
        index = Annotated[StrictInt, Field(ge=0, lt=width)]
        return object_type(title, {"indices": list[index], "values": list[Finite]})
    fields = {
        # A column that was sometimes blank in training may be left out.
        c.name: NotRequired[Annotated[_cell(c), Field(default=None)]] if c.blanks else _cell(c)
        for c in schema.columns
    }
    ignored = NotRequired[Annotated[Any, Field(description="Accepted and ignored.")]]
    by_name = object_type(title, fields | dict.fromkeys(schema.unused, ignored))
    by_position = GenericAlias(tuple, tuple(map(_cell, schema.columns)))
    return Annotated[by_name | by_position, Field(union_mode="left_to_right")]


def object_type(title: str, fields: dict[str, Any]) -> Any:
    return with_config(ConfigDict(extra="forbid"))(TypedDict(title, fields))  # type: ignore[operator]


def example_row(schema: Schema) -> dict[str, Any]:
    """Medians and common categories: a row like the training rows that is none of them."""
    if schema.sparse_width:
        return {"indices": [0], "values": [1.0]}
    return {
        c.name: float(f"{c.fill:.12g}") if isinstance(c, Number) else c.values[c.common]
        for c in schema.columns
    }


def _cell(column: Column) -> Any:
    if not isinstance(column, Category):
        return Finite | None
    # A category such as 2 or true may come as JSON's own number or boolean.
    value = Annotated[
        StrictStr | StrictBool | StrictInt | Finite, Field(union_mode="left_to_right")
    ]
    shown = {
        "type": ["string", "number", "boolean", "null"],
        "examples": column.values[:_LISTED_VALUES],
    }
    return Annotated[value | None, WithJsonSchema(shown)]
