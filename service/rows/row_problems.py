"""pydantic's errors about rows, in a caller's terms."""

from pydantic_core import ErrorDetails

from ...errors import did_you_mean, missing_cause, nearest
from ...models.columns.schema import Schema
from ..inference.errors import (
    MAX_DETAILS,
    Detail,
    detail,
)


def explain_problems(schema: Schema, problems: list[ErrorDetails], top: int) -> list[Detail]:
    """One detail for each bad cell. pydantic gives one for each branch of each union."""
    found: dict[tuple[int, str | None], str] = {}
    for problem in problems:
        if len(found) >= MAX_DETAILS:
            break
        if cause := _sparse_cause(problem) if schema.sparse_width else _cause(schema, problem):
            column, message = cause
            found.setdefault((top + int(problem["loc"][0]), column), message)
    return [detail(row, column, message) for (row, column), message in found.items()]


def _sparse_cause(problem: ErrorDetails) -> tuple[str | None, str]:
    _row, *path = problem["loc"]
    return str(path[0])[:80] if path else None, problem["msg"].replace("Input should", "it should")


def _cause(schema: Schema, problem: ErrorDetails) -> tuple[str | None, str] | None:
    """The column and the message, or None for a complaint of the form that the row is not in."""
    names, kind, given, path = schema.names, problem["type"], problem["input"], problem["loc"][2:]
    if kind in ("too_long", "missing") and isinstance(given, list):
        return None, f"expected {len(names)} values, found {len(given)}"
    if not path:
        return None if isinstance(given, list | dict) else (None, "expected an object or an array")
    column = names[path[0]] if isinstance(path[0], int) else path[0][:200]
    if kind == "extra_forbidden":
        return column, f"there is no such column{did_you_mean(column, names)}"
    if kind == "missing":
        return column, missing_cause(nearest(column, given.keys() - schema.layout))
    wanted = "text" if names.index(column) in schema.categories else "a finite number"
    return column, f"expected {wanted} or null"
