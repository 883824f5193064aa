"""A store under a prefix of an S3 bucket, with the layout that it has in a folder.

S3 has neither locks nor renames, so writers rely on conditional writes. A version's checksum file
is written last and removed first, and the version exists only while that file does. After each
change a writer rewrites one small object, which is all that an idle server asks for.
"""

import time
import uuid
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from ....errors import StoreUnavailableError
from .. import layout, manifest

_REVISION_FILE = "svmserve.revision"
# A change by hand, or by a writer that was killed, leaves the revision file as it was.
_RELIST_SECONDS = 30
_CLIENT_CONFIG = Config(
    connect_timeout=3,
    read_timeout=10,
    retries={"mode": "standard", "total_max_attempts": 3},
)
# How S3 says that another writer changed or removed the object first.
_CONFLICTS = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")


class _Object(NamedTuple):
    content: bytes
    etag: str


class _Listing(NamedTuple):
    revision: bytes | None
    expires: float
    tokens: dict[str, Hashable]


class S3Backend:
    def __init__(self, *, bucket: str, prefix: str) -> None:
        """The endpoint, region and credentials come from AWS's usual variables and files."""
        self._bucket = bucket
        self._prefix = "".join(f"{part}/" for part in prefix.split("/") if part)
        self.location = f"s3://{bucket}/{self._prefix}".removesuffix("/")
        self._listing = _Listing(revision=None, expires=0, tokens={})
        with self._reporting("reached"):
            self._client = botocore.session.get_session().create_client("s3", config=_CLIENT_CONFIG)

    def names(self) -> list[str]:
        folders = self._list("", "CommonPrefixes", Delimiter="/")
        names = [folder["Prefix"].split("/")[-2] for folder in folders]
        return [name for name in names if layout.is_name(name)]

    def versions(self, name: str) -> list[int]:
        versions = []
        for path in self._objects(f"{name}/"):
            folder, _, file = path.partition("/")
            if layout.is_version(folder) and file == manifest.CHECKSUMS:
                versions.append(int(folder))
        return versions

    def size(self, name: str, version: int) -> int | None:
        objects = self._objects(f"{name}/{version}/")
        if manifest.CHECKSUMS not in objects:
            return None
        return sum(objects[file]["Size"] for file in manifest.FILES if file in objects)

    def read(self, path: str) -> bytes | None:
        stored = self._get(path)
        if stored is None:
            return None
        return stored.content

    def publish(self, name: str, version: int, files: Mapping[str, bytes]) -> bool:
        order = [file for file in files if file != manifest.CHECKSUMS]
        order.append(manifest.CHECKSUMS)
        for file in order:
            if not self._put(f"{name}/{version}/{file}", files[file], IfNoneMatch="*"):
                return False
        self._announce_change()
        return True

    def swap(self, path: str, *, old: bytes | None, new: bytes | None) -> bool:
        stored = self._get(path)
        if stored is None:
            if old is not None:
                return False
            is_swapped = new is None or self._put(path, new, IfNoneMatch="*")
        elif stored.content != old:
            return False
        elif new is None:
            is_swapped = self._change("delete_object", path, IfMatch=stored.etag)
        else:
            is_swapped = self._put(path, new, IfMatch=stored.etag)
        if is_swapped:
            self._announce_change()
        return is_swapped

    def remove(self, name: str, version: int) -> None:
        folder = f"{name}/{version}/"
        self._change("delete_object", folder + manifest.CHECKSUMS)
        self._announce_change()
        for file in self._objects(folder):
            self._change("delete_object", folder + file)

    def check_writable(self, name: str) -> None:
        """Also refuse a server that ignores conditions, on which writers would undo each other."""
        self._announce_change()
        for condition in ({"IfNoneMatch": "*"}, {"IfMatch": '"0"'}):
            if self._put(_REVISION_FILE, uuid.uuid4().hex.encode(), **condition):
                raise StoreUnavailableError(
                    f"The store {self.location} cannot be written safely: "
                    "its server ignores conditional writes."
                )

    def revisions(self, watched: Iterable[tuple[str, int]]) -> dict[str, Hashable]:
        revision = self.read(_REVISION_FILE)
        if revision != self._listing.revision or time.monotonic() > self._listing.expires:
            etags = defaultdict(list)
            for path, details in self._objects("").items():
                name, _, file = path.partition("/")
                if layout.is_name(name):
                    etags[name].append((file, details["ETag"]))
            self._listing = _Listing(
                revision=revision,
                expires=time.monotonic() + _RELIST_SECONDS,
                tokens={name: tuple(files) for name, files in etags.items()},
            )
        return dict(self._listing.tokens)

    def _announce_change(self) -> None:
        self._put(_REVISION_FILE, uuid.uuid4().hex.encode())

    def _objects(self, folder: str) -> dict[str, Any]:
        """S3's details of each object below a folder, by its path from there."""
        start = self._prefix + folder
        return {item["Key"].removeprefix(start): item for item in self._list(folder, "Contents")}

    def _list(self, folder: str, field: str, **options: str) -> list[Any]:
        paginator = self._client.get_paginator("list_objects_v2")
        with self._reporting("read"):
            pages = paginator.paginate(Bucket=self._bucket, Prefix=self._prefix + folder, **options)
            return [item for page in pages for item in page.get(field, [])]

    def _get(self, path: str) -> _Object | None:
        with self._reporting("read"):
            try:
                reply = self._client.get_object(Bucket=self._bucket, Key=self._prefix + path)
            except self._client.exceptions.NoSuchKey:
                return None
            return _Object(content=reply["Body"].read(), etag=reply["ETag"])

    def _put(self, path: str, content: bytes, **condition: str) -> bool:
        return self._change("put_object", path, Body=content, **condition)

    def _change(self, operation: str, path: str, **arguments: str | bytes) -> bool:
        """Write or delete an object. Return False if a condition among the arguments fails."""
        send = getattr(self._client, operation)
        with self._reporting("written"):
            try:
                send(Bucket=self._bucket, Key=self._prefix + path, **arguments)
            except ClientError as error:
                if error.response["Error"]["Code"] not in _CONFLICTS:
                    raise
                # If the reply to a first attempt was lost, that attempt may be what the second
                # one met. Calling it a conflict would make a rollback step back twice.
                if error.response["ResponseMetadata"].get("RetryAttempts"):
                    return self.read(path) == arguments.get("Body")
                return False
        return True

    @contextmanager
    def _reporting(self, action: str) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError, ValueError) as error:
            cause = str(error)
            if isinstance(error, ClientError):
                cause = error.response["Error"].get("Message") or cause
            cause = " ".join(cause.split()).rstrip(".")
            raise StoreUnavailableError(
                f"The store {self.location} cannot be {action}: {cause}."
            ) from None
