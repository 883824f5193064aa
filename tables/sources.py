"""The one way in: a file or data in memory, opened as a table."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from ..errors import InputError
from ..models.columns.schema import Schema
from .formats.delimited import open_csv
from .formats.json_records import open_json
from .formats.libsvm import open_libsvm
from .formats.memory import open_memory
from .formats.npy import open_npy
from .formats.recognition import format_of_file, format_of_text
from .formats.text import Text
from .inputs import InputFile, is_path, list_files
from .streams import naming, open_file, seekable
from .table import Chunk, Hints, OpenFile, Piece, ReadOptions, Table, Wanted

_TEXT_FORMATS = {"csv": open_csv, "jsonl": open_json, "json": open_json, "libsvm": open_libsvm}


def parts_of(source: Any) -> Sequence[Any]:
    """What to pass to `open_table` in turn, to read all of a source."""
    if is_path(source):
        return list_files(source)
    return [source]


@contextmanager
def open_table(
    source: Any,
    options: ReadOptions,
    expected: Schema | Sequence[str] = (),
    labels: Any = None,
    *,
    kept: Sequence[str] = (),
) -> Iterator[Table]:
    """Open one file, the first of a folder, or data in memory with its `labels`.

    `expected` is the schema of the model that will read it, or else some names of its columns.
    """
    if isinstance(expected, Schema):
        hints = Hints(options=options, names=expected.names, schema=expected, kept=kept)
    else:
        hints = Hints(options=options, names=expected)
    if is_path(source):
        source = list_files(source)[0]
    if not isinstance(source, InputFile):
        yield open_memory(source, hints, labels)
        return

    with ExitStack() as stack:
        with naming(source.name):
            table = _open_format(open_file(source, stack), hints)
        table = _with_partitions(table, source.partitions, hints)

        def pieces(positions: Sequence[int]) -> Iterator[Piece]:
            with naming(source.name):
                yield from table.pieces(positions)

        yield replace(table, pieces=pieces)


def _open_format(file: OpenFile, hints: Hints) -> Table:
    """The libraries for binary formats are imported late, since they would slow every command."""
    format_name = hints.options.format or format_of_file(file)
    if format_name == "npy":
        return open_npy(file, hints)
    if format_name == "excel":
        from .formats.excel import open_excel

        return open_excel(replace(file, stream=seekable(file.stream)), hints)
    if format_name in ("parquet", "feather"):
        from .formats.columnar import open_feather, open_parquet

        open_columnar = open_parquet if format_name == "parquet" else open_feather
        return open_columnar(replace(file, stream=seekable(file.stream)), hints)

    text = Text(file, hints.options.encoding)
    if text.ended and not text.head.strip():
        raise InputError("it is empty.")
    return _TEXT_FORMATS[format_name or format_of_text(text.head)](text, hints)


def _with_partitions(table: Table, partitions: dict[str, str | None], hints: Hints) -> Table:
    """With the columns that the file's path gives. They go first, as a target may go last."""
    names = [name for name in partitions if name not in table.names]
    if hints.schema and not table.has_header:  # a column that training lacked would shift the rest
        names = [name for name in names if name in hints.schema.layout]
    if not names or table.sparse:
        return table
    values = [_partition_value(partitions[name]) for name in names]

    def pieces(positions: Sequence[int]) -> Iterator[Piece]:
        own = [position - len(values) for position in positions if position >= len(values)]
        for piece in table.pieces(own):
            yield replace(piece, parse=partial(_parse_partition, piece.parse, values))

    return replace(table, names=names + table.names, pieces=pieces)


def _partition_value(text: str | None) -> str | int | None:
    """A whole number as the integer that it was, unless it has leading zeros."""
    if text is not None and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text):
        return int(text)
    return text


def _parse_partition(
    parse: Callable[[Wanted], Chunk], values: list[str | int | None], wanted: Wanted
) -> Chunk:
    added = len(values)
    chunk = parse({at - added: is_number for at, is_number in wanted.items() if at >= added})
    chunk.columns = {at + added: column for at, column in chunk.columns.items()}
    chunk.values = {at + added: cells for at, cells in chunk.values.items()}
    for position, value in enumerate(values):
        chunk.columns[position] = pa.repeat(value, len(chunk.lines))
    return chunk
