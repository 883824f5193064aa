"""A table's cells as a model's rows. The schema decides each column's type, never the file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from ..compute.arrays import Matrix, csr
from ..errors import InputError, did_you_mean
from ..models.columns.schema import Category, Number, Schema, Spellings
from .cells.conversion import codes, numbers, without_unit
from .cells.notation import Notation
from .formats.memory import open_memory
from .formats.record_keys import missing_key
from .sources import naming
from .table import Chunk, Piece, Table, locate


@dataclass
class ParsedRows:
    rows: Matrix  # one with an error keeps its place, and holds nothing of use
    kept: list[pa.Array | list[Any]]
    lines: Sequence[int]
    errors: dict[int, str]  # by row, each naming its line and column
    unseen_features: int = 0  # entries of sparse rows past the model's width
    passed_over: int = 0  # rows that are not data, such as totals


def find_column(name: str, names: Sequence[str], source: str) -> int:
    at = Spellings(names).find(name)
    if at is None:
        hint = did_you_mean(name, names) or f"; it has {_list(names)}"
        raise InputError(f"{source} has no column {name!r}{hint}.")
    return at


@dataclass(frozen=True)
class Reader:
    """A schema matched to one table's columns. It can be pickled, to read pieces elsewhere."""

    schema: Schema
    source: str
    positions: list[int]  # of the schema's columns
    kept: list[int] = field(default_factory=list)
    notation: Notation = field(default_factory=Notation.given)
    unit: str = "line"

    @classmethod
    def match(cls, schema: Schema, table: Table, keep: Sequence[str] = ()) -> "Reader":
        if table.sparse != bool(schema.sparse_width):
            wanted = "sparse rows, such as LIBSVM text" if schema.sparse_width else "named columns"
            raise InputError(f"The model reads {wanted}, which {table.source} does not hold.")
        names = table.names if table.has_header or table.sparse else _names_by_width(schema, table)
        known = Spellings(names)
        found = {known.find(name): name for name in schema.names}
        found.pop(None, None)
        if len(found) < len(schema.names):
            missing = [name for name in schema.names if name not in found.values()]
            hint = did_you_mean(missing[0], names) or f"; it has {_list(names)}"
            raise InputError(f"{table.source} has no column {_list(missing)}{hint}.")
        positions = [at for at in found if at is not None]
        kept = [find_column(name, names, table.source) for name in keep]
        return cls(schema, table.source, positions, kept, table.notation, table.unit)

    def read(
        self, piece: Piece, allow_blank: bool = False, strict_keys: bool = False
    ) -> ParsedRows:
        is_plain = [isinstance(c, Number) and not c.unit for c in self.schema.columns]
        wanted = dict(zip(self.positions, is_plain, strict=True))
        with naming(self.source):
            chunk = piece.parse(wanted | dict.fromkeys(self.kept, False))
        unseen = 0
        if chunk.sparse is None:
            rows = self._dense(chunk, allow_blank)
            self._check_keys(chunk, rows, strict_keys)
        else:
            rows, unseen = self._sparse(chunk.sparse)
        errors = {
            row: locate(self.unit, chunk.lines[row], *chunk.errors[row])
            for row in sorted(chunk.errors)
        }
        kept = [chunk.values.get(at, chunk.columns[at]) for at in self.kept]
        return ParsedRows(rows, kept, chunk.lines, errors, unseen)

    def _dense(self, chunk: Chunk, allow_blank: bool) -> Matrix:
        by_column = np.empty((len(self.positions), len(chunk.lines)))
        for out, column, at in zip(by_column, self.schema.columns, self.positions, strict=True):
            if isinstance(column, Category):
                out[:] = codes(chunk.columns[at], column)
                continue
            cells = without_unit(chunk.columns[at], column.unit)
            out[:], problems = numbers(cells, self.notation)
            for row, problem in problems.items():
                chunk.errors.setdefault(row, (column.name, str(problem)))
        suspects = np.flatnonzero(np.isnan(by_column[0]) & (not allow_blank))
        for row in suspects[np.isnan(by_column[:, suspects]).all(axis=0)].tolist():
            chunk.errors.setdefault(row, (None, "every column that the model reads is blank"))
        return by_column.T

    def _check_keys(self, chunk: Chunk, rows: Matrix, strict: bool) -> None:
        if chunk.records:
            problem_of = cache(partial(missing_key, schema=self.schema, strict=strict))
            for row in np.flatnonzero(np.isnan(rows).any(axis=1)).tolist():
                if problem := problem_of(tuple(chunk.records[row])):
                    chunk.errors.setdefault(row, problem)

    def _sparse(self, features: Matrix) -> tuple[Matrix, int]:
        first, width = self.schema.first_index, self.schema.width
        if first and features.nnz and features.indices.min() < first:
            raise InputError(f"{self.source} counts features from 0, and the model from 1.")
        features.resize(features.shape[0], max(features.shape[1], first + width))
        rows = features[:, first : first + width]
        return rows, features.nnz - rows.nnz


def read_rows(schema: Schema, data: Any) -> Matrix:
    """Data in memory as rows. Any bad one is an error."""
    if schema.sparse_width:
        return _sparse_rows(schema, data)
    is_matrix = type(data) is np.ndarray and data.shape[1:] == (len(schema.columns),)
    # The usual case needs no conversion. A row of blanks, which is an error, starts with one.
    if is_matrix and data.dtype.kind in "fiu" and not schema.categories:
        blank = np.isnan(data[:, 0])
        if not (np.count_nonzero(blank) and np.isnan(data[blank]).all(axis=1).any()):
            return data
    if isinstance(data, list) and not data:
        return np.empty((0, schema.width))
    if isinstance(data, np.ma.MaskedArray):
        data = data.tolist()
    table = open_memory(data, optional=[c.name for c in schema.columns if c.blanks])
    reader = Reader.match(schema, table)
    batch = reader.read(next(table.pieces(reader.positions)), strict_keys=True)
    if batch.errors:
        raise InputError(f"The data cannot be scored: {next(iter(batch.errors.values()))}.")
    return batch.rows


def _sparse_rows(schema: Schema, data: Any) -> Matrix:
    rows = csr(data, dtype=np.float64)
    if rows.ndim != 2 or rows.shape[1] != schema.width or not np.isfinite(rows.data).all():
        raise InputError(f"The model reads rows of {schema.width} finite numbers.")
    return rows


def _names_by_width(schema: Schema, table: Table) -> Sequence[str]:
    """A table with no header is the training table, with or without its target, or the inputs."""
    unlabelled = [name for name in schema.layout if name != schema.target]
    for names in (schema.names, schema.layout, unlabelled):
        if len(names) == len(table.names):
            return names
    raise InputError(
        f"{table.source} has no header and {len(table.names)} columns, "
        f"but the model reads {len(schema.names)}: {_list(schema.names)}."
    )


def _list(names: Sequence[str]) -> str:
    more = f" and {len(names) - 8} more" if len(names) > 8 else ""
    return ", ".join(repr(name[:40]) for name in names[:8]) + more
