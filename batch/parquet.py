"""Parts joined into one Parquet file, which cannot be written end to end as text can."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

import pyarrow as pa

from ..errors import InputError

_ROW_GROUP_BYTES = 1 << 24


@contextmanager
def parquet_writer(file: IO[bytes]) -> Iterator[Callable[[bytes], object]]:
    """Takes Arrow streams, and writes them as row groups of a good size."""
    import pyarrow.parquet

    waiting: list[pa.Table] = []
    writer = None

    def flush() -> None:
        if writer and waiting:
            writer.write_table(pa.concat_tables(waiting))
            waiting.clear()

    def write(content: bytes) -> None:
        nonlocal writer
        if not content:
            return
        table = pa.ipc.open_stream(content).read_all()
        if writer is None:
            fields = [
                (f.name, f.type.value_type if pa.types.is_dictionary(f.type) else f.type)
                for f in table.schema
            ]
            writer = stack.enter_context(pyarrow.parquet.ParquetWriter(file, pa.schema(fields)))
        try:
            waiting.append(table.cast(writer.schema))
        except pa.ArrowException as error:
            raise InputError(f"A kept column changes its type between files: {error}.") from None
        if sum(table.nbytes for table in waiting) > _ROW_GROUP_BYTES:
            flush()

    with ExitStack() as stack:
        yield write
        flush()
