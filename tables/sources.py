"""The one way in: a path, URL, standard input or data in memory, opened as a table."""

import io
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

import fsspec
import pyarrow as pa
from fsspec.compression import compr

from ..errors import InputError
from .formats.delimited import open_csv
from .formats.json_lines import open_json_lines
from .formats.libsvm import looks_like_libsvm, open_libsvm
from .formats.memory import open_memory
from .formats.text import Text
from .inputs import InputFile
from .table import Format, Piece, ReadOptions, Table

STANDARD_STREAM = "-"
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip"}

_SUFFIXES: dict[str, Format] = {
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
    **dict.fromkeys((".libsvm", ".svmlight"), "libsvm"),
}
_SIGNATURES: dict[bytes, Format] = {b"PAR1": "parquet", b"PK\x03\x04": "excel"}
_UNREADABLE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def locate_path(path: str) -> tuple[Any, str]:
    """The fsspec file system of a path or URL, and the path within it."""
    try:
        system, inner = fsspec.url_to_fs(path)
    except (ImportError, ValueError) as error:
        raise InputError(f"{path} cannot be reached: {error}.") from None
    return system, inner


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
    source: Any, options: ReadOptions, expected: Any = (), labels: Any = None
) -> Iterator[Table]:
    """`expected` are column names that help to find the header."""
    expected = getattr(expected, "names", expected)
    if isinstance(source, InputFile):
        source = source.path
    if not is_path(source):
        yield open_memory(source, labels)
        return
    path = os.fspath(source)
    name = "standard input" if path == STANDARD_STREAM else path
    with ExitStack() as stack:
        with naming(name):
            stream, done = _open_bytes(path, stack)
            table = _open_format(name, stream, done, options, expected)

        def pieces(positions: Sequence[int]) -> Iterator[Piece]:
            with naming(name):
                yield from table.pieces(positions)

        yield replace(table, pieces=pieces)


def _open_format(
    name: str,
    stream: IO[bytes],
    done: Callable[[], float],
    options: ReadOptions,
    expected: Sequence[str],
) -> Table:
    """By the format that is given, or else that the name shows, or else the first bytes."""
    start = stream.peek(4)[:4] if hasattr(stream, "peek") else b""
    kind = options.format or _SUFFIXES.get(plain_name(name).suffix) or _SIGNATURES.get(start)
    if kind in ("parquet", "excel"):
        stream = stream if stream.seekable() else io.BytesIO(stream.read())
        if kind == "parquet":
            from .formats.parquet import open_parquet

            return open_parquet(name, stream, options)
        from .formats.excel import open_excel

        return open_excel(name, stream, options, expected)
    text = Text(stream, options.encoding)
    if text.ended and not text.head.strip():
        raise InputError("it is empty.")
    if kind == "jsonl" or (not kind and text.head.lstrip().startswith(b"{")):
        return open_json_lines(name, text, options, done)
    if kind == "libsvm" or (not kind and looks_like_libsvm(text.head)):
        return open_libsvm(name, text, options, done)
    return open_csv(name, text, options, expected, done)


@contextmanager
def rereadable(source: Any) -> Iterator[Any]:
    """`source`, or a copy of it if it is a pipe, which can be read only once."""
    if not (is_path(source) and (source == STANDARD_STREAM or _is_pipe(source))):
        yield source
        return
    with TemporaryDirectory() as folder, ExitStack() as stack:
        with (copy := Path(folder, "input")).open("wb") as file:
            shutil.copyfileobj(_open_bytes(os.fspath(source), stack)[0], file)
        yield copy


def _is_pipe(path: str) -> bool:
    return Path(path).is_fifo() or Path(path).is_char_device()


def _open_bytes(path: str, stack: ExitStack) -> tuple[IO[bytes], Callable[[], float]]:
    """The decompressed stream, and a function that tells what share of it has been read."""
    if path == STANDARD_STREAM:
        return sys.stdin.buffer, lambda: 0.0
    if _is_pipe(path):
        return stack.enter_context(Path(path).open("rb")), lambda: 0.0
    system, inner = locate_path(path)
    raw, size = stack.enter_context(system.open(inner, "rb")), system.size(inner)
    stream = raw
    compression = COMPRESSIONS.get(PurePath(path).suffix.lower())
    if compression == "zip":
        stream = stack.enter_context(_only_member(zipfile.ZipFile(raw)))
    elif compression:
        stream = stack.enter_context(compr[compression](raw, mode="rb"))
    return stream, lambda: raw.tell() / size if size else 0.0


def _only_member(archive: zipfile.ZipFile) -> IO[bytes]:
    """Folders, and the files that macOS adds, do not count."""
    names = (name for name in archive.namelist() if not name.startswith("__MACOSX/"))
    files = [name for name in names if not name.endswith(("/", ".DS_Store"))]
    if len(files) != 1:
        raise InputError(f"a zip archive must hold exactly one file, and this has {len(files)}.")
    return archive.open(files[0])
