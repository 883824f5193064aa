"""Finished parts of an output, kept so that a job which is run again need not score them twice."""

import hashlib
from datetime import date

import msgspec

from .outputs.base import Output
from .tally import Tally

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class LogFile(msgspec.Struct, kw_only=True):
    day: date
    content: bytes


class Part(msgspec.Struct, kw_only=True):
    """The results of one piece of the input."""

    tally: Tally
    content: bytes
    log_file: LogFile | None = None


class SavedParts:
    def __init__(self, output: Output, job_identity: str | None) -> None:
        """`job_identity` names all that decides the output. With None, nothing is saved."""
        self._output = output
        self._job_identity = job_identity

    def load(self, index: int) -> Part | None:
        if self._job_identity is None:
            return None
        stored = self._output.read_part(index)
        if stored is None:
            return None
        packed = stored[_CHECKSUM_BYTES:]
        if stored[:_CHECKSUM_BYTES] != self._checksum(index, packed):
            return None
        return msgspec.msgpack.decode(packed, type=Part)

    def save(self, index: int, part: Part) -> None:
        if self._job_identity is not None:
            packed = msgspec.msgpack.encode(part)
            self._output.write_part(index, self._checksum(index, packed) + packed)

    def _checksum(self, index: int, packed: bytes) -> bytes:
        """Tells a whole part of this very job from one that was cut short or is another job's."""
        digest = hashlib.sha256(f"{self._job_identity} {index} ".encode(errors="backslashreplace"))
        digest.update(packed)
        return digest.digest()
