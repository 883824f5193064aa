"""The one way in: a path, URL, standard input or data in memory, opened as a table."""

import lzma
import os
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import IO, Any

import pyarrow as pa

from ..models.errors import InputError
from .delimited import open_csv
from .memory import open_memory
from .table import Piece, ReadOptions, Table
from .text import Text

STANDARD_STREAM = "-"
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip"}

_UNREADABLE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def plain_name(path: str) -> PurePath:
    """The file's name in lower case, without a compression suffix."""
    name = PurePath(PurePath(path).name.lower())
    return name.with_suffix("") if name.suffix in COMPRESSIONS else name


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Say which file an error is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except UnicodeError as error:
        raise InputError(f"{source}: {error}; name its encoding with --encoding.") from None
    except _UNREADABLE as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{source} cannot be read: {cause}.") from None


@contextmanager
def open_table(
    source: Any, options: ReadOptions, expected: Sequence[str] = (), labels: Any = None
) -> Iterator[Table]:
    """`expected` are column names that help to find the header."""
    if not is_path(source):
        yield open_memory(source, labels)
        return
    path = os.fspath(source)
    name = "standard input" if path == STANDARD_STREAM else path
    with ExitStack() as stack:
        with naming(name):
            stream, done = _open_bytes(path, stack)
            table = open_csv(name, Text(stream, options.encoding), options, expected, done)
        yield replace(table, pieces=_named(name, table.pieces))


@contextmanager
def rereadable(source: Any) -> Iterator[Any]:
    """`source`, or a copy of it if it is a pipe, which can be read only once."""
    is_stdin = is_path(source) and source == STANDARD_STREAM
    if not (is_stdin or (is_path(source) and Path(source).is_fifo())):
        yield source
        return
    with TemporaryDirectory() as folder, ExitStack() as stack:
        with (copy := Path(folder, "input")).open("wb") as file:
            shutil.copyfileobj(_open_bytes(os.fspath(source), stack)[0], file)
        yield copy


def _named(source: str, pieces: Iterator[Piece]) -> Iterator[Piece]:
    with naming(source):
        yield from pieces


def _open_bytes(path: str, stack: ExitStack) -> tuple[IO[bytes], Callable[[], float]]:
    """The decompressed stream, and a function that tells what share of it has been read."""
    if path == STANDARD_STREAM:
        return sys.stdin.buffer, lambda: 0.0
    import fsspec

    system, inner = fsspec.url_to_fs(path)
    raw, size = stack.enter_context(system.open(inner, "rb")), system.size(inner)
    stream = raw
    if compression := COMPRESSIONS.get(PurePath(path).suffix.lower()):
        if compression == "zip" and len(zipfile.ZipFile(raw).namelist()) != 1:
            raise InputError("a zip archive must hold exactly one file.")
        stream = stack.enter_context(fsspec.compression.compr[compression](raw, mode="rb"))
    return stream, lambda: raw.tell() / size if size else 0.0
