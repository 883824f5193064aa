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

from ...compute.arrays import Matrix, csr, stack
from ...models.columns.schema import Schema
from ..inference.errors import (
    MAX_DETAILS,
    Detail,
    MalformedError,
    bad_rows,
    detail,
)
from .quick_rows import quick_row_type
from .row_problems import explain_problems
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
            group = b"[%b]" % b",".join(instances[top : top + step])
            try:
                parts.append(self._read_group(group, top))
            except ValidationError as error:
                problems = error.errors(include_url=False)
                if problems[0]["type"] == "json_invalid":
                    raise MalformedError(f"The rows are not JSON: {problems[0]['msg']}.") from None
                bad += len({problem["loc"][:1] for problem in problems})
                if len(details) < MAX_DETAILS:
                    details += explain_problems(self.schema, problems, top)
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
