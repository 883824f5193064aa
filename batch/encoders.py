"""Columns of results as bytes that can be joined end to end into one output."""

import bz2
import gzip
import lzma
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import Any, Literal, Self, TypeAlias

import msgspec
import pyarrow as pa

from ..errors import InputError
from ..tables.cells.conversion import text_of_values
from ..tables.inputs import COMPRESSIONS, plain_name
from .csv_text import csv_lines

OutputFormat: TypeAlias = Literal["csv", "tsv", "jsonl", "parquet"]

# A list holds the values of a column that came from JSON, whose types may mix.
Column: TypeAlias = pa.Array | list[Any]

_SEPARATORS = {"csv": ",", "tsv": "\t"}
_SUFFIXES: dict[str, OutputFormat] = {
    "": "csv",
    ".csv": "csv",
    ".txt": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}
_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": partial(gzip.compress, compresslevel=6, mtime=0),
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
}
_NANOSECONDS_PER_MICROSECOND = 1000


@dataclass(frozen=True, kw_only=True)
class Encoder:
    format: OutputFormat
    compression: str | None  # its suffix
    raw: bool  # whether to leave cells that a spreadsheet would run as formulas

    @classmethod
    def for_path(cls, path: str, format: OutputFormat | None, *, raw: bool) -> Self:
        format = format or _SUFFIXES.get(plain_name(path).suffix)
        suffix = PurePath(path).suffix.lower()
        if format is not None and suffix not in COMPRESSIONS:
            return cls(format=format, compression=None, raw=raw)
        if format is not None and format != "parquet" and suffix in _COMPRESSORS:
            return cls(format=format, compression=suffix, raw=raw)
        raise InputError(
            f"{path} must end in .csv, .tsv, .jsonl (plus .gz, .bz2 or .xz) or .parquet."
        )

    def header(self, names: list[str]) -> bytes:
        if self.format in _SEPARATORS:
            return self.encode({name: [name] for name in names})
        return self._compress(b"")

    def encode(self, columns: dict[str, Column]) -> bytes:
        """For Parquet this is Arrow's stream format, which parquet.py turns into row groups."""
        if self.format == "parquet":
            return _arrow_stream(columns)
        if self.format == "jsonl":
            return self._compress(_json_lines(columns))
        arrays = []
        for column in columns.values():
            if isinstance(column, list) or _counts_nanoseconds(column):
                arrays.append(text_of_values(_values(column)))
            else:
                arrays.append(column)
        return self._compress(csv_lines(arrays, separator=_SEPARATORS[self.format], raw=self.raw))

    def _compress(self, content: bytes) -> bytes:
        if self.compression is None:
            return content
        return _COMPRESSORS[self.compression](content)


def _arrow_stream(columns: dict[str, Column]) -> bytes:
    arrays = dict(columns)
    for name, column in columns.items():
        if isinstance(column, list):
            arrays[name] = text_of_values(column)
    batch = pa.record_batch(arrays)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write(batch)
    return bytes(sink.getvalue())


def _json_lines(columns: dict[str, Column]) -> bytes:
    rows = zip(*map(_values, columns.values()), strict=True)
    encoder = msgspec.json.Encoder(enc_hook=str)
    return encoder.encode_lines([dict(zip(columns, row, strict=True)) for row in rows])


def _values(column: Column) -> list[Any]:
    if isinstance(column, list):
        return column
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if _counts_nanoseconds(column):
        return _nanosecond_values(column)
    return list(column.to_pylist())


def _counts_nanoseconds(column: pa.Array) -> bool:
    return getattr(column.type, "unit", None) == "ns"


def _nanosecond_values(column: pa.Array) -> list[Any]:
    """Python's times end at microseconds, so a value with more digits is given as text."""
    texts = column.cast(pa.string()).to_pylist()
    if pa.types.is_timestamp(column.type):
        coarser = pa.timestamp("us", column.type.tz)
    elif pa.types.is_time(column.type):
        coarser = pa.time64("us")
    else:
        coarser = pa.duration("us")
        texts = [f"{count} ns" for count in texts]
    values: list[Any] = column.cast(coarser, safe=False).to_pylist()
    for row, count in enumerate(column.cast(pa.int64()).to_pylist()):
        if count is not None and count % _NANOSECONDS_PER_MICROSECOND:
            values[row] = texts[row]
    return values
