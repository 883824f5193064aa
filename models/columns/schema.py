"""The columns that a model reads, and the one way that a cell becomes a number.

Every interface turns its input into *rows*: a float64 matrix with one column per schema column.
A number stands as it is, a category as its index or UNSEEN, and a blank as NaN. A sparse model's
rows are a CSR array instead, and have no blanks.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TypeAlias

import numpy as np
from msgspec import Struct

from ...compute.arrays import Floats, Ints

Label: TypeAlias = bool | int | float | str

UNSEEN = -1.0


def normal_spelling(text: str) -> str:
    """The spelling of `text` that ignores case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def loose_spelling(text: str) -> str:
    """As `normal_spelling`, and blind to a final full stop and to forms such as 2.0 or true."""
    text = re.sub(r"(?<=\d)\.0+$|\.$", "", normal_spelling(text))
    return {"true": "1", "false": "0"}.get(text, text)


def is_blank(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")  # pandas' own


def cell_text(value: object) -> str:
    """The text that a CSV file would hold for a typed value, so that 2, 2.0 and "2" agree."""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


class Spellings:
    """Finds a text among known ones: exactly, or else by a folded spelling that only one has."""

    def __init__(self, known: Iterable[str], key: Callable[[str], str] = normal_spelling) -> None:
        self.key = key
        self.exact = {text: index for index, text in enumerate(known)}
        folded = list(map(key, self.exact))
        uses = Counter(folded)
        self.folded = {text: index for index, text in enumerate(folded) if uses[text] == 1}

    def find(self, text: str) -> int | None:
        index = self.exact.get(text.strip())
        return self.exact.get(text, self.folded.get(self.key(text)) if index is None else index)


class Number(Struct, frozen=True, tag="number", tag_field="kind"):
    """A numeric column. Blanks take `fill`; `low` and `high` are its range in training."""

    name: str
    fill: float
    low: float | None = None
    high: float | None = None
    blanks: bool = False  # whether training had blanks here
    unit: str = ""  # a word that may follow the number in a file, such as kg


class Category(Struct, frozen=True, dict=True, tag="category", tag_field="kind"):
    """A column of named values. Blanks take the index `fill`.

    A `fill` of `len(values)` makes the blank a value of its own.
    """

    name: str
    values: tuple[str, ...]
    fill: int
    blanks: bool = False
    common: int = 0  # the index of the commonest value

    @property
    def width(self) -> int:
        """The number of one-hot features."""
        return max(len(self.values), self.fill + 1)

    @cached_property
    def codes(self) -> "Codes":
        return Codes(self.values)


class Codes(dict[object, float]):
    """Maps any cell to its category's index, to UNSEEN, or to NaN for a blank."""

    def __init__(self, values: tuple[str, ...]) -> None:
        super().__init__({value: float(index) for index, value in enumerate(values)})
        self.spellings = Spellings(values, loose_spelling)

    def __missing__(self, cell: object) -> float:
        if is_blank(cell):
            return math.nan
        text = cell_text(cell)
        if (index := self.spellings.find(text)) is not None:
            return index
        return UNSEEN if text.strip() else math.nan


Column: TypeAlias = Number | Category


class Schema(Struct, frozen=True, dict=True):
    """What a model expects of a row."""

    columns: tuple[Column, ...] = ()
    target: str = "label"
    # Every column of the training table in its order, the target and unused ones included.
    # A file with no header is read by this, and a request may carry any of these names.
    layout: tuple[str, ...] = ()
    sparse_width: int | None = None  # a sparse model has this instead of columns
    first_index: int = 0  # what its LIBSVM files call the first feature

    @property
    def width(self) -> int:
        return self.sparse_width or len(self.columns)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def name_of(self, column: int) -> str:
        """A sparse model's columns go by their index."""
        return str(column) if self.sparse_width else self.names[column]

    @cached_property
    def unused(self) -> tuple[str, ...]:
        used = set(self.names)
        return tuple(name for name in self.layout if name not in used)

    @cached_property
    def categories(self) -> dict[int, Category]:
        """The category columns by position."""
        return {at: c for at, c in enumerate(self.columns) if isinstance(c, Category)}

    @cached_property
    def is_category(self) -> np.typing.NDArray[np.bool_]:
        return np.array([isinstance(column, Category) for column in self.columns], dtype=bool)

    @cached_property
    def fills(self) -> Floats:
        return np.array([column.fill for column in self.columns], dtype=np.float64)

    @cached_property
    def starts(self) -> Ints:
        """Each column's first feature after one-hot encoding, then the number of features."""
        widths = [c.width if isinstance(c, Category) else 1 for c in self.columns]
        return np.cumsum([0, *widths])

    @property
    def features(self) -> int:
        return self.sparse_width or int(self.starts[-1])
