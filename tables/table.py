"""What every format is read into: named columns, in pieces that can be parsed independently."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import pyarrow as pa

from ..models.arrays import Matrix
from .notation import Notation

Format: TypeAlias = Literal["csv", "parquet", "jsonl", "excel", "libsvm"]

PIECE_BYTES = 1 << 21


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


# Maps each wanted position to whether it should hold numbers, which a format may parse early.
Wanted: TypeAlias = dict[int, bool]


@dataclass(frozen=True)
class Piece:
    parse: Callable[[Wanted], Chunk]  # can be pickled, to run on another machine
    done: float  # the share of the file read so far


@dataclass
class Table:
    """An open table. `pieces` can be walked once."""

    source: str
    names: list[str]
    pieces: Iterator[Piece]
    notation: Notation = field(default_factory=Notation)
    has_header: bool = True
    typed: bool = False  # whether a cell that is text was meant as text
    unit: str = "line"
    sparse: bool = False


def locate(unit: str, line: int, column: str | None, cause: str) -> str:
    place = f"{unit} {line}" if column is None else f"{unit} {line}, column {column!r}"
    return f"{place}: {cause}"
