"""How each kind of column is written in JSON."""

import math
import re
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import chain
from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta
from pydantic import AfterValidator, Field, StrictBool, StrictFloat, StrictInt, StrictStr
from pydantic.json_schema import WithJsonSchema

from ...compute.arrays import Array, Floats
from ...models.columns.category import UNSEEN, Category
from ...models.columns.date import Date
from ...models.columns.number import Number
from ...models.columns.text import MAX_CHARACTERS, Text
from ...models.columns.vector import Vector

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
    # For a kind whose values are no cells: gives what `Rows.from_columns` takes, from the column
    # and all its values. It raises ValueError at one that only `strict_type` would have refused.
    gather: Callable[[Any, Sequence[Any]], Array] | None = None
    # How a value begins that can be a whole row by itself, for a model of this one column.
    bare_start: re.Pattern[bytes] | None = None


def as_matrix(cells: Sequence[float | None], width: int) -> Floats:
    matrix = np.empty((len(cells) // width, width))
    try:
        struct.pack_into(f"{len(cells)}d", matrix.data, 0, *cells)  # several times numpy's speed
    except struct.error:  # but it takes no None
        return np.fromiter(cells, np.float64, len(cells)).reshape(-1, width)
    return matrix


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


def _strict_date(date: Date) -> Any:
    def check(value: str | int) -> str | int:
        date.spelling.seconds(str(value))
        return value

    # pandas writes a date to JSON as Unix time, and that as a number.
    value = Annotated[StrictStr | StrictInt, AfterValidator(check)]
    shown = {"type": ["string", "integer", "null"], "examples": [date.example]}
    return Annotated[value | None, WithJsonSchema(shown)]


def _strict_vector(vector: Vector) -> Any:
    def check(numbers: list[float]) -> list[float]:
        if len(numbers) != vector.cells:
            raise ValueError(vector.wrong_size(len(numbers)))
        return numbers

    shown = Field(json_schema_extra={"minItems": vector.cells, "maxItems": vector.cells})
    numbers = Annotated[list[Finite], Field(fail_fast=True)]
    return Annotated[numbers, AfterValidator(check), shown] | None


def _quick_vector(vector: Vector) -> Any:
    return Annotated[list[float], Meta(min_length=vector.cells, max_length=vector.cells)] | None


def _gather_texts(column: Text, values: Sequence[str | None]) -> Array:
    return np.array([value or "" for value in values], dtype=object)


def _gather_dates(date: Date, values: Sequence[str | int | None]) -> Array:
    seconds = {value: date.spelling.seconds(str(value)) for value in set(values) - {None}}
    seconds[None] = math.nan
    return np.array([seconds[value] for value in values], dtype=np.float64)


def _gather_vectors(vector: Vector, values: Sequence[list[float] | None]) -> Array:
    blank = [math.nan] * vector.cells
    numbers = list(chain.from_iterable(value or blank for value in values))
    return as_matrix(numbers, vector.cells)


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
    Text.kind: CellForm(
        expected=f"text of at most {MAX_CHARACTERS:,} characters",
        strict_type=lambda text: Annotated[StrictStr, Field(max_length=MAX_CHARACTERS)] | None,
        quick_type=lambda text: Annotated[str, Meta(max_length=MAX_CHARACTERS)] | None,
        gather=_gather_texts,
        bare_start=re.compile(b'"'),
    ),
    Date.kind: CellForm(
        expected="a date as text",
        strict_type=_strict_date,
        quick_type=lambda date: str | int | None,
        gather=_gather_dates,
    ),
    Vector.kind: CellForm(
        expected="an array of finite numbers",
        strict_type=_strict_vector,
        quick_type=_quick_vector,
        gather=_gather_vectors,
        bare_start=re.compile(rb"\[\s*[-\d]"),
    ),
}
