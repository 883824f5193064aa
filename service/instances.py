"""A request's instances, validated and turned into rows."""

import struct
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from msgspec import DecodeError, Raw
from msgspec.json import Decoder
from msgspec.structs import astuple
from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from ..models.arrays import Matrix, csr, stack
from ..models.errors import did_you_mean
from ..models.schema import Schema
from .errors import MAX_DETAILS, Detail, HttpError, bad_rows, detail
from .quick_rows import quick_row_type
from .row_types import row_type

_GROUP_BYTES = 1 << 16  # validated in one call, during which no other request gets the GIL
_CELL_BYTES = 1024  # a row far longer than this for each column is refused unread


def _list_of(kind: Any) -> Any:
    return list[kind]


class InstanceReader:
    """msgspec reads the usual rows. pydantic judges, and explains, whatever msgspec declines."""

    def __init__(self, schema: Schema) -> None:
        self.schema, self._width = schema, schema.width
        self._strict: TypeAdapter[list[Any]] = TypeAdapter(_list_of(row_type(schema, "Row")))
        self._quick = None if schema.sparse_width else Decoder(_list_of(quick_row_type(schema)))
        self._longest = (1 << 20) + _CELL_BYTES * schema.width

    def read(self, instances: Sequence[Raw]) -> Matrix:
        longest = max(map(len, instances), default=1)
        if longest > self._longest:
            row = list(map(len, instances)).index(longest)
            raise bad_rows([detail(row, None, f"it is over {self._longest} bytes long")], 1)
        step = _GROUP_BYTES // longest + 1
        parts, details, bad = [], list[Detail](), 0
        for top in range(0, len(instances) or 1, step):
            try:
                parts.append(
                    self._read_group(b"[%b]" % b",".join(instances[top : top + step]), top)
                )
            except ValidationError as error:
                problems = error.errors(include_url=False)
                if problems[0]["type"] == "json_invalid":
                    raise HttpError(400, f"The rows are not JSON: {problems[0]['msg']}.") from None
                bad += len({problem["loc"][:1] for problem in problems})
                if len(details) < MAX_DETAILS:
                    details += self._explain(problems, top)
        if bad:
            raise bad_rows(details, bad)
        return parts[0] if len(parts) == 1 else stack(parts)

    def _read_group(self, text: bytes, top: int) -> Matrix:
        if self._quick is None:
            return self._sparse(self._strict.validate_json(text), top)
        width, cells = self._width, list[Any]()
        try:
            for row in self._quick.decode(text):
                cells += row if type(row) is tuple else astuple(row)[:width]
        except (DecodeError, UnicodeDecodeError):
            for row in self._strict.validate_json(text):
                cells += map(row.get, self.schema.names) if isinstance(row, dict) else row
            for at, category in self.schema.categories.items():
                cells[at::width] = map(category.codes.__getitem__, cells[at::width])
        rows = np.empty((len(cells) // width, width))
        try:
            struct.pack_into(f"{len(cells)}d", rows.data, 0, *cells)  # several times numpy's speed
        except struct.error:  # but it takes no None
            return np.fromiter(cells, np.float64, len(cells)).reshape(-1, width)
        return rows

    def _sparse(self, valid: list[Any], top: int) -> Matrix:
        for at, row in enumerate(valid, top):
            if not len(row["values"]) == len(row["indices"]) == len(set(row["indices"])):
                raise bad_rows([detail(at, None, "it needs one value for each distinct index")], 1)
        starts = np.cumsum([0, *(len(row["values"]) for row in valid)])
        values = np.fromiter(chain.from_iterable(row["values"] for row in valid), np.float64)
        indices = np.fromiter(chain.from_iterable(row["indices"] for row in valid), np.intp)
        return csr((values, indices, starts), shape=(len(valid), self.schema.width))

    def _explain(self, problems: list[ErrorDetails], top: int) -> list[Detail]:
        """One detail for each bad cell. pydantic gives one for each branch of each union."""
        found: dict[tuple[int, str | None], str] = {}
        for problem in problems:
            if len(found) >= MAX_DETAILS:
                break
            row, *path = problem["loc"]
            if self.schema.sparse_width:
                column = str(path[0])[:80] if path else None
                cause = (column, problem["msg"].replace("Input should", "it should"))
            elif not (cause := self._cause(problem, path[1:])):  # type: ignore[assignment]
                continue
            found.setdefault((top + int(row), cause[0]), cause[1])
        return [detail(row, column, message) for (row, column), message in found.items()]

    def _cause(self, problem: ErrorDetails, path: list[int | str]) -> tuple[str | None, str] | None:
        names, kind, given = self.schema.names, problem["type"], problem["input"]
        if kind in ("too_long", "missing") and isinstance(given, list):
            return None, f"expected {len(names)} values, found {len(given)}"
        if not path:
            is_other_form = isinstance(given, list | dict)
            return None if is_other_form else (None, "expected an object or an array")
        column = names[path[0]] if isinstance(path[0], int) else path[0][:200]
        if kind == "extra_forbidden":
            return column, f"there is no such column{did_you_mean(column, names)}"
        if kind == "missing":
            near = did_you_mean(column, given.keys() - self.schema.layout)
            return column, "it is missing" + near.replace("did you mean", "misspelt as")
        is_category = names.index(column) in self.schema.categories
        return (
            column,
            "expected text or null" if is_category else "expected a finite number or null",
        )
