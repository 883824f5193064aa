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
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from ..tables.cells.conversion import as_text, is_numeric, text_of_values
from ..tables.cells.notation import PLAIN
from ..tables.sources import plain_name

OutputFormat: TypeAlias = Literal["csv", "tsv", "jsonl", "parquet"]

Columns: TypeAlias = dict[str, pa.Array | list[Any]]

_FORMULA = r"^(\s*[=+@-]|[\t\r])"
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


@dataclass(frozen=True)
class Encoder:
    format: OutputFormat
    compression: str | None
    raw: bool  # whether to leave cells that a spreadsheet would run as formulas

    @classmethod
    def for_path(cls, path: str, format: OutputFormat | None, raw: bool) -> Self:
        last = PurePath(path).suffix.lower()
        format = format or _SUFFIXES.get(plain_name(path).suffix)
        if format is None or last == ".zip" or (format == "parquet" and last in _COMPRESSORS):
            raise InputError(
                f"{path} must end in .csv, .tsv, .jsonl (plus .gz, .bz2 or .xz) or .parquet."
            )
        return cls(format, last if last in _COMPRESSORS else None, raw)

    def header(self, names: list[str]) -> bytes:
        if self.format in ("csv", "tsv"):
            return self.encode({name: [name] for name in names})
        return self._compress(b"")

    def encode(self, columns: Columns) -> bytes:
        """For Parquet, Arrow's own stream format, which `destination` turns into row groups."""
        if self.format == "jsonl":
            return self._compress(_json_lines(columns))
        arrays = {
            name: text_of_values(column) if isinstance(column, list) else column
            for name, column in columns.items()
        }
        if self.format == "parquet":
            sink, batch = pa.BufferOutputStream(), pa.record_batch(arrays)
            with pa.ipc.new_stream(sink, batch.schema) as writer:
                writer.write(batch)
            return bytes(sink.getvalue())
        separator = "\t" if self.format == "tsv" else ","
        first, *rest = arrays.values()
        cells = [self._cells(first, separator).fill_null("")]
        for array in rest:
            is_constant = _is_constant(array)  # as the model and the error mostly are
            found = self._cells(array[:1] if is_constant else array, separator).fill_null("")
            cells.append(found[0] if is_constant else found)
        cells[-1] = pc.binary_join_element_wise(cells[-1], "\n", "")
        lines = pc.binary_join_element_wise(*cells, separator)
        end = np.frombuffer(lines.buffers()[1], np.int32)[len(lines)]
        return self._compress(bytes(lines.buffers()[2][:end]))

    def _cells(self, array: pa.Array, separator: str) -> pa.Array:
        """CSV cells, quoted only where they must be, which Arrow's own writer cannot do."""
        if pa.types.is_dictionary(array.type):
            return self._cells(array.dictionary, separator).take(array.indices)
        if is_numeric(array):
            return array.cast(pa.string())
        text = as_text(array)
        if not self.raw and pc.any(risky := pc.match_substring_regex(text, _FORMULA)).as_py():
            is_formula = pc.and_not(risky, pc.match_substring_regex(text, f"^ *{PLAIN} *$"))
            text = pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)
        # A spreadsheet may split on a semicolon or a tab too, and find a formula after it.
        if pc.any(needs_quotes := pc.match_substring_regex(text, f'["\r\n\t;{separator}]')).as_py():
            doubled = pc.replace_substring(text, '"', '""')
            quoted = pc.binary_join_element_wise('"', doubled, '"', "")
            text = pc.if_else(needs_quotes, quoted, text)
        return text

    def _compress(self, content: bytes) -> bytes:
        return _COMPRESSORS[self.compression](content) if self.compression else content


def _is_constant(array: pa.Array) -> bool:
    if not (pa.types.is_dictionary(array.type) and len(array)):
        return False
    return bool(len(array.dictionary) + bool(array.null_count) == 1)


def _json_lines(columns: Columns) -> bytes:
    def values(column: pa.Array | list[Any]) -> list[Any]:
        if isinstance(column, list):
            return column
        plain = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
        return list(plain.to_pylist())

    rows = zip(*map(values, columns.values()), strict=True)
    encoder = msgspec.json.Encoder(enc_hook=str)
    return encoder.encode_lines([dict(zip(columns, row, strict=True)) for row in rows])
