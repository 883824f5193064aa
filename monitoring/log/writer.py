"""A server's way into the log. A request only appends to a list, and a thread does the rest.

Rows pass through three stages: entries, tables, and files that wait to be written. All three count
against one limit on memory. While the log cannot be written its files wait, and once they reach
the limit new rows are dropped and counted.
"""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import pyarrow as pa

from ...compute.threads import one_core
from .entries import Predicted, table_of
from .location import Kind, LogLocation, split_into_files
from .records import IdMaker, feedback_table, to_parquet

FLUSH_SECONDS = 5.0
MAX_BYTES = 128 << 20
# Entries become tables this often, in steps too short for a request to notice.
_STEP_SECONDS = 0.1
_FLUSH_SHARE = 0.25  # of the limit; tables that take this much are written before their time
_ENTRY_BYTES = 1000  # the Python objects of an entry, besides their content
_ROW_BYTES = 100  # the time, id, version, role and prediction of a row in a table
_NUMBER_BYTES = 8


class _Group(NamedTuple):
    """Rows that can share a file."""

    kind: Kind
    name: str
    columns: pa.Schema


class _File(NamedTuple):
    path: str
    content: bytes
    rows: int


class LogWriter:
    """Call `start`, then `add` and `add_feedback` from any thread, then `close`."""

    def __init__(
        self,
        location: LogLocation,
        *,
        on_written: Callable[[int], object],
        on_dropped: Callable[[int], object],
        on_error: Callable[[Exception], object],
        max_bytes: int = MAX_BYTES,
        flush_seconds: float = FLUSH_SECONDS,
    ) -> None:
        """`on_written` and `on_dropped` hear of numbers of rows."""
        self.id_maker = IdMaker()
        self._location = location
        self._on_written = on_written
        self._on_dropped = on_dropped
        self._on_error = on_error
        self._max_bytes = max_bytes
        self._flush_seconds = flush_seconds
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="svmserve-log", daemon=True)

        self._lock = threading.Lock()  # guards these four
        self._entries: list[Predicted] = []
        self._feedback: list[tuple[str, pa.Table]] = []
        self._new_bytes = 0  # of those two lists
        self._unwritten_rows = 0

        # Only the thread changes these.
        self._tables: dict[_Group, list[pa.Table]] = defaultdict(list)
        self._files: deque[_File] = deque()
        self._table_bytes = 0
        self._file_bytes = 0

    def start(self) -> None:
        self._thread.start()

    def add(self, entry: Predicted) -> None:
        """Never waits for the log, and drops the entry if there is no room."""
        count = len(entry.labels)
        size = _ENTRY_BYTES + entry.held_bytes + entry.rows.nbytes
        size += count * (_ROW_BYTES + _NUMBER_BYTES * len(entry.model.classes))
        with self._lock:
            if self._admit(count, size):
                self._entries.append(entry)
                return
        self._on_dropped(count)

    def add_feedback(self, name: str, *, ids: Sequence[object], labels: Sequence[object]) -> bool:
        """Say whether there was room. If not, the caller should be told to send it again."""
        table = feedback_table(time=time.time(), ids=ids, labels=labels)
        with self._lock:
            has_room = self._admit(len(ids), _ENTRY_BYTES + table.nbytes)
            if has_room:
                self._feedback.append((name, table))
        return has_room

    def close(self, timeout: float) -> int:
        """Write what is held, for at most `timeout` seconds. Return the rows that are left."""
        with self._lock:
            self._closing.set()
        self._thread.join(timeout)
        return self._unwritten_rows

    def _admit(self, count: int, size: int) -> bool:
        held = self._new_bytes + self._table_bytes + self._file_bytes
        # An empty log takes any one request, which the server's own limits have bounded.
        if (held and held + size > self._max_bytes) or self._closing.is_set():
            return False
        self._new_bytes += size
        self._unwritten_rows += count
        return True

    def _run(self) -> None:
        next_flush = time.monotonic() + self._flush_seconds
        with one_core():
            while not self._closing.wait(_STEP_SECONDS):
                self._make_tables()
                is_full = self._table_bytes > _FLUSH_SHARE * self._max_bytes
                if is_full or time.monotonic() >= next_flush:
                    next_flush = time.monotonic() + self._flush_seconds
                    self._make_files()
                    self._write_files()
            self._make_tables()
            self._make_files()
            self._write_files()

    def _make_tables(self) -> None:
        with self._lock:
            entries = self._entries
            feedback = self._feedback
            taken_bytes = self._new_bytes
            self._entries = []
            self._feedback = []

        by_model = defaultdict(list)
        for entry in entries:
            by_model[entry.model].append(entry)
        for model, own_entries in by_model.items():
            try:
                self._keep("predictions", model.name, table_of(own_entries, self.id_maker))
            except Exception as error:
                self._give_up(sum(len(entry.labels) for entry in own_entries), error)
        for name, table in feedback:
            self._keep("feedback", name, table)

        with self._lock:
            self._new_bytes -= taken_bytes

    def _keep(self, kind: Kind, name: str, table: pa.Table) -> None:
        self._tables[_Group(kind, name, table.schema)].append(table)
        self._table_bytes += _ENTRY_BYTES + table.nbytes

    def _make_files(self) -> None:
        for group, tables in self._tables.items():
            for path, table in split_into_files(group.kind, group.name, pa.concat_tables(tables)):
                try:
                    content = to_parquet(table)
                except Exception as error:
                    self._give_up(table.num_rows, error)
                else:
                    self._files.append(_File(path, content, table.num_rows))
                    self._file_bytes += len(content)
        self._tables.clear()
        self._table_bytes = 0

    def _write_files(self) -> None:
        """A file keeps its path, so a write that is tried again cannot double its rows."""
        while self._files:
            file = self._files[0]
            try:
                self._location.write(file.path, file.content)
            except Exception as error:
                self._on_error(error)
                return
            self._files.popleft()
            self._file_bytes -= len(file.content)
            with self._lock:
                self._unwritten_rows -= file.rows
            self._on_written(file.rows)

    def _give_up(self, rows: int, error: Exception) -> None:
        with self._lock:
            self._unwritten_rows -= rows
        self._on_dropped(rows)
        self._on_error(error)
