"""Standard output for a server: a reader who falls behind loses lines, and stalls no request."""

import os
import threading
from collections import deque

from .faults import repeat_in_background, report_fault
from .metrics import DROPPED_LOG_LINES

_MAX_WAITING_LINES = 20_000  # a few megabytes, and about a second of the busiest access log
_ATOMIC_BYTES = 4096  # a pipe does not mix writes up to this size with those of other workers


class LogStream:
    """Takes whole lines from any thread, and writes them on a thread of its own."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._lines: deque[bytes] = deque()
        self._has_lines = threading.Event()
        self._writing = threading.Lock()
        repeat_in_background("log", self._write_waiting_lines, pause=0)

    def write(self, line: str) -> None:
        if len(self._lines) >= _MAX_WAITING_LINES:
            DROPPED_LOG_LINES.inc()
            return
        self._lines.append(line.encode(errors="backslashreplace"))
        if not self._has_lines.is_set():
            self._has_lines.set()

    def drain(self, seconds: float) -> None:
        """Wait for the lines to be written, but no longer than this."""
        writer = threading.Thread(target=self._write_all, daemon=True)
        writer.start()
        writer.join(seconds)

    def _write_waiting_lines(self) -> None:
        self._has_lines.wait()
        self._has_lines.clear()
        self._write_all()

    def _write_all(self) -> None:
        with self._writing:
            while self._lines:
                block = self._lines.popleft()
                while self._lines and len(block) + len(self._lines[0]) <= _ATOMIC_BYTES:
                    block += self._lines.popleft()
                self._write_block(block)

    def _write_block(self, block: bytes) -> None:
        try:
            while block:
                written = os.write(self._descriptor, block)
                block = block[written:]
        except OSError as error:
            DROPPED_LOG_LINES.inc(block.count(b"\n"))
            report_fault("log", error)
