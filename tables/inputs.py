"""Which files a source names: one file, a folder, a glob, a partitioned data set or a URL."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePath, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

import fsspec

from ..errors import InputError, SvmserveError

STANDARD_STREAM = "-"
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd", ".zip": "zip"}

# Such a folder keeps superseded files beside current ones, and only its log knows which is which.
_TRANSACTION_LOGS = {
    "_delta_log/*": "a Delta Lake table",
    "metadata/*.metadata.json": "an Iceberg table",
    ".hoodie/*": "a Hudi table",
}
# Hidden files, Spark's markers such as _SUCCESS, Excel's lock files, and a data set's papers.
_NOT_DATA_PREFIXES = (".", "_", "~$", "README", "LICENSE")
_BLANK_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_STORAGE_LIBRARIES = ("botocore", "aiobotocore", "aiohttp", "fsspec")


@dataclass(frozen=True)
class InputFile:
    """One file of a source. `partitions` are the columns that its path gives, as in region=EU/."""

    path: str
    partitions: dict[str, str | None] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """What messages call the file."""
        if self.path == STANDARD_STREAM:
            return "standard input"
        return without_query(self.path)

    @property
    def is_stream(self) -> bool:
        """Whether the file is a pipe, which can be read only once."""
        if self.path == STANDARD_STREAM:
            return True
        return Path(self.path).is_fifo() or Path(self.path).is_char_device()

    @property
    def is_download(self) -> bool:
        return _is_http(self.path)

    def identity(self) -> str | None:
        """A text that changes when the file does, or None if nothing would show a change."""
        if self.is_stream:
            return None
        system, path = locate_path(self.path)
        with storage_errors(self.name):
            if "file" in system.protocol:
                status = Path(path).stat()
                times = f"{status.st_mtime_ns} {status.st_ctime_ns}"  # a copy may keep the first
                return f"{path} {status.st_ino} {status.st_size} {times}"
            system.invalidate_cache(path)
            details = system.info(path)
            if details.get("ETag"):
                return f"{self.name} {details['ETag']}"
            if self.is_download:
                return None
            return f"{self.name} {system.ukey(path)}"


def list_files(source: str | os.PathLike[str]) -> list[InputFile]:
    """The files that hold the source's rows, in order of name."""
    file = InputFile(os.fspath(source))
    if file.is_download or file.is_stream:
        return [file]
    system, path = locate_path(file.path)
    with storage_errors(file.name):
        if system.isdir(path):
            root = path
            found = system.find(path)
        elif _has_wildcard(path) and not system.exists(path):
            root = _folder_above_wildcards(path)
            found = system.glob(path)
        else:
            return [file]
        _refuse_transaction_log(system, root, file.name)
        paths = [each for each in sorted(found) if _holds_data(system, each, root)]
    if not paths:
        raise InputError(f"There are no files with data in {file.name}.")
    if "://" in file.path:
        return [InputFile(system.unstrip_protocol(each), _partitions(each)) for each in paths]
    return [InputFile(each, _partitions(each)) for each in paths]


def _has_wildcard(path: str) -> bool:
    return any(mark in path for mark in "*?[")


def _folder_above_wildcards(pattern: str) -> str:
    return next(str(up) for up in PurePosixPath(pattern).parents if not _has_wildcard(str(up)))


def _refuse_transaction_log(system: Any, root: str, name: str) -> None:
    for pattern, kind in _TRANSACTION_LOGS.items():
        if system.glob(f"{root}/{pattern}"):
            raise InputError(
                f"{name} is {kind}, which also keeps rows that were replaced or deleted: "
                "export its current rows as Parquet."
            )


def _holds_data(system: Any, path: str, root: str) -> bool:
    parts = PurePosixPath(path).relative_to(root).parts
    if any(part.startswith(_NOT_DATA_PREFIXES) and "=" not in part for part in parts):
        return False
    # Empty files are parts that got no rows, or an object store's stand-ins for folders.
    details = system.info(path)
    return bool(details["type"] == "file" and details["size"] != 0)


def _partitions(path: str) -> dict[str, str | None]:
    """The NAME=VALUE folders that directly enclose a file, as Hive and Spark write them."""
    partitions: dict[str, str | None] = {}
    for folder in PurePosixPath(path).parent.parts:
        name, equals, value = folder.partition("=")
        if not equals:
            partitions.clear()
        elif value == _BLANK_PARTITION:
            partitions[unquote(name)] = None
        else:
            partitions[unquote(name)] = unquote(value)
    return partitions


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_http(path: str) -> bool:
    return path.startswith(("http://", "https://"))


def without_query(path: str) -> str:
    """A web address without its password and query, which may be secret and hide the suffix."""
    if not _is_http(path):
        return path
    address = urlsplit(path)
    host = address.netloc.rpartition("@")[2]
    return f"{address.scheme}://{host}{address.path}"


def plain_name(path: str) -> PurePath:
    """The file's name in lower case, without a compression suffix."""
    name = PurePath(PurePath(without_query(path)).name.lower())
    if name.suffix in COMPRESSIONS:
        return name.with_suffix("")
    return name


def locate_path(path: str) -> tuple[Any, str]:
    """The fsspec file system of a path or URL, and the path within it."""
    try:
        system, inner = fsspec.url_to_fs(path)
    except (ImportError, ValueError) as error:
        raise InputError(f"{without_query(path)} cannot be reached: {error}.") from None
    return system, inner


@contextmanager
def storage_errors(name: str) -> Iterator[None]:
    with storage_failures_as(InputError, f"{name} cannot be read"):
        try:
            yield
        except FileNotFoundError:
            raise InputError(f"{name} cannot be read: No such file or directory.") from None


@contextmanager
def storage_failures_as(kind: type[SvmserveError], opening: str) -> Iterator[None]:
    """Turn the failure of a disk, a web server or an object store into one sentence."""
    try:
        yield
    except Exception as error:
        # The clients of object stores are optional, so their errors are known by package.
        package = type(error).__module__.partition(".")[0]
        if not isinstance(error, OSError) and package not in _STORAGE_LIBRARIES:
            raise
        cause = getattr(error, "strerror", None) or getattr(error, "message", None) or error
        one_line = " ".join(str(cause).split()).rstrip(".")
        raise kind(f"{opening}: {one_line}.") from None
