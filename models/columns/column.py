"""What every kind of column must say about itself. Each kind has a module beside this one."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from msgspec import Struct

from ...compute.arrays import Array, Floats, Ints
from .blocks import DenseBlock, Placement


class BaseColumn(Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind"):
    """One input of a model. Its fields are stored with the model, under the tag `kind`."""

    kind: ClassVar[str]
    unusual_kind: ClassVar[str]  # what metrics and summaries call a cell outside `usual_range`
    first_format: ClassVar[int] = 1  # the first stored format that knows this kind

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
    def is_optional(self) -> bool:
        """Whether a row may leave it out, or blank, without a word of warning."""
        raise NotImplementedError

    @property
    def typical(self) -> float:
        """Its cell in the typical row, from which explanations are measured."""
        raise NotImplementedError

    @property
    def example(self) -> object:
        """A value that a client could send."""
        raise NotImplementedError

    @property
    def summary(self) -> str:
        """A few words on what training saw, for the report."""
        raise NotImplementedError

    @property
    def usual_range(self) -> tuple[float, float]:
        """The lowest and the highest cell that training prepared the model for."""
        raise NotImplementedError

    @property
    def unusual_message(self) -> str:
        """What to tell a caller about a cell outside `usual_range`."""
        raise NotImplementedError

    def decode(self, cells: Floats, originals: Callable[[Ints], Sequence[object]]) -> Array:
        """Its `cells`, (rows, self.cells), as values that a client could send again.

        A blank is NaN or None. `originals` gives what came in, for rows whose cells do not tell.
        """
        raise NotImplementedError

    def check(self) -> None:
        """Raise ValueError if stored fields contradict one another."""
