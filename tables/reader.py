"""A table's cells as a model's rows. The schema decides each column's type, never the file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Self

import numpy as np
import pyarrow as pa

from ..compute.arrays import Array, Ints, Sparse, csr
from ..errors import InputError
from ..models.columns.rows import Rows
from ..models.columns.schema import Schema
from ..models.columns.text import MAX_CHARACTERS
from .cells.converters import CONVERTERS
from .cells.notation import Notation
from .formats.memory import open_memory
from .formats.record_keys import missing_key
from .names import find_columns, names_for_model
from .streams import naming
from .table import Chunk, Hints, Piece, ReadOptions, Table, Wanted, locate

_ALL_BLANK = "every column that the model reads is blank"


@dataclass(kw_only=True)
class ParsedRows:
    rows: Rows  # one with an error keeps its place, and holds nothing of use
    kept: list[pa.Array | list[Any]]
    lines: Sequence[int]
    errors: dict[int, str]  # by row, each naming its line and column
    unseen_features: int = 0  # entries of sparse rows past the model's width
    passed_over: int = 0  # rows that are not data, such as totals, and are not among these


@dataclass(frozen=True, kw_only=True)
class Reader:
    """A schema matched to one table's columns. It can be pickled, to read pieces elsewhere."""

    schema: Schema
    source: str
    positions: list[int]  # of the schema's columns
    kept: list[int]  # of the columns to pass on as they are
    notation: Notation
    unit: str

    @classmethod
    def match(cls, schema: Schema, table: Table, keep: Sequence[str] = ()) -> Self:
        if table.sparse != bool(schema.sparse_width):
            wanted = "sparse rows, such as LIBSVM text" if schema.sparse_width else "named columns"
            raise InputError(f"The model reads {wanted}, which {table.source} does not hold.")
        names = names_for_model(schema, table)
        return cls(
            schema=schema,
            source=table.source,
            positions=find_columns(schema.names, names, table.source),
            kept=[find_columns([name], names, table.source)[0] for name in keep],
            notation=table.notation,
            unit=table.unit,
        )

    @property
    def wanted(self) -> Wanted:
        wanted = {}
        for position, column in zip(self.positions, self.schema.columns, strict=True):
            wanted[position] = CONVERTERS[type(column)].holds_bare_numbers(column)
        return wanted | dict.fromkeys(self.kept, False)

    def read(self, piece: Piece, strict_keys: bool = False) -> ParsedRows:
        """Rows to score. With `strict_keys`, a record may lack only the optional columns."""
        return self.convert(self.parse(piece), strict_keys=strict_keys)

    def parse(self, piece: Piece) -> Chunk:
        with naming(self.source):
            return piece.parse(self.wanted)

    def originals(self, chunk: Chunk, column: str, rows: Ints) -> list[object]:
        """Some cells of one of the schema's columns, as the table has them."""
        position = self.positions[self.schema.names.index(column)]
        return list(chunk.columns[position].take(rows).to_pylist())

    def convert(
        self, chunk: Chunk, *, allow_blank: bool = False, strict_keys: bool = False
    ) -> ParsedRows:
        unseen_features = 0
        if chunk.sparse is None:
            rows = self._rows(chunk)
            if not allow_blank:
                for row in _blank_rows(rows.cells).tolist():
                    chunk.errors.setdefault(row, (None, _ALL_BLANK))
            self._check_keys(chunk, rows, strict_keys)
        else:
            features = self._features(chunk.sparse)
            unseen_features = chunk.sparse.nnz - features.nnz
            rows = Rows.from_sparse(features)
        return ParsedRows(
            rows=rows,
            kept=[chunk.values.get(at, chunk.columns[at]) for at in self.kept],
            lines=chunk.lines,
            errors={
                row: locate(self.unit, chunk.lines[row], *chunk.errors[row])
                for row in sorted(chunk.errors)
            },
            unseen_features=unseen_features,
            passed_over=chunk.passed_over,
        )

    def _rows(self, chunk: Chunk) -> Rows:
        """A bad cell is added to the chunk's errors."""
        columns = []
        for index, column in enumerate(self.schema.columns):
            cells = chunk.columns[self.positions[index]]
            converted = CONVERTERS[type(column)].convert(column, cells, self.notation)
            columns.append(converted.values)
            for row, problem in converted.problems.items():
                chunk.errors.setdefault(row, (column.name, str(problem)))
        return Rows.from_columns(columns)

    def _check_keys(self, chunk: Chunk, rows: Rows, strict: bool) -> None:
        if not chunk.records:
            return
        problem_of = cache(partial(missing_key, schema=self.schema, strict=strict))
        for row in np.flatnonzero(np.isnan(rows.cells).any(axis=1)).tolist():
            problem = problem_of(tuple(chunk.records[row]))
            if problem:
                chunk.errors.setdefault(row, problem)

    def _features(self, found: Sparse) -> Sparse:
        """The model's features among those that a LIBSVM file numbers."""
        first = self.schema.first_index
        end = first + self.schema.width
        if found.nnz:
            lowest = found.indices.min()
            if lowest < first:
                raise InputError(f"{self.source} counts features from 0, and the model from 1.")
            if first == 0 and lowest > 0 and found.indices.max() == end:
                raise InputError(f"{self.source} counts features from 1, and the model from 0.")
        found.resize(found.shape[0], max(found.shape[1], end))
        features: Sparse = found[:, first:end]
        return features


