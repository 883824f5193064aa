"""What every format is read into: named columns, in pieces that can be parsed independently."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import IO, Any, Literal, TypeAlias

import pyarrow as pa

from ..compute.arrays import Sparse, csr
from ..models.columns.schema import Schema
from .cells.notation import Mark, Notation, proven_notation

Format: TypeAlias = Literal["csv", "parquet", "feather", "jsonl", "json", "excel", "libsvm", "npy"]

PIECE_BYTES = 1 << 22


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Overrules what is otherwise learned from a file's name and first lines."""

    format: Format | None = None
    separator: str | None = None
    decimal: Mark | None = None
    missing: Sequence[str] = ()
    day_first: bool | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    piece_bytes: int = PIECE_BYTES


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What is known of a table before it is read."""

    options: ReadOptions
    names: Sequence[str] = ()  # that its header should have
    schema: Schema | None = None  # of the model that it is read for; None in training
    kept: Sequence[str] = ()  # the columns that are passed on as they are

    def notation(self, cells: Iterable[str] = (), separator: str = "") -> Notation:
        """The decimal mark is the one given, or else that `cells` prove, or else the model's."""
        missing = [str(word).strip() for word in self.options.missing]
        if self.options.decimal:
            notation = Notation(decimal=self.options.decimal, is_settled=True, doubtful="")
        else:
            notation = proven_notation(cells, separator)
        if self.schema:
            missing += self.schema.missing
            if self.schema.decimal and not notation.is_settled:
                notation = Notation(decimal=self.schema.decimal, doubtful="")
        return replace(notation, missing=tuple(missing), day_first=self.options.day_first)


@dataclass(frozen=True, kw_only=True)
class OpenFile:
    """A file's bytes, decompressed."""

    name: str
    stream: IO[bytes]
    share_read: Callable[[], float]


@dataclass(kw_only=True)
class Chunk:
    """Parsed rows. One that could not be parsed keeps its place, with blank cells and an error."""

    columns: dict[int, pa.Array]  # the wanted ones, by position
    lines: Sequence[int]  # where each row starts in its file, from 1
    errors: dict[int, tuple[str | None, str]] = field(default_factory=dict)  # row: column, cause
    sparse: Sparse | None = None  # the features of LIBSVM text, by the file's own indices
    values: dict[int, list[Any]] = field(default_factory=dict)  # JSON's, whose types may mix
    records: Sequence[Mapping[Any, Any]] = ()  # if the rows have keys
    passed_over: int = 0  # rows that are not data, such as totals, and are not among these


# Maps each wanted position to whether it should hold numbers, which a format may parse early.
Wanted: TypeAlias = dict[int, bool]


@dataclass(frozen=True)
class Piece:
    """Some rows of a table, yet to be parsed. It can be pickled, to run on another machine."""

    parse: Callable[[Wanted], Chunk]
    done: float  # the share of the file read so far
    is_only: bool = False  # whether a batch job has no other piece

    @classmethod
    def empty(cls, sparse: bool) -> "Piece":
        return cls(partial(_no_rows, sparse), 1.0)


def _no_rows(sparse: bool, wanted: Wanted) -> Chunk:
    chunk = Chunk(columns=dict.fromkeys(wanted, pa.array([], pa.string())), lines=[])
    if sparse:
        chunk.sparse = csr((0, 1))
    return chunk


@dataclass(kw_only=True)
class Table:
    """An open table. `pieces` can be called once."""

    source: str
    names: list[str]  # which may repeat
    pieces: Callable[[Sequence[int]], Iterator[Piece]]  # given the positions that will be wanted
    notation: Notation
    has_header: bool = True
    has_keys: bool = False  # whether each row names its own cells, and may leave some out
    typed: bool = False  # whether a cell that is text was meant as text
    unit: str = "line"  # what messages count
    sparse: bool = False

    @property
    def is_array(self) -> bool:
        return self.typed and not self.has_header


def locate(unit: str, line: int, column: str | None, cause: str) -> str:
    if column is None:
        return f"{unit} {line}: {cause}"
    return f"{unit} {line}, column {column!r}: {cause}"
