"""Writing so that a crash leaves the old file or the new one, never part of either."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from ...errors import InputError


def write_synced(path: Path, content: bytes, *, permissions_of: Path | None = None) -> None:
    with path.open("wb") as file:
        if permissions_of is not None and permissions_of.exists():
            shutil.copymode(permissions_of, path)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def rename_synced(source: Path, target: Path) -> None:
    source.replace(target)
    if os.name == "posix":
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def check_replaceable(path: Path, *suffixes: str) -> None:
    """A slip in naming an output must not cost the user a file of another kind."""
    if not path.parent.is_dir():
        raise InputError(f"{path} cannot be written: {path.parent} is no folder on this machine.")
    if path.exists() and path.suffix.lower() not in suffixes:
        raise InputError(f"{path} exists, and is not replaced unless it ends in {suffixes[0]}.")


def replace_file(path: Path, content: bytes) -> None:
    """Write a file whole. One that was private stays private."""
    draft = path.parent / f".{path.name}.{os.getpid()}.part"
    try:
        write_synced(draft, content, permissions_of=path)
        rename_synced(draft, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()
