"""A batch job: read, score and write at once, one output row for each input row, in order."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any

from .. import __version__
from ..errors import InputError
from ..models.model import Model
from ..models.store.registry import Registry
from ..tables.reader import Reader
from ..tables.sources import STANDARD_STREAM, locate_path, open_table
from ..tables.table import Piece, ReadOptions
from .destination import destination
from .encoders import Encoder, OutputFormat
from .inputs import identify, list_inputs
from .parquet import parquet_writer
from .pieces import Part, Scoring
from .runners import on_cluster, on_threads
from .tally import Tally

_COLUMNS_PER_PIECE = 10  # each time the output has this many more, the pieces shrink


@dataclass(frozen=True)
class Job:
    model: str
    source: str
    output: str = STANDARD_STREAM
    keep: Sequence[str] = ()
    scores: bool = False
    probabilities: bool = False
    explain: bool = False
    raw: bool = False
    output_format: OutputFormat | None = None
    reading: ReadOptions = ReadOptions()  # noqa: RUF009


def run_job(
    job: Job,
    registry: Registry,
    max_errors: int = 1000,
    scheduler: str | None = None,
    progress: Callable[[str, float], None] = lambda *_: None,
) -> dict[str, Any]:
    """Score the files, and return a summary."""
    model, files = registry.load(job.model), list_inputs(job.source)
    if job.probabilities:
        model.check_has_probabilities()
    if job.explain:
        model.check_has_density()
    _check_apart(files, job.output)
    encoder = Encoder.for_path(job.output, job.output_format, job.raw)
    scoring = Scoring(
        model, encoder, tuple(job.keep), job.scores, job.probabilities, job.explain, len(files) > 1
    )
    shrink = min(1 + len(scoring.names) // _COLUMNS_PER_PIECE, 64)
    piece_bytes = job.reading.piece_bytes // shrink + 1
    job = replace(job, reading=replace(job.reading, piece_bytes=piece_bytes))
    output = destination(job.output, _identity(job, registry, model, files))
    tally, resumed = Tally(), 0

    with (
        on_cluster(scoring, scheduler) if scheduler else on_threads(scoring) as runner,
        output.open() as file,
        parquet_writer(file) if encoder.format == "parquet" else nullcontext(file.write) as write,
    ):
        in_flight: deque[tuple[int, float, Part | Callable[[], Part]]] = deque()

        def finish_one() -> None:
            nonlocal resumed
            index, done, part = in_flight.popleft()
            if isinstance(part, Part):
                resumed += part.tally.rows
            else:
                part = part()
                output.save(index, part)
            tally.add(part.tally)
            if tally.errors > max_errors:
                raise InputError(
                    f"More than {max_errors:,} rows are bad, the limit of --max-errors. "
                    f"The first is at {tally.first_error}."
                )
            write((b"" if index else encoder.header(scoring.names)) + part.content)
            progress("Scoring", done)

        for index, (reader, piece) in enumerate(_pieces(files, model, job)):
            in_flight.append((index, piece.done, output.load(index) or runner.start(reader, piece)))
            if len(in_flight) >= runner.depth:
                finish_one()
        while in_flight:
            finish_one()
    return tally.summary(model, resumed)


def _pieces(files: list[str], model: Model, job: Job) -> Iterator[tuple[Reader, Piece]]:
    """At least one piece, since even an output with no rows has its columns."""
    is_empty = True
    for number, file in enumerate(files):
        with open_table(file, job.reading, model.schema.names) as table:
            reader = Reader.match(model.schema, table, job.keep)
            for piece in table.pieces([*reader.positions, *reader.kept]):
                is_empty = False
                yield reader, replace(piece, done=(number + piece.done) / len(files))
    if is_empty:
        yield reader, Piece.empty(table.sparse)


def _check_apart(files: list[str], output: str) -> None:
    if output == STANDARD_STREAM:
        return
    for file in files:
        is_same = file != STANDARD_STREAM and locate_path(file) == locate_path(output)
        with suppress(OSError):  # links, and a file given as standard input
            source = os.stat(0 if file == STANDARD_STREAM else locate_path(file)[1])  # noqa: PTH116
            is_same |= os.path.samestat(source, os.stat(locate_path(output)[1]))  # noqa: PTH116
        if is_same:
            raise InputError(f"The output {output} is also an input: choose another path.")


def _identity(job: Job, registry: Registry, model: Model, files: list[str]) -> str | None:
    """All that decides the output, or None if an input cannot be read twice."""
    inputs = list(map(identify, files))
    return repr((__version__, job, registry.stamp(model.tag), inputs)) if all(inputs) else None
