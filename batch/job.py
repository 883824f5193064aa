"""A batch job: read, score and write at once, one output row for each input row, in order.

A job publishes the output of one unchanged input, or nothing.
"""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from .. import __version__
from ..errors import InputError
from ..models.columns.spelling import normal_spelling
from ..models.model import Model
from ..models.store.registry import Registry
from ..tables.inputs import STANDARD_STREAM
from ..tables.table import ReadOptions, Table
from .encoders import Encoder, OutputFormat
from .inputs import Inputs, Task
from .outputs import find_output
from .parquet import parquet_writer
from .parts import Part, SavedParts
from .runners import Runner, open_runner
from .scoring import Scoring
from .tally import Tally

if TYPE_CHECKING:
    from .log_files import JobLog

_logger = logging.getLogger(__name__)

# A wide output takes more memory for each byte of input, so its pieces are smaller: by one more
# divisor for each so many columns, up to a limit.
_COLUMNS_PER_DIVISOR = 10
_MAX_DIVISOR = 64


@dataclass(frozen=True, kw_only=True)
class Job:
    """All the options that decide what the output holds."""

    model: str
    source: str
    output: str = STANDARD_STREAM
    keep: Sequence[str] = ()
    scores: bool = False
    probabilities: bool = False
    explain: bool = False
    top_k: int = 0
    raw: bool = False
    output_format: OutputFormat | None = None
    log_to: str | None = None
    id_column: str | None = None  # for the log
    reading: ReadOptions = field(default_factory=ReadOptions)

    def columns_to_pass_on(self, table: Table) -> list[str]:
        """The kept columns, and then the log's ids if there are any."""
        if self.id_column is not None:
            return [*self.keep, self.id_column]
        if self.log_to is not None and "id" in map(normal_spelling, table.names):
            return [*self.keep, "id"]
        return list(self.keep)


class _Finished(NamedTuple):
    number: int
    task: Task
    part: Part
    is_resumed: bool


def run_job(
    job: Job,
    registry: Registry,
    *,
    max_errors: int = 1000,
    scheduler: str | None = None,
    progress: Callable[[str, float], None] = lambda stage, done: None,
) -> dict[str, Any]:
    """Score the files, and return a summary."""
    stamp = registry.stamp(job.model)
    model = registry.load_stamped(stamp)
    inputs = Inputs(job.source)
    inputs.check_apart_from(job.output)
    scoring = _scoring(job, model, inputs)
    reading = _reading(job, scoring)
    output = find_output(job.output)

    identity = None
    if all(inputs.identities):
        identity = repr((__version__, job, stamp, inputs.identities))
    saved = SavedParts(output, identity)
    tally = Tally()
    resumed_rows = 0

    with (
        _log(job, model, identity) as log,
        open_runner(scoring, scheduler) as runner,
        output.open() as file,
        _writer(file, scoring.encoder) as write,
    ):
        tasks = inputs.tasks(
            model.schema, reading, keep=job.keep, to_pass_on=job.columns_to_pass_on
        )
        for number, task, part, is_resumed in _finish_in_order(tasks, runner, saved):
            inputs.check_unchanged(task.file_index)
            if is_resumed:
                resumed_rows += part.tally.rows
            else:
                saved.save(number, part)
            tally.add(part.tally)
            _check_errors(tally, max_errors)
            if number == 0:
                write(scoring.encoder.header(scoring.names))
                _tell_if_ids_are_made_up(job, task)
            write(part.content)
            if log is not None and part.log_file is not None:
                log.add(number, part.log_file)
            progress("Scoring", task.piece.done)
        inputs.check_all_unchanged()
        if log is not None:
            log.publish()
    return tally.summary(model, resumed_rows)


def _tell_if_ids_are_made_up(job: Job, task: Task) -> None:
    """Otherwise that would show only weeks later, when no label finds its row."""
    has_ids = len(task.reader.kept) > len(job.keep)
    if job.log_to is not None and not has_ids:
        _logger.warning(
            "The input has no column 'id', so the log gets made-up ids, which no label can match. "
            "Name the column of ids with --id."
        )


def _scoring(job: Job, model: Model, inputs: Inputs) -> Scoring:
    if job.probabilities:
        model.check_has_probabilities()
    if job.explain:
        model.check_has_density()
    return Scoring(
        model=model,
        encoder=Encoder.for_path(job.output, job.output_format, raw=job.raw),
        keep=tuple(job.keep),
        scores=job.scores,
        probabilities=job.probabilities,
        explain=job.explain,
        top_k=min(job.top_k, len(model.classes)),
        logs=job.log_to is not None,
        errors_name_files=len(inputs.files) > 1,
    )


def _log(job: Job, model: Model, identity: str | None) -> AbstractContextManager["JobLog | None"]:
    if job.log_to is None:
        return nullcontext()
    from .log_files import open_job_log  # Parquet would slow a job that writes text

    return open_job_log(job.log_to, model.name, identity)


def _reading(job: Job, scoring: Scoring) -> ReadOptions:
    divisor = min(1 + len(scoring.names) // _COLUMNS_PER_DIVISOR, _MAX_DIVISOR)
    return replace(job.reading, piece_bytes=job.reading.piece_bytes // divisor + 1)


def _writer(file: IO[bytes], encoder: Encoder) -> AbstractContextManager[Callable[[bytes], object]]:
    if encoder.format == "parquet":
        return parquet_writer(file)
    return nullcontext(file.write)


def _finish_in_order(
    tasks: Iterable[Task], runner: Runner, saved: SavedParts
) -> Iterator[_Finished]:
    """Each task's part, from an earlier run or from the runner, which works a few tasks ahead."""
    in_flight: deque[tuple[int, Task, Part | Callable[[], Part]]] = deque()

    def finish_oldest() -> _Finished:
        number, task, result = in_flight.popleft()
        if isinstance(result, Part):
            return _Finished(number, task, result, is_resumed=True)
        return _Finished(number, task, result(), is_resumed=False)

    for number, task in enumerate(_marking_an_only_piece(tasks)):
        result = saved.load(number) or runner.start(task.reader, task.piece)
        in_flight.append((number, task, result))
        if len(in_flight) >= runner.depth:
            yield finish_oldest()
    while in_flight:
        yield finish_oldest()


def _marking_an_only_piece(tasks: Iterable[Task]) -> Iterable[Task]:
    later = iter(tasks)
    first = list(islice(later, 2))
    if len(first) > 1:
        return chain(first, later)
    return [task._replace(piece=replace(task.piece, is_only=True)) for task in first]


def _check_errors(tally: Tally, max_errors: int) -> None:
    if tally.errors > max_errors:
        raise InputError(
            f"More than {max_errors:,} rows are bad, the limit of --max-errors. "
            f"The first is at {tally.first_error}."
        )
