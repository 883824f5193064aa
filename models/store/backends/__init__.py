"""The places that can hold a store: a folder, or a prefix in an S3 bucket."""

import os
import re
from pathlib import Path

from ....errors import InputError
from .base import Backend
from .folder import FolderBackend

# One slash is enough, since pathlib turns s3://bucket into s3:/bucket. One letter is a drive.
URL_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+):/+")


def open_backend(store: str | Path | None) -> Backend:
    """The backend of a folder or URL. The default is SVMSERVE_STORE, and then BentoML's store."""
    bentoml_home = os.environ.get("BENTOML_HOME") or "~/bentoml"
    location = os.fspath(store or os.environ.get("SVMSERVE_STORE") or f"{bentoml_home}/models")
    url = URL_SCHEME.match(location)
    if url is None:
        # Path.expanduser would fail on an unknown user, whose name a shell leaves as it is.
        return FolderBackend(Path(os.path.expanduser(location)).absolute())  # noqa: PTH111
    scheme = url.group(1).lower()
    if scheme != "s3":
        raise InputError(f"A store is a folder or s3://BUCKET/PREFIX, and not a {scheme}:// URL.")
    try:
        from .s3 import S3Backend  # botocore is optional, and slow to import
    except ImportError:
        raise InputError("A store on S3 needs svmserve's [s3] extra: install it.") from None
    bucket, _, prefix = location[url.end() :].partition("/")
    return S3Backend(bucket=bucket, prefix=prefix)
