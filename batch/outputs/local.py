"""A file on this machine. It is written in the folder of parts, and renamed when it is whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from ...errors import InputError
from ...models.store.files import rename_synced
from .base import OWNER_ONLY, claim, parts_folder

_PRIVATE_FOLDER = 0o700


class LocalFile:
    def __init__(self, *, name: str, path: Path) -> None:
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"{name} is a folder, or is in a folder that does not exist.")
        self._name = name
        self._path = path
        self._folder = parts_folder(path)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        self._folder.mkdir(mode=_PRIVATE_FOLDER, exist_ok=True)
        draft = self._folder / "draft"
        with claim(self._folder / "lock", self._name):
            try:
                with draft.open("wb") as file:
                    self._copy_permissions(draft)
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                self._copy_permissions(draft)  # they may have been narrowed meanwhile
                rename_synced(draft, self._path)
            except InputError:
                shutil.rmtree(self._folder, ignore_errors=True)
                raise
            except BaseException:
                with suppress(OSError):
                    draft.unlink()
                raise
            shutil.rmtree(self._folder, ignore_errors=True)

    def read_part(self, index: int) -> bytes | None:
        try:
            return (self._folder / str(index)).read_bytes()
        except FileNotFoundError:
            return None

    def write_part(self, index: int, content: bytes) -> None:
        # Made in one step: ext4 flushes a file that was truncated, which makes it slow to remove.
        privately = partial(os.open, mode=OWNER_ONLY)
        with open(self._folder / str(index), "wb", opener=privately) as part:
            part.write(content)

    def _copy_permissions(self, draft: Path) -> None:
        with suppress(FileNotFoundError):
            shutil.copymode(self._path, draft)
