"""One piece of a file, from bytes in to bytes out. This runs alike on a thread and on a cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from ..compute.arrays import Array, Floats, Ints, is_dense
from ..compute.threads import small_job
from ..models.columns.rows import Rows
from ..models.columns.spelling import cell_text
from ..models.inspection.drift import Drift
from ..models.model import Model
from ..models.pickling import PickledAsFields
from ..models.svm.multiclass import best_first
from ..models.svm.scorer import OVERFLOW, OVERFLOW_MESSAGE
from ..tables.reader import ParsedRows, Reader
from ..tables.table import Chunk, Piece, locate
from .encoders import Encoder
from .parts import LogFile, Part
from .tally import Tally

# Drift is measured on every row of a file's first lines, and then on an even sample.
_DRIFT_LINES = 10_000
_DRIFT_STEP = 101  # a prime, so that the sample does not follow a cycle in the file
_NULL = -1  # an index that takes no value


class _Answers(NamedTuple):
    labels: Ints  # (rows,), the index of each row's class, or OVERFLOW
    columns: list[pa.Array]  # each (rows,): what is wanted of `unsure` and the classes' figures
    unsure: int = 0
    probabilities: Floats | None = None


@dataclass(frozen=True, kw_only=True)
class Scoring(PickledAsFields):
    model: Model
    encoder: Encoder
    keep: tuple[str, ...] = ()
    scores: bool = False
    probabilities: bool = False
    explain: bool = False
    top_k: int = 0
    logs: bool = False
    errors_name_files: bool = False

    @cached_property
    def names(self) -> list[str]:
        """The output's columns. A kept one whose name is taken gets the prefix input_."""
        results = self._result_names()
        kept: list[str] = []
        for name in self.keep:
            while name in results or name in kept:
                name = f"input_{name}"
            kept.append(name)
        return kept + results

    def run(self, reader: Reader, piece: Piece) -> Part:
        chunk = reader.parse(piece)
        parsed = reader.convert(chunk)
        count = len(parsed.lines)
        readable = np.delete(np.arange(count), list(parsed.errors))
        rows = parsed.rows
        if parsed.errors:
            rows = rows[readable]
        is_small = piece.is_only and self.model.scorer.is_small_job(len(rows))
        with small_job(is_small):
            answers = self._answer(rows)
        overflows = answers.labels == OVERFLOW
        errors = self._errors(reader, parsed, readable[overflows])

        # Each input row's place among the answers, or null if it has none.
        places = np.full(count, _NULL)
        places[readable] = np.where(overflows, _NULL, np.arange(len(readable)))
        answered = pa.array(places, mask=places == _NULL)
        predictions = pa.array(answers.labels).take(answered)
        columns = [*parsed.kept[: len(self.keep)], self._as_classes(predictions)]
        columns += [column.take(answered) for column in answers.columns]
        if self.explain:
            with small_job(is_small):
                explanations = self._explain(rows, answers.labels)
            columns += [column.take(answered) for column in explanations]
        columns.append(pa.DictionaryArray.from_arrays(np.zeros(count, np.int8), [self.model.tag]))
        columns.append(_error_column(errors, count))

        tally = Tally(
            rows=count,
            errors=len(errors),
            first_error=errors.get(min(errors, default=0)),
            passed_over=parsed.passed_over,
            unsure=answers.unsure,
            classes=dict(enumerate(np.bincount(answers.labels[~overflows]).tolist())),
            unusual_cells=self._unusual_cells(rows, parsed.unseen_features),
            drift=self._drift(rows, _as_array(parsed.lines)[readable], overflows),
        )
        content = self.encoder.encode(dict(zip(self.names, columns, strict=True)))
        part = Part(tally=tally, content=content)
        if self.logs and tally.scored:
            part.log_file = self._log_file(reader, chunk, parsed.rows, readable, answers)
        return part

    @cached_property
    def _classes(self) -> pa.Array:
        return pa.array(self.model.classes)

    def _as_classes(self, labels: pa.Array) -> pa.Array:
        return pa.DictionaryArray.from_arrays(labels, self._classes)

    @property
    def _marks_unsure(self) -> bool:
        return self.model.decision.unsure_below is not None

    def _result_names(self) -> list[str]:
        classes = [cell_text(label) for label in self.model.classes]
        names = ["prediction"]
        if self._marks_unsure:
            names.append("unsure")
        for rank in range(1, self.top_k + 1):
            names.append(f"top_class_{rank}")
            if self.model.calibration is not None:
                names.append(f"top_probability_{rank}")
        if self.scores:
            names += [f"score_{label}" for label in classes]
        if self.probabilities:
            names += [f"probability_{label}" for label in classes]
        if self.explain:
            names += ["rival", "margin", "baseline", "typicality"]
            if self.model.schema.sparse_width:
                names.append("contributions")
            else:
                names += [f"contribution_{name}" for name in self.model.schema.names]
            if self.model.schema.text_slots:
                names.append("words")
        return [*names, "model", "error"]

    def _answer(self, rows: Rows) -> _Answers:
        needs_probabilities = self.probabilities or self.top_k or self.logs
        if not (self.scores or self._marks_unsure or needs_probabilities):
            return _Answers(labels=self.model.scorer.labels(rows), columns=[])
        labels, scores = self.model.scorer.decide(rows)
        probabilities = None
        if needs_probabilities and self.model.calibration is not None:
            probabilities = self.model.probabilities(scores)

        columns = []
        unsure = 0
        if self._marks_unsure:
            is_unsure = self.model.unsure(scores)
            unsure = int(np.count_nonzero(is_unsure[labels != OVERFLOW]))
            columns.append(pa.array(is_unsure))
        if self.top_k:
            for ranked in best_first(scores, self.top_k).T:
                columns.append(self._as_classes(pa.array(ranked)))
                if probabilities is not None:
                    columns.append(pa.array(probabilities[np.arange(len(ranked)), ranked]))
        if self.scores:
            columns += map(pa.array, scores.T)
        if self.probabilities and probabilities is not None:
            columns += map(pa.array, probabilities.T)
        return _Answers(labels=labels, columns=columns, unsure=unsure, probabilities=probabilities)

    def _log_file(
        self, reader: Reader, chunk: Chunk, rows: Rows, readable: Ints, answers: _Answers
    ) -> LogFile:
        """Of the rows that got an answer. `answers` are for the `readable` ones among `rows`."""
        from .log_files import log_file  # Parquet would slow a job that writes text

        is_answered = answers.labels != OVERFLOW
        logged = readable[is_answered]
        ids = None
        if len(reader.kept) > len(self.keep):
            ids = chunk.columns[reader.kept[-1]].take(logged)
        probabilities = answers.probabilities
        if probabilities is not None:
            probabilities = probabilities[is_answered]
        return log_file(
            self.model,
            rows[logged],
            ids=ids,
            labels=answers.labels[is_answered],
            probabilities=probabilities,
            originals=lambda column, own_rows: reader.originals(chunk, column, logged[own_rows]),
        )

    def _errors(self, reader: Reader, parsed: ParsedRows, overflowed: Ints) -> dict[int, str]:
        errors = dict(parsed.errors)
        for row in overflowed.tolist():
            errors[row] = locate(reader.unit, parsed.lines[row], None, OVERFLOW_MESSAGE)
        if self.errors_name_files:
            return {row: f"{reader.source}: {error}" for row, error in errors.items()}
        return errors

    def _explain(self, rows: Rows, labels: Ints) -> list[pa.Array]:
        found = self.model.explainer.explain(rows, labels.clip(min=0))
        columns = [self._classes.take(found.rivals)]
        columns += map(pa.array, (found.margins, found.baselines, found.typicality))
        if is_dense(found.contributions):
            columns += map(pa.array, found.contributions.T)
        else:
            by_name = found.as_lists(self.model.schema, self.model.classes)["contributions"]
            columns.append(pa.array([msgspec.json.encode(row) for row in by_name], pa.string()))
        if self.model.schema.text_slots:
            columns.append(pa.array([msgspec.json.encode(row) for row in found.words], pa.string()))
        return columns

    def _unusual_cells(self, rows: Rows, unseen_features: int) -> dict[str, dict[str, int]]:
        counts: dict[str, dict[str, int]] = {}
        for found in self.model.inspector.inspect(rows):
            column = self.model.schema.names[found.column]
            counts.setdefault(found.kind, {})[column] = found.rows
        if unseen_features:
            counts.setdefault("unseen", {})["features"] = unseen_features
        return counts

    def _drift(self, rows: Rows, lines: Ints, overflows: Array) -> Drift:
        """Each sampled row has the weight of the rows that it stands for."""
        is_early = lines <= _DRIFT_LINES
        is_sampled = is_early | (lines % _DRIFT_STEP == 0)
        sample = np.flatnonzero(is_sampled & ~overflows)
        weights = np.where(is_early[sample], 1.0, _DRIFT_STEP)
        return Drift.of(self.model, rows[sample], weights)


def _as_array(lines: Sequence[int]) -> Ints:
    if isinstance(lines, range):  # numpy would go through it one by one
        return np.arange(lines.start, lines.stop, lines.step)
    return np.array(lines, dtype=np.intp)


def _error_column(errors: dict[int, str], count: int) -> pa.Array:
    places = np.full(count, _NULL)
    places[list(errors)] = np.arange(len(errors))
    messages = pa.array(list(errors.values()), pa.string())
    return pa.DictionaryArray.from_arrays(pa.array(places, mask=places == _NULL), messages)
