"""For each kind of column that a model has, how a table's cells become its values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ...models.columns.category import Category
from ...models.columns.date import Date
from ...models.columns.number import Number
from ...models.columns.text import Text
from ...models.columns.vector import Vector
from .conversion import distinct
from .dates import dates
from .notation import Notation
from .numbers import Converted, numbers, without_unit
from .texts import texts
from .vectors import vectors


@dataclass(frozen=True, kw_only=True)
class Converter:
    convert: Callable[[Any, pa.Array, Notation], Converted]  # given the column and its cells
    # Whether the column's cells are bare numbers, which a format may parse as it reads them.
    holds_bare_numbers: Callable[[Any], bool] = lambda _column: False


def _convert_number(column: Number, cells: pa.Array, notation: Notation) -> Converted:
    return numbers(without_unit(cells, column.unit), notation)


def _convert_category(column: Category, cells: pa.Array, notation: Notation) -> Converted:
    if pa.types.is_dictionary(cells.type) and 0 < len(cells.dictionary) < len(cells):
        by_entry = _convert_category(column, cells.dictionary, notation).values
        return Converted(pa.array(by_entry).take(cells.indices).to_numpy(zero_copy_only=False), {})
    values, places = distinct(cells, notation.missing)
    codes = np.array([column.codes[value] for value in values], dtype=np.float64)
    return Converted(codes[places], {})


CONVERTERS: dict[type, Converter] = {
    Number: Converter(convert=_convert_number, holds_bare_numbers=lambda column: not column.unit),
    Category: Converter(convert=_convert_category),
    Text: Converter(convert=lambda _column, cells, notation: texts(cells, notation)),
    Date: Converter(convert=lambda date, cells, notation: dates(cells, date.spelling, notation)),
    Vector: Converter(convert=vectors),
}
