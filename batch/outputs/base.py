"""What a job needs from the place that it writes to."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path, PurePath
from typing import IO, Protocol, TypeVar

from filelock import FileLock, Timeout

from ...errors import InputError

AnyPath = TypeVar("AnyPath", bound=PurePath)

OWNER_ONLY = 0o600


class Output(Protocol):
    """An output, and a place beside it for finished parts, which a later run can take over."""

    def open(self) -> AbstractContextManager[IO[bytes]]:
        """Claim the output, and publish what was written if the block ends without an error.

        After an InputError the parts are removed too, since the same command would fail again.
        """

    def read_part(self, index: int) -> bytes | None: ...

    def write_part(self, index: int, content: bytes) -> None: ...


def parts_folder(output: AnyPath) -> AnyPath:
    return output.with_name(f".{output.name}.parts")


def busy_error(output: str) -> InputError:
    return InputError(f"Another job is writing {output}: wait for it, or choose another output.")


@contextmanager
def claim(lock_file: Path, output: str) -> Iterator[None]:
    """Be this machine's only writer of `output`. The lock cannot outlive its process."""
    try:
        held = FileLock(lock_file, mode=OWNER_ONLY).acquire(blocking=False)
    except Timeout:
        raise busy_error(output) from None
    with held:
        yield
