"""Where a log's files lie: LOG/KIND/model=NAME/day=YYYY-MM-DD/FILE.parquet.

A file appears whole, under a name that no other writer takes, and never changes. So any number of
processes can share a log without a lock, and a reader never meets half a file.
"""

import os
import re
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

import pyarrow as pa
import pyarrow.compute as pc
from fsspec.implementations.local import LocalFileSystem

from ...errors import InputError, SvmserveError
from ...models.store.backends import URL_SCHEME
from ...models.store.files import replace_file
from ...tables.inputs import is_path, locate_path, storage_failures_as

Kind: TypeAlias = Literal["predictions", "feedback"]

_BUCKET_URL = re.compile("s3://[^/]")
_PRIVATE_FOLDER = 0o700
_SUFFIX = ".parquet"
_MARKER = "_svmserve_log"  # a bucket has no empty folders to show a log without rows


class LogUnavailableError(SvmserveError):
    """The log's folder or bucket cannot be reached, read or written."""


class LogLocation:
    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.name = os.fspath(location)
        if not _is_folder_or_bucket(self.name):
            raise InputError(f"A log is a folder or s3://BUCKET/PREFIX, and not {self.name!r}.")
        self._system, root = locate_path(self.name)
        self._root = root.rstrip("/")
        self._is_local = isinstance(self._system, LocalFileSystem)

    def check_writable(self) -> None:
        """Raise now what writing would raise later. This creates a folder, but never a bucket."""
        if not self._is_local:
            self.write(_MARKER, b"")
            return
        folder = Path(self._root, "predictions")
        with self._reporting("written"):
            self._make_folder(folder)
            tempfile.TemporaryFile(dir=folder).close()

    def holds(self, kind: Kind, name: str) -> bool:
        return self._exists(f"{self._root}/{_model_folder(kind, name)}")

    def write(self, path: str, content: bytes) -> None:
        with self._reporting("written"):
            if self._is_local:
                file = Path(self._root, path)
                self._make_folder(file.parent)
                replace_file(file, content)
            else:
                self._system.pipe_file(f"{self._root}/{path}", content)

    def read(self, paths: Sequence[str]) -> list[bytes]:
        """Several files' contents. A bucket is asked for all of them at once."""
        full_paths = [f"{self._root}/{path}" for path in paths]
        with self._reporting("read"):
            contents = self._system.cat_ranges(full_paths, None, None)
            for content in contents:
                if isinstance(content, Exception):
                    raise content
        return list(contents)

    def files(self, kind: Kind, name: str, *, first_day: date = date.min) -> dict[str, int]:
        """The size of each of a model's files by its path, oldest first."""
        self._system.invalidate_cache()
        if not self.holds(kind, name):
            if any(self._exists(f"{self._root}/{entry}") for entry in (*get_args(Kind), _MARKER)):
                return {}
            raise InputError(f"There is no log at {self.name}: name what --log-to was given.")
        sizes = {}
        with self._reporting("read"):
            # Day by day, so that a look at the last day does not list years of files.
            for day in self._system.ls(f"{self._root}/{_model_folder(kind, name)}", detail=False):
                if day.rstrip("/").rpartition("/")[2] >= f"day={first_day}":
                    for file in self._system.ls(day, detail=True):
                        sizes[file["name"].removeprefix(f"{self._root}/")] = file["size"]
        return {path: sizes[path] for path in sorted(sizes) if path.endswith(_SUFFIX)}

    def _make_folder(self, folder: Path) -> None:
        """A new log is private, as it holds callers' data. One that exists keeps its mode."""
        Path(self._root).mkdir(mode=_PRIVATE_FOLDER, parents=True, exist_ok=True)
        folder.mkdir(parents=True, exist_ok=True)

    def _exists(self, path: str) -> bool:
        """Unlike fsspec's own, this does not take a place that cannot be read for an empty one."""
        with self._reporting("read"):
            try:
                self._system.info(path)
            except (FileNotFoundError, NotADirectoryError):
                return False
        return True

    def _reporting(self, action: str) -> AbstractContextManager[None]:
        return storage_failures_as(LogUnavailableError, f"The log {self.name} cannot be {action}")


def is_log_of(name: str, source: Any) -> bool:
    """Whether what was given as a table is the log of that model."""
    if not (is_path(source) and _is_folder_or_bucket(os.fspath(source))):
        return False
    return LogLocation(source).holds("predictions", name)


def file_path(kind: Kind, name: str, day: date, stem: str) -> str:
    return f"{_model_folder(kind, name)}/day={day}/{stem}{_SUFFIX}"


def split_into_files(kind: Kind, name: str, table: pa.Table) -> Iterator[tuple[str, pa.Table]]:
    """The rows of each day in UTC, with a new path for them."""
    days = table["time"].cast(pa.timestamp("us")).cast(pa.date32())
    distinct_days = pc.unique(days)
    for day in distinct_days:
        stem = f"{datetime.now(UTC):%Y%m%dT%H%M%S}-{uuid.uuid4().hex}"
        path = file_path(kind, name, day.as_py(), stem)
        if len(distinct_days) == 1:
            yield path, table
        else:
            yield path, table.filter(pc.equal(days, day))


def _model_folder(kind: Kind, name: str) -> str:
    return f"{kind}/model={name}"


def _is_folder_or_bucket(location: str) -> bool:
    if URL_SCHEME.match(location):
        return bool(_BUCKET_URL.match(location))
    return bool(location)
