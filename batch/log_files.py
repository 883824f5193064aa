"""A job's rows in the prediction log.

They enter it only once every row is scored, so a job that fails logs nothing. Each piece's file is
named after the job, so one that is stopped while it logs, and then run again, doubles no row.
"""

import hashlib
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..compute.arrays import Floats, Ints
from ..models.columns.rows import Rows
from ..models.columns.schema import Originals
from ..models.model import Model
from ..monitoring.log.location import LogLocation, file_path
from ..monitoring.log.records import IdMaker, prediction_table, to_parquet
from ..tables.cells.conversion import as_text
from .parts import LogFile


def log_file(
    model: Model,
    rows: Rows,
    *,
    ids: pa.Array | None,
    labels: Ints,
    probabilities: Floats | None,
    originals: Originals,
) -> LogFile:
    """Rows that have no id get one that nothing else has."""
    now = time.time()
    texts = pa.nulls(len(rows), pa.string()) if ids is None else as_text(ids)
    if texts.null_count:
        made = pa.array(IdMaker().make(len(rows)))
        texts = pc.coalesce(texts, made)
    table = prediction_table(
        model,
        rows,
        times=np.full(len(rows), now),
        ids=texts,
        roles=pa.repeat("batch", len(rows)),
        labels=labels,
        probabilities=probabilities,
        originals=originals,
    )
    return LogFile(day=datetime.fromtimestamp(now, UTC).date(), content=to_parquet(table))


class JobLog:
    """Holds a job's files in a temporary file, until `publish`."""

    def __init__(self, location: LogLocation, name: str, job_name: str, held: IO[bytes]) -> None:
        self._location = location
        self._name = name
        self._job_name = job_name
        self._held = held
        self._sizes: dict[str, int] = {}

    def add(self, number: int, file: LogFile) -> None:
        path = file_path("predictions", self._name, file.day, f"{self._job_name}-{number:06}")
        self._sizes[path] = self._held.write(file.content)

    def publish(self) -> None:
        self._held.seek(0)
        for path, size in self._sizes.items():
            self._location.write(path, self._held.read(size))


@contextmanager
def open_job_log(log: str, name: str, job_identity: str | None) -> Iterator[JobLog]:
    location = LogLocation(log)
    location.check_writable()
    identity = job_identity or uuid.uuid4().hex
    digest = hashlib.sha256(identity.encode(errors="backslashreplace")).hexdigest()
    with tempfile.TemporaryFile() as held:
        yield JobLog(location, name, f"batch-{digest[:32]}", held)
