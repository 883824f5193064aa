"""What every kind of column must say about itself. Each kind has a module beside this one."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from msgspec import Struct

from ...compute.arrays import Array, Bools, Floats, Ints
from .blocks import DenseBlock, Placement


class BaseColumn(Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind"):
    """One input of a model. Its fields are stored with the model, under the tag `kind`."""

    kind: ClassVar[str]
    unusual_kind: ClassVar[str]  # what metrics and summaries call a cell outside `usual_range`
    first_format: ClassVar[int] = 1  # the first stored format that knows this kind
    json_type: ClassVar[str] = "string"  # of a value in a request
    is_long: ClassVar[bool] = False  # whether a value may need several lines of a form
    advances: ClassVar[bool] = False  # whether later rows have new values by nature, as dates do

    name: str

    @classmethod
    def block(cls, placement: Placement[Any]) -> DenseBlock:
        """What encodes all of a model's columns of this kind at once."""
        raise NotImplementedError

    @property
    def cells(self) -> int:
        """How many of a row's cells it takes."""
        return 1

    @property
    def width(self) -> int:
        """How many plain features it becomes."""
        raise NotImplementedError

    @property
    def one_hot(self) -> Bools:
        """Whether each plain feature is a flag of 0 or 1, rather than an amount."""
        return np.zeros(self.width, dtype=bool)

    @property
    def is_optional(self) -> bool:
        """Whether a row may leave it out, or blank, without a word of warning."""
        raise NotImplementedError

    @property
    def typical(self) -> float | tuple[float, ...]:
        """Its cells in the typical row, from which explanations are measured."""
        raise NotImplementedError

    @property
    def example(self) -> object:
        """A value that a client could send."""
        raise NotImplementedError

    @property
    def choices(self) -> tuple[str, ...]:
        """The values that a form can offer, if there is a list of them."""
        return ()

    @property
    def summary(self) -> str:
        """A few words on what training saw, for the report."""
        raise NotImplementedError

    @property
    def usual_range(self) -> tuple[float, float]:
        """The lowest and the highest gauge that training prepared the model for."""
        raise NotImplementedError

    @property
    def unusual_message(self) -> str:
        """What to tell a caller about a cell outside `usual_range`."""
        raise NotImplementedError

    def gauge(self, cells: Array) -> Array:
        """One number for each row of its `cells`, (rows, self.cells), and NaN for a blank."""
        return cells[:, 0]

    def form(self) -> dict[str, Any]:
        """What a page needs to offer a field for it."""
        return {
            "name": self.name,
            "kind": self.kind,
            "json_type": self.json_type,
            "is_long": self.is_long,
            "is_optional": self.is_optional,
            "choices": self.choices,
            "example": self.example,
            "summary": self.summary,
        }

    def decode(self, cells: Floats, originals: Callable[[Ints], Sequence[object]]) -> Array:
        """Its `cells`, as `Schema.values_of` gives them, as values that a client could send again.

        A blank is NaN or None. `originals` gives what came in, for rows whose cells do not tell.
        """
        raise NotImplementedError

    def check(self) -> None:
        """Raise ValueError if stored fields contradict one another."""
