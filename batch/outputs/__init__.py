"""Where results go: a stream, a file on this machine, or a file behind a URL."""

from pathlib import Path

from fsspec.implementations.local import LocalFileSystem

from ...tables.inputs import STANDARD_STREAM, locate_path
from .base import Output
from .local import LocalFile
from .remote import RemoteFile
from .stream import Stream


def find_output(target: str) -> Output:
    if target == STANDARD_STREAM or target.startswith("/dev/std") or _is_pipe_or_device(target):
        return Stream(target)
    system, path = locate_path(target)
    if isinstance(system, LocalFileSystem):
        return LocalFile(name=target, path=Path(path).resolve())
    return RemoteFile(url=target, system=system, path=path)


def _is_pipe_or_device(target: str) -> bool:
    path = Path(target)
    return path.exists() and not path.is_file() and not path.is_dir()
