"""Whether one version can stand in for another, as a canary must for production."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..columns.schema import Schema


def why_cannot_read(candidate: "Schema", production: "Schema") -> str | None:
    """Why `candidate` would refuse or misread a request that `production` answers, if it would."""
    if candidate.sparse_width != production.sparse_width:
        return (
            f"it reads {candidate.sparse_width or 0:,} sparse features, "
            f"and production {production.sparse_width or 0:,}"
        )
    production_columns = {column.name: column for column in production.columns}
    for column in candidate.columns:
        counterpart = production_columns.get(column.name)
        if counterpart is None:
            return f"it reads the column {column.name!r}, and production does not"
        if column.kind != counterpart.kind or column.cells != counterpart.cells:
            return f"its column {column.name!r} is not of the kind that production's is"
        day_first = getattr(counterpart, "day_first", None)
        if day_first is not None and getattr(column, "day_first", None) != day_first:
            return f"it does not read a date like 03/04/2024 in {column.name!r} as production does"
        if counterpart.is_optional and not column.is_optional:
            return f"it needs the column {column.name!r}, which requests may leave out"
    if candidate.names != production.names:
        return "it would misread a row that is sent as a list, since its columns differ"
    for name in production.unused:
        if name not in candidate.unused:
            return f"it does not know the column {name!r}, which requests may carry"
    return None
