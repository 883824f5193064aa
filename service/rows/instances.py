"""A request's instances, validated and turned into rows.

Time and memory follow the request's bytes plus its rows times `schema.cells`, and both of those
can be counted beforehand.
"""

from collections.abc import Sequence
from itertools import chain
from types import GenericAlias
from typing import Any

import numpy as np
from msgspec import DecodeError, Raw
from msgspec.json import Decoder
from msgspec.structs import astuple
from pydantic import TypeAdapter, ValidationError

from ...compute.arrays import csr
from ...compute.threads import checkpoint
from ...models.columns.rows import Rows
from ...models.columns.schema import Schema
from ...models.columns.text import MAX_CHARACTERS
from ..inference.errors import CallError, MalformedError, bad_rows, detail
from .cell_forms import CELL_FORMS, as_matrix
from .row_problems import RowProblems
from .row_types import quick_row_type, row_type

# A group of rows is validated in one call, during which no other request gets the GIL.
_GROUP_BYTES = 1 << 16
_GROUP_CELLS = 1 << 15
# A row longer than this, and this much more for each input, is refused unread.
_ROW_BYTES = 1 << 20
_INPUT_BYTES = 1024
_TEXT_BYTES = MAX_CHARACTERS * len(r"\ud83d\ude00")


class InstanceReader:
    """msgspec reads the usual rows. pydantic judges, and explains, whatever msgspec declines."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._width = len(schema.columns)
        self._longest = _ROW_BYTES + _INPUT_BYTES * max(schema.width, schema.cells)
        self._longest += _TEXT_BYTES * len(schema.text_slots)
        self._most_group_rows = _GROUP_CELLS // max(1, schema.cells) + 1
        self._strict: TypeAdapter[list[Any]] = TypeAdapter(_list_of(row_type(schema, "Row")))
        self._quick = None
        if not schema.sparse_width:
            self._quick = Decoder(_list_of(quick_row_type(schema)))
        self._gatherers = [CELL_FORMS[column.kind].gather for column in schema.columns]
        self._are_values_cells = not any(self._gatherers)
        self._bare_start = None
        if self._width == 1:
            self._bare_start = CELL_FORMS[schema.columns[0].kind].bare_start
        self._converters = {}
        for position, column in enumerate(schema.columns):
            converter = CELL_FORMS[column.kind].converter
            if converter:
                self._converters[position] = converter(column)

    def read(self, instances: Sequence[Raw]) -> Rows:
        if self._bare_start:
            is_bare = self._bare_start.match
            instances = [Raw(b"[%b]" % row) if is_bare(row) else row for row in instances]
        longest = max(map(len, instances), default=1)
        if longest > self._longest:
            row = list(map(len, instances)).index(longest)
            raise bad_rows([detail(row, None, f"it is over {self._longest} bytes long")], 1)
        step = min(_GROUP_BYTES // longest + 1, self._most_group_rows)
        parts: list[Rows] = []
        try:
            if len(instances) <= step:
                return self._read_group(instances, 0)
            for top in range(0, len(instances), step):
                checkpoint()
                parts.append(self._read_group(instances[top : top + step], top))
        except ValidationError:
            raise self._refusal(instances, first=len(parts) * step) from None
        return Rows.concatenate(parts)

    def _read_group(self, instances: Sequence[Raw], top: int) -> Rows:
        text = b"[%b]" % b",".join(instances)
        if self._quick is None:
            return self._sparse(self._strict.validate_json(text), top)
        width = self._width
        cells: list[Any] = []
        try:
            for row in self._quick.decode(text):
                cells += row if type(row) is tuple else astuple(row)[:width]
            return self._rows(cells)
        except (DecodeError, ValueError):
            return self._rows(self._strict_cells(text))

    def _rows(self, values: list[Any]) -> Rows:
        """`values` has one for each column of each row."""
        if self._are_values_cells:
            return Rows(as_matrix(values, self._width))
        columns = []
        for at, gather in enumerate(self._gatherers):
            own = values[at :: self._width]
            if gather:
                columns.append(gather(self.schema.columns[at], own))
            else:
                columns.append(np.array(own, dtype=np.float64))
        return Rows.from_columns(columns)

    def _strict_cells(self, text: bytes) -> list[Any]:
        cells: list[Any] = []
        for row in self._strict.validate_json(text):
            if isinstance(row, dict):
                cells += map(row.get, self.schema.names)
            else:
                cells += row
        for position, convert in self._converters.items():
            column = slice(position, None, self._width)
            cells[column] = map(convert, cells[column])
        return cells

    def _sparse(self, valid: list[Any], top: int) -> Rows:
        for at, row in enumerate(valid, top):
            if not len(row["values"]) == len(row["indices"]) == len(set(row["indices"])):
                raise bad_rows([detail(at, None, "it needs one value for each distinct index")], 1)
        starts = np.cumsum([0, *(len(row["values"]) for row in valid)])
        values = np.fromiter(chain.from_iterable(row["values"] for row in valid), np.float64)
        indices = np.fromiter(chain.from_iterable(row["indices"] for row in valid), np.intp)
        shape = (len(valid), self.schema.width)
        return Rows.from_sparse(csr((values, indices, starts), shape=shape))

    def _refusal(self, instances: Sequence[Raw], first: int) -> CallError:
        """Counts the bad rows from `first` on, and explains the first few."""
        problems = RowProblems(self.schema)
        count = 0
        for row in range(first, len(instances)):
            checkpoint()
            try:
                self._strict.validate_json(b"[%b]" % instances[row])
            except ValidationError as error:
                count += 1
                if problems.is_full:
                    continue
                errors = error.errors(include_url=False)
                if errors[0]["type"] == "json_invalid":
                    return MalformedError(f"The rows are not JSON: {errors[0]['msg']}.")
                problems.add(row, errors)
        return bad_rows(problems.details, count)


def _list_of(row: Any) -> Any:
    return GenericAlias(list, row)