def _blank_rows(cells: Array) -> Ints:
    """The rows with no cell at all. Looking at one column first is many times as fast."""
    suspects = np.flatnonzero(np.isnan(cells[:, 0]))
    if not len(suspects):
        return suspects
    blank: Ints = suspects[np.isnan(cells[suspects]).all(axis=1)]
    return blank


def read_rows(schema: Schema, data: Any) -> Rows:
    """Data in memory as rows. Any bad one is an error."""
    if schema.sparse_width:
        return Rows.from_sparse(_sparse_features(schema, data))
    if _needs_no_conversion(schema, data):
        return Rows(data)
    if isinstance(data, list) and not data:
        return schema.typical_row()[:0]
    if _are_sound_texts(schema, data):
        return Rows.from_columns([np.array(data, dtype=object)])
    if isinstance(data, np.ma.MaskedArray):
        data = data.tolist()
    table = open_memory(data, Hints(options=ReadOptions(), schema=schema))
    reader = Reader.match(schema, table)
    parsed = reader.read(next(table.pieces(reader.positions)), strict_keys=True)
    if parsed.errors:
        raise InputError(f"The data cannot be scored: {next(iter(parsed.errors.values()))}.")
    return parsed.rows


def _needs_no_conversion(schema: Schema, data: Any) -> bool:
    if type(data) is not np.ndarray or data.dtype.kind not in "fiu":
        return False
    if data.shape[1:] != (schema.cells,) or not schema.is_matrix or schema.missing:
        return False
    if not schema.is_numeric:  # a vector is blank as a whole or not at all
        return not np.count_nonzero(np.isnan(data))
    # For one row, counting is several times as fast as finding.
    return not np.count_nonzero(np.isnan(data[:, 0])) or not len(_blank_rows(data))


def _are_sound_texts(schema: Schema, data: Any) -> bool:
    """Whether it is a list of bare strings, none blank or too long, for a model of one text."""
    is_one_text = len(schema.columns) == len(schema.text_slots) == 1
    if type(data) is not list or not is_one_text or schema.missing:
        return False
    return all(type(text) is str and 0 < len(text) <= MAX_CHARACTERS for text in data)


def _sparse_features(schema: Schema, data: Any) -> Sparse:
    features = csr(data, dtype=np.float64)
    if features.shape[1:] != (schema.width,) or not np.isfinite(features.data).all():
        raise InputError(f"The model reads rows of {schema.width} finite numbers.")
    return features
