"""A file behind a URL. An object store has no rename, but it copies a draft into place whole.

It has no locks either, so a job keeps a lease among its parts and renews it while it runs.
"""

import getpass
import hashlib
import socket
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO, Any

import msgspec

from ...errors import InputError, SvmserveError
from ...tables.inputs import storage_failures_as
from .base import busy_error, claim, parts_folder

# These have no folders, and asking for one would create a mistyped bucket.
_OBJECT_STORES = {"s3", "s3a", "gcs", "gs", "abfs", "abfss", "az"}
_RENEWAL_SECONDS = 10
_LEASE_SECONDS = 60  # outlasts a few failed renewals, and clocks that differ a little


class _Lease(msgspec.Struct):
    holder: str
    expires: float


class RemoteFile:
    def __init__(self, *, url: str, system: Any, path: str) -> None:
        """`system` is an fsspec file system, and `path` the output's path in it."""
        if url.endswith("/") or "/" not in path:
            raise InputError(f"{url} is a folder: name a file in it.")
        self._url = url
        self._system = system
        self._path = path
        self._folder = str(parts_folder(PurePosixPath(path)))
        self._has_folders = url.partition("://")[0] not in _OBJECT_STORES

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        draft = f"{self._folder}/draft-{uuid.uuid4().hex}"
        with storage_failures_as(SvmserveError, f"{self._url} cannot be written"):
            if self._has_folders:
                self._system.makedirs(self._folder, exist_ok=True)
            with self._leased():
                self._remove("draft-")
                try:
                    with self._system.open(draft, "wb") as file:
                        yield file
                    self._system.cp_file(draft, self._path)
                except InputError:
                    self._remove("")
                    raise
                except BaseException:
                    self._remove("draft-")
                    raise
                self._remove("")

    def read_part(self, index: int) -> bytes | None:
        return self._read(f"{self._folder}/{index}")

    def write_part(self, index: int, content: bytes) -> None:
        self._system.pipe_file(f"{self._folder}/{index}", content)

    @contextmanager
    def _leased(self) -> Iterator[None]:
        """Be the only writer. A lock on this machine lets it resume at once after a crash."""
        digest = hashlib.sha256(f"{getpass.getuser()} {self._url}".encode()).hexdigest()
        lock_file = Path(tempfile.gettempdir(), f"svmserve-{digest[:32]}.lock")
        holder = f"{socket.gethostname()} {lock_file}"
        lease_file = f"{self._folder}/lease"
        ended = threading.Event()

        def renew(mode: str = "overwrite") -> None:
            lease = _Lease(holder=holder, expires=time.time() + _LEASE_SECONDS)
            self._system.pipe_file(lease_file, msgspec.json.encode(lease), mode=mode)

        def keep_renewing() -> None:
            while not ended.wait(_RENEWAL_SECONDS):
                with suppress(Exception):  # if the failure lasts, the job's own writes report it
                    renew()

        with claim(lock_file, self._url):
            stored = self._read(lease_file)
            if stored is not None and _is_held_by_another(stored, holder):
                raise busy_error(self._url)
            try:
                renew("create" if stored is None else "overwrite")
            except FileExistsError:
                raise busy_error(self._url) from None
            renewer = threading.Thread(target=keep_renewing, name="svmserve-lease", daemon=True)
            renewer.start()
            try:
                yield
            finally:
                ended.set()
                renewer.join()
                with suppress(Exception):  # a lease that stays behind expires
                    self._system.rm_file(lease_file)
                    if self._has_folders:
                        self._system.rmdir(self._folder)

    def _read(self, path: str) -> bytes | None:
        try:
            return bytes(self._system.cat_file(path))
        except FileNotFoundError:
            return None

    def _remove(self, prefix: str) -> None:
        """Tidy the folder of parts. A failure to do so must not hide the job's own result."""
        with suppress(Exception):
            self._system.invalidate_cache(self._folder)
            for file in self._system.ls(self._folder, detail=False):
                name = PurePosixPath(file).name
                if name.startswith(prefix) and name != "lease":
                    self._system.rm_file(file)


def _is_held_by_another(stored: bytes, holder: str) -> bool:
    try:
        lease = msgspec.json.decode(stored, type=_Lease)
    except msgspec.DecodeError:  # its writer died while writing it
        return False
    return lease.holder != holder and lease.expires > time.time()
