"""Where a log's files lie: LOG/KIND/model=NAME/day=YYYY-MM-DD/FILE.parquet.

A file appears whole, under a name that no other writer takes, and never changes. So any number of
processes can share a log without a lock, and a reader never meets half a file.
"""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Literal, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc
from fsspec.implementations.local import LocalFileSystem

from ...errors import InputError, SvmserveError
from ...models.store.files import replace_file
from ...tables.inputs import locate_path

Kind: TypeAlias = Literal["predictions", "feedback"]

_SUFFIX = ".parquet"
_STORAGE_LIBRARIES = ("botocore", "aiobotocore", "aiohttp", "fsspec")


class LogUnavailableError(SvmserveError):
    """The log's folder or bucket cannot be reached, read or written."""


class LogLocation:
    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.name = os.fspath(location)
        if not self.name:
            raise InputError("A log is a folder or a URL, and this one is empty.")
        self._system, root = locate_path(self.name)
        self._root = root.rstrip("/")
        self._is_local = isinstance(self._system, LocalFileSystem)

    def check_writable(self) -> None:
        """Raise now what writing would raise later. This creates a folder, but never a bucket."""
        self.write("_svmserve_log", b"")

    def write(self, path: str, content: bytes) -> None:
        with self._reporting("written"):
            if self._is_local:
                file = Path(self._root, path)
                file.parent.mkdir(parents=True, exist_ok=True)
                replace_file(file, content)
            else:
                self._system.pipe_file(f"{self._root}/{path}", content)

    def read(self, path: str) -> bytes:
        with self._reporting("read"):
            return bytes(self._system.cat_file(f"{self._root}/{path}"))

    def files(self, kind: Kind, name: str, *, first_day: date = date.min) -> list[str]:
        """The paths of a model's files, oldest first."""
        folder = _model_folder(kind, name)
        with self._reporting("read"):
            self._system.invalidate_cache()
            if not self._system.exists(self._root):
                raise InputError(f"There is no log at {self.name}.")
            found = self._system.find(f"{self._root}/{folder}")
        paths = [file.removeprefix(f"{self._root}/") for file in found if file.endswith(_SUFFIX)]
        return sorted(path for path in paths if path >= f"{folder}/day={first_day}")

    @contextmanager
    def _reporting(self, action: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # The clients of object stores are optional, so their errors are known by package.
            package = type(error).__module__.partition(".")[0]
            if not isinstance(error, OSError) and package not in _STORAGE_LIBRARIES:
                raise
            cause = " ".join(str(getattr(error, "strerror", None) or error).split()).rstrip(".")
            raise LogUnavailableError(f"The log {self.name} cannot be {action}: {cause}.") from None


def split_into_files(kind: Kind, name: str, table: pa.Table) -> Iterator[tuple[str, pa.Table]]:
    """The rows of each day in UTC, with a new path for them."""
    days = table["time"].cast(pa.timestamp("us")).cast(pa.date32())
    distinct_days = pc.unique(days)
    for day in distinct_days:
        file = f"{datetime.now(UTC):%Y%m%dT%H%M%S}-{uuid.uuid4().hex}{_SUFFIX}"
        path = f"{_model_folder(kind, name)}/day={day.as_py()}/{file}"
        if len(distinct_days) == 1:
            yield path, table
        else:
            yield path, table.filter(pc.equal(days, day))


def _model_folder(kind: Kind, name: str) -> str:
    return f"{kind}/model={name}"
