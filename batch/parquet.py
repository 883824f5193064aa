"""Parts joined into one Parquet file, which cannot be written end to end as text can."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa

from ..errors import InputError

_ROW_GROUP_BYTES = 1 << 24  # smaller row groups compress and scan badly


@contextmanager
def parquet_writer(file: IO[bytes]) -> Iterator[Callable[[bytes], object]]:
    """A function that takes Arrow streams, and writes them as row groups of a good size."""
    groups = _RowGroups(file)
    try:
        yield groups.add
        groups.flush()
    finally:
        groups.close()


class _RowGroups:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._writer: Any = None  # made when the first part shows the schema
        self._waiting: list[pa.Table] = []

    def add(self, stream: bytes) -> None:
        from pyarrow.parquet import ParquetWriter  # it would slow a job that writes text

        if not stream:
            return
        table = pa.ipc.open_stream(stream).read_all()
        if self._writer is None:
            self._writer = ParquetWriter(self._file, _without_dictionaries(table.schema))
        try:
            self._waiting.append(table.cast(self._writer.schema))
        except pa.ArrowException as error:
            raise InputError(f"A kept column changes its type between files: {error}.") from None
        if sum(waiting.nbytes for waiting in self._waiting) > _ROW_GROUP_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            self._writer.write_table(pa.concat_tables(self._waiting))
            self._waiting.clear()

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()


def _without_dictionaries(schema: pa.Schema) -> pa.Schema:
    fields = []
    for field in schema:
        plain_type = field.type
        if pa.types.is_dictionary(field.type):
            plain_type = field.type.value_type
        fields.append((field.name, plain_type))
    return pa.schema(fields)
