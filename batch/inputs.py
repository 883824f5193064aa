"""Which files a job reads."""

from pathlib import PurePosixPath

from ..errors import InputError
from ..tables.sources import STANDARD_STREAM, locate_path


def list_inputs(source: str) -> list[str]:
    """A file, or the files in a folder or matching a glob, in order of name."""
    if source == STANDARD_STREAM:
        return [source]
    system, path = locate_path(source)
    if system.isdir(path):
        # Hidden files, and markers such as Spark's _SUCCESS, are not data.
        found = [
            file
            for file in system.find(path)
            if not any(part[0] in "._" for part in PurePosixPath(file).relative_to(path).parts)
        ]
    elif system.exists(path) or not any(mark in path for mark in "*?["):
        return [source]
    else:
        found = [file for file in system.glob(path) if system.isfile(file)]
    if not found:
        raise InputError(f"There are no files in {source}.")
    return [system.unstrip_protocol(file) if "://" in source else file for file in sorted(found)]


def identify(source: str) -> str | None:
    """A text that changes when the file does, or None for a stream, which cannot be read again."""
    if source == STANDARD_STREAM:
        return None
    system, path = locate_path(source)
    return f"{path} {system.ukey(path)}" if system.isfile(path) else None
