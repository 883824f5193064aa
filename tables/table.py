"""What every format is read into: named columns, in pieces that can be parsed independently."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, TypeAlias

import pyarrow as pa

from ..compute.arrays import Matrix, csr
from .cells.notation import Notation

Format: TypeAlias = Literal["csv", "parquet", "jsonl", "excel", "libsvm"]

PIECE_BYTES = 1 << 22


@dataclass(frozen=True)
class ReadOptions:
    """Overrules what is otherwise learned from a file's name and first lines."""

    format: Format | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    piece_bytes: int = PIECE_BYTES


@dataclass
class Chunk:
    """Parsed rows. One that could not be parsed keeps its place, with blank cells and an error."""

    columns: dict[int, pa.Array]  # the wanted ones, by position
    lines: Sequence[int]  # where each row starts in its file, from 1
    errors: dict[int, tuple[str | None, str]] = field(default_factory=dict)  # row: column, cause
    sparse: Matrix | None = None  # the features of LIBSVM text, by the file's own indices
    values: dict[int, list[Any]] = field(default_factory=dict)  # JSON's, whose types may mix
    records: Sequence[Mapping[Any, Any]] = ()  # if the rows have keys


# Maps each wanted position to whether it should hold numbers, which a format may parse early.
Wanted: TypeAlias = dict[int, bool]


@dataclass(frozen=True)
class Piece:
    parse: Callable[[Wanted], Chunk]  # can be pickled, to run on another machine
    done: float  # the share of the file read so far

    @classmethod
    def empty(cls, sparse: bool) -> "Piece":
        return cls(partial(_no_rows, sparse), 1.0)


def _no_rows(sparse: bool, wanted: Wanted) -> Chunk:
    columns = dict.fromkeys(wanted, pa.array([], pa.string()))
    return Chunk(columns, [], sparse=csr((0, 1)) if sparse else None)


@dataclass
class Table:
    """An open table. `pieces` can be called once."""

    source: str
    names: list[str]
    pieces: Callable[[Sequence[int]], Iterator[Piece]]  # given the positions that will be wanted
    notation: Notation = field(default_factory=Notation.given)
    has_header: bool = True
    typed: bool = False  # whether a cell that is text was meant as text
    unit: str = "line"
    sparse: bool = False


def locate(unit: str, line: int, column: str | None, cause: str) -> str:
    place = f"{unit} {line}" if column is None else f"{unit} {line}, column {column!r}"
    return f"{place}: {cause}"
