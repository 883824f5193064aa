"""Standard output, a pipe or a device. What was written cannot be taken back or resumed."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ...errors import InputError
from ...tables.inputs import STANDARD_STREAM


class Stream:
    def __init__(self, path: str) -> None:
        self._path = path

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if self._path not in (STANDARD_STREAM, "/dev/stdout"):
            with Path(self._path).open("ab") as file:
                yield file
            return
        if sys.__stdout__ is None:
            raise InputError("Standard output is closed: name a file with -o.")
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()

    def read_part(self, index: int) -> bytes | None:
        return None

    def write_part(self, index: int, content: bytes) -> None:
        pass
