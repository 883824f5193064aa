"""pydantic's errors about rows, in a caller's terms."""

from collections.abc import Collection

from pydantic_core import ErrorDetails

from ...errors import did_you_mean, missing_cause, nearest
from ...models.columns.schema import Schema
from ..inference.errors import MAX_DETAILS, Detail, detail
from .cell_forms import CELL_FORMS

_LONGEST_KEY = 200  # characters of an unknown key that a message repeats
_MOST_COMPARISONS = 2000  # of names, after which a request gets no further hints about spelling

Cause = tuple[str | None, str]  # the column, and what is wrong with it


class RowProblems:
    """The first bad cells of one request. pydantic gives an error for each branch of a union."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._columns = dict(zip(schema.names, schema.columns, strict=True))
        self._messages: dict[tuple[int, str | None], str] = {}
        self._comparisons = 0

    @property
    def is_full(self) -> bool:
        return len(self._messages) >= MAX_DETAILS

    @property
    def details(self) -> list[Detail]:
        return [detail(row, column, message) for (row, column), message in self._messages.items()]

    def add(self, row: int, errors: list[ErrorDetails]) -> None:
        """`errors` are those of a list that holds this row alone."""
        for error in errors:
            if self.is_full:
                return
            cause = _sparse_cause(error) if self._schema.sparse_width else self._cause(error)
            if cause:
                column, message = cause
                self._messages.setdefault((row, column), message)

    def _cause(self, error: ErrorDetails) -> Cause | None:
        """None for a complaint of the form, object or array, that the row is not in."""
        names = self._schema.names
        kind = error["type"]
        given = error["input"]
        path = error["loc"][2:]  # after the row and the form
        if kind in ("too_long", "missing") and isinstance(given, list):
            return None, f"expected {len(names)} values, found {len(given)}"
        if not path:
            if isinstance(given, list | dict):
                return None
            return None, "expected an object or an array"

        key = path[0]
        name = names[key] if isinstance(key, int) else key
        if name not in self._columns:
            name = name[:_LONGEST_KEY]
            return name, f"there is no such column{did_you_mean(name, self._affordable(names))}"
        if kind == "missing":
            strays = given.keys() - self._columns.keys() - set(self._schema.unused)
            return name, missing_cause(nearest(name, self._affordable(strays)))
        if kind == "value_error":  # in the column's own words
            return name, str(error["ctx"]["error"])
        return name, f"expected {CELL_FORMS[self._columns[name].kind].expected} or null"

    def _affordable(self, names: Collection[str]) -> Collection[str]:
        if self._comparisons > _MOST_COMPARISONS:
            return ()
        self._comparisons += len(names)
        return names


def _sparse_cause(error: ErrorDetails) -> Cause:
    message = error["msg"].replace("Input should", "it should")
    path = error["loc"][1:]
    if not path:
        return None, message
    return str(path[0])[:_LONGEST_KEY], message
