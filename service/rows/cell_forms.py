"""How each kind of column is written in JSON."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Any, Self

from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr
from pydantic.json_schema import WithJsonSchema

from ...models.columns.category import UNSEEN, Category
from ...models.columns.number import Number

_LISTED_VALUES = 50

Finite = Annotated[StrictFloat, Field(allow_inf_nan=False)]


@dataclass(frozen=True, kw_only=True)
class CellForm:
    """Each function takes a column of the kind. Every cell may also be null."""

    expected: str  # for a message
    # The pydantic type, which decides what is valid and what OpenAPI shows.
    strict_type: Callable[[Any], Any]
    # Gives what turns a valid value into its cell. Without one, the value is the cell.
    converter: Callable[[Any], Callable[[object], float]] | None = None
    # The msgspec type of the usual values. It decodes to the cell, and accepts nothing invalid.
    quick_type: Callable[[Any], Any]


def _strict_category(category: Category) -> Any:
    # A category such as 2 or true may come as JSON's own number or boolean.
    value = Annotated[
        StrictStr | StrictBool | StrictInt | Finite, Field(union_mode="left_to_right")
    ]
    shown = {
        "type": ["string", "number", "boolean", "null"],
        "examples": category.values[:_LISTED_VALUES],
    }
    return Annotated[value | None, WithJsonSchema(shown)]


class _Code(float, Enum):
    """A category that msgspec finds by its text, and that numpy reads as its index."""

    def __new__(cls, text: str, index: float) -> Self:
        member = float.__new__(cls, index)
        member._value_ = text
        return member

    @classmethod
    def _missing_(cls, value: object) -> Any:
        """Any other spelling is the member that has its index."""
        return cls[_member_name(cls.codes[value])]  # type: ignore[attr-defined]


def _quick_category(category: Category) -> Any:
    no_value = max(category.values, key=len) + "?"
    indices = {"": math.nan, **category.codes, no_value: UNSEEN}
    members = {_member_name(index): (text, index) for text, index in indices.items()}
    enum: Any = _Code("Code", members)  # type: ignore[arg-type]
    enum.codes = category.codes
    return enum | None


def _member_name(index: float) -> str:
    return f"code {float(index)}"


CELL_FORMS = {
    Number.kind: CellForm(
        expected="a finite number",
        strict_type=lambda number: Finite | None,
        quick_type=lambda number: float | None,
    ),
    Category.kind: CellForm(
        expected="text",
        strict_type=_strict_category,
        converter=lambda category: category.codes.__getitem__,
        quick_type=_quick_category,
    ),
}
