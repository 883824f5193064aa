"""A file's bytes, wherever it lies and however it is compressed."""

import io
import lzma
import os
import shutil
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any

import pyarrow as pa
from fsspec.compression import compr

from ..errors import InputError
from .inputs import COMPRESSIONS, STANDARD_STREAM, InputFile, is_path, locate_path, storage_errors
from .table import OpenFile

_DAMAGED = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Say which file an error is about."""
    with storage_errors(source):
        try:
            yield
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
        except UnicodeEncodeError as error:
            half = error.object[error.start : error.end]
            raise InputError(f"{source} has a text with half of a character, {half!a}.") from None
        except UnicodeError as error:
            raise InputError(f"{source}: {error}; name its encoding with --encoding.") from None
        except _DAMAGED as error:
            raise InputError(f"{source} cannot be read: {error}.") from None


def open_file(file: InputFile, stack: ExitStack) -> OpenFile:
    """The file stays open as long as `stack` does."""
    if file.path == STANDARD_STREAM:
        return OpenFile(name=file.name, stream=sys.stdin.buffer, share_read=lambda: 0.0)
    if file.is_stream:
        pipe = stack.enter_context(Path(file.path).open("rb"))  # noqa: SIM115
        return OpenFile(name=file.name, stream=pipe, share_read=lambda: 0.0)

    system, path = locate_path(file.path)
    # Not every web server can send part of a file, so a download is first copied whole.
    how = {"block_size": 0} if file.is_download else {}
    raw = stack.enter_context(system.open(path, "rb", **how))
    size = system.size(path)
    if file.is_download:
        raw = _on_disk(raw, stack)

    def share_read() -> float:
        return raw.tell() / size if size else 0.0

    compression = COMPRESSIONS.get(PurePath(file.name).suffix.lower())
    stream = stack.enter_context(_decompressed(raw, compression))
    return OpenFile(name=file.name, stream=stream, share_read=share_read)


def _on_disk(stream: IO[bytes], stack: ExitStack) -> IO[bytes]:
    copy = stack.enter_context(TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def _decompressed(raw: IO[bytes], compression: str | None) -> IO[bytes]:
    if compression is None:
        return raw
    if compression == "zip":
        return _only_member(zipfile.ZipFile(raw))
    if compression == "zstd":  # which Python's own library lacks
        return io.BufferedReader(pa.CompressedInputStream(raw, "zstd"))
    stream: IO[bytes] = compr[compression](raw, mode="rb")
    return stream


def _only_member(archive: zipfile.ZipFile) -> IO[bytes]:
    """Folders, and the files that macOS adds, do not count."""
    names = (name for name in archive.namelist() if not name.startswith("__MACOSX/"))
    files = [name for name in names if not name.endswith(("/", ".DS_Store"))]
    if len(files) != 1:
        raise InputError(f"a zip archive must hold exactly one file, and this has {len(files)}.")
    return archive.open(files[0])


def seekable(stream: IO[bytes]) -> IO[bytes]:
    """For the formats that keep their index at the end."""
    if stream.seekable():
        return stream
    return io.BytesIO(stream.read())


@contextmanager
def rereadable(source: Any) -> Iterator[Any]:
    """`source`, or a copy of it if it is a pipe, which can be read only once."""
    if not is_path(source) or not InputFile(os.fspath(source)).is_stream:
        yield source
        return
    with TemporaryDirectory() as folder, ExitStack() as stack:
        pipe = open_file(InputFile(os.fspath(source)), stack)
        copy = Path(folder, "input")
        with copy.open("wb") as file:
            shutil.copyfileobj(pipe.stream, file)
        yield copy
