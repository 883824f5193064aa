"""What is pickled, or sent to another machine, is plain data."""

from dataclasses import fields
from typing import Any


class PickledAsFields:
    """For a dataclass: a pickle leaves out its cached properties.

    They may be laid out for the vector width of this processor, and would give wrong answers on
    another. They are worked out again where they are next needed.
    """

    def __getstate__(self) -> dict[str, Any]:
        dataclass: Any = self
        return {field.name: getattr(self, field.name) for field in fields(dataclass)}
