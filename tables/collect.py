"""All the rows of a source at once, for work that needs them so."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from ..compute.arrays import Ints, Sparse, csr, stack
from ..compute.threads import parallel_map
from ..errors import InputError
from .cells.conversion import as_text
from .cells.notation import Notation
from .formats.npy import VECTOR
from .formats.record_keys import names_of
from .inputs import plain_name
from .names import find_columns, listed
from .sources import open_table, parts_of
from .streams import naming
from .table import Chunk, Piece, ReadOptions, Table, Wanted, locate


@dataclass(frozen=True, kw_only=True)
class WholeTable:
    """The files of a training table, joined."""

    table: Table  # the first file, with the names and notation of them all
    files: list[Table]
    columns: list[pa.Array]
    sparse: Sparse | None
    file_of_row: Ints
    line_of_row: Ints
    passed_over: int

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            columns=[column.take(rows) for column in self.columns],
            sparse=None if self.sparse is None else self.sparse[rows],
            file_of_row=self.file_of_row[rows],
            line_of_row=self.line_of_row[rows],
        )

    def cell_error(self, row: int, position: int, cause: str) -> InputError:
        file = self.files[self.file_of_row[row]]
        place = locate(file.unit, self.line_of_row[row], self.table.names[position], cause)
        return InputError(f"{file.source}: {place}.")


def parse_all(table: Table, wanted: Wanted) -> list[Chunk]:
    """At least one chunk. A row that cannot be parsed is an error."""
    pieces = list(table.pieces(list(wanted))) or [Piece.empty(table.sparse)]
    with naming(table.source):
        chunks = parallel_map(lambda piece: piece.parse(wanted), pieces)
        for chunk in chunks:
            if chunk.errors:
                row = min(chunk.errors)
                raise InputError(f"{locate(table.unit, chunk.lines[row], *chunk.errors[row])}.")
    return chunks


def read_whole(source: Any, options: ReadOptions, target: str | None, labels: Any) -> WholeTable:
    files: list[Table] = []
    parsed: list[tuple[int, Chunk]] = []
    expected = [target] if target else []
    for number, part in enumerate(parts_of(source)):
        with open_table(part, options, expected, labels) as file:
            chunks = parse_all(file, dict.fromkeys(range(len(file.names)), False))
        files.append(file)
        parsed += [(number, chunk) for chunk in chunks if chunk.lines or chunk.passed_over]
        if files[0].has_header:
            expected = files[0].names
    counts = [len(chunk.lines) for _, chunk in parsed]
    if not sum(counts):
        raise InputError(f"{files[0].source} has no rows.")

    table = replace(files[0], names=_shared_names(files), notation=_shared_notation(files))
    positions = [_positions_in(file, table) for file in files]
    columns = [
        join([_column(chunk, positions[number][index]) for number, chunk in parsed])
        for index in range(len(table.names))
    ]
    sparse = [chunk.sparse for _, chunk in parsed if chunk.sparse is not None]
    return WholeTable(
        table=table,
        files=files,
        columns=columns,
        sparse=_stack_sparse(sparse) if sparse else None,
        file_of_row=np.repeat([number for number, _ in parsed], counts),
        line_of_row=np.concatenate([np.array(chunk.lines, np.intp) for _, chunk in parsed]),
        passed_over=sum(chunk.passed_over for _, chunk in parsed),
    )


def with_vector_files(whole: WholeTable, names: Sequence[str]) -> tuple[WholeTable, list[str]]:
    """A name that is a .npy file adds that file as a column, which is named after it."""
    column_names = []
    for name in map(str, names):
        file_name = plain_name(name)
        if file_name.suffix != ".npy" or name in whole.table.names:
            column_names.append(name)
            continue
        (vectors,) = read_whole(name, ReadOptions(), VECTOR, None).columns
        rows = len(whole.line_of_row)
        if len(vectors) != rows:
            raise InputError(
                f"{name} has {len(vectors):,} rows, and {whole.table.source} has {rows:,}."
            )
        table = replace(whole.table, names=[*whole.table.names, file_name.stem])
        whole = replace(whole, table=table, columns=[*whole.columns, vectors])
        column_names.append(file_name.stem)
    return whole, column_names


def _shared_names(files: list[Table]) -> list[str]:
    if all(file.has_keys for file in files):
        return names_of(dict.fromkeys(file.names) for file in files)
    return files[0].names


def _positions_in(file: Table, table: Table) -> Sequence[int | None]:
    """Where the file has each of the table's columns. Only records may lack one."""
    if file.names == table.names and file.sparse == table.sparse:
        return range(len(table.names))
    if file.has_keys and table.has_keys:
        found = find_columns(file.names, table.names, file.source)
        position_of = {index: position for position, index in enumerate(found)}
        return [position_of.get(index) for index in range(len(table.names))]
    if len(file.names) != len(table.names) or file.sparse != table.sparse:
        raise InputError(
            f"The files of one table need the same columns, but {table.source} has "
            f"{listed(table.names)}, and {file.source} has {listed(file.names)}."
        )
    return find_columns(table.names, file.names, file.source)


def _shared_notation(files: list[Table]) -> Notation:
    settled = {file.notation.decimal: file for file in files if file.notation.is_settled}
    if len(settled) > 1:
        raise InputError(
            f"{settled['.'].source} has decimal points, and {settled[','].source} decimal commas: "
            "the files of one table need the same mark."
        )
    return next(iter(settled.values()), files[0]).notation


def _column(chunk: Chunk, position: int | None) -> pa.Array:
    if position is None:
        return pa.nulls(len(chunk.lines))
    return chunk.columns[position]


def join(parts: list[pa.Array]) -> pa.Array:
    """One column. If the parts differ in type, it holds floats or else text."""
    parts = [part for part in parts if len(part)] or parts
    types = {part.type for part in parts} - {pa.null()}
    if types == {pa.int64(), pa.float64()}:
        types = {pa.float64()}
    if len(types) != 1:
        return pa.concat_arrays([as_text(part) for part in parts])
    (shared,) = types
    return pa.concat_arrays([part.cast(shared, safe=False) for part in parts])


def _stack_sparse(parts: list[Sparse]) -> Sparse:
    width = max(part.shape[1] for part in parts)
    for part in parts:
        part.resize(part.shape[0], width)
    return csr(stack(parts))
