"""One piece of a file, from bytes in to bytes out. This runs alike on a thread and on a cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from ..compute.arrays import Ints, Matrix, is_dense
from ..models.columns.schema import cell_text
from ..models.inspection.drift import Drift
from ..models.inspection.unusual import Inspector
from ..models.model import Model
from ..models.svm.scorer import OVERFLOW, OVERFLOW_MESSAGE
from ..tables.reader import Reader
from ..tables.table import Piece, locate
from .encoders import Columns, Encoder
from .tally import Tally

# Drift is measured on every row of a file's first lines, and then on an even sample.
_DRIFT_LINES, _DRIFT_STEP = 10_000, 101


class Part(msgspec.Struct):
    tally: Tally
    content: bytes


@dataclass(frozen=True)
class Scoring:
    model: Model
    encoder: Encoder
    keep: tuple[str, ...] = ()
    scores: bool = False
    probabilities: bool = False
    explain: bool = False
    names_files: bool = False  # whether an error must say which file it is in

    @cached_property
    def names(self) -> list[str]:
        """The output's columns. A kept one whose name is taken gets the prefix input_."""
        classes = list(map(cell_text, self.model.classes))
        ours = ["prediction", *(f"score_{label}" for label in classes if self.scores)]
        ours += [*(f"probability_{label}" for label in classes if self.probabilities)]
        if self.explain:
            columns = [f"contribution_{name}" for name in self.model.schema.names]
            ours += ["rival", "margin", "baseline", "typicality", *(columns or ["contributions"])]
        ours += ["model", "error"]
        kept: list[str] = []
        for name in self.keep:
            while name in ours or name in kept:
                name = f"input_{name}"
            kept.append(name)
        return kept + ours

    def run(self, reader: Reader, piece: Piece) -> Part:
        batch = reader.read(piece)
        count, errors = len(batch.lines), batch.errors
        good = np.delete(np.arange(count), list(errors))
        rows = batch.rows[good] if errors else batch.rows
        numbers = np.empty((len(good), 0))
        if self.scores or self.probabilities:
            labels, scores = self.model.scorer.decide(rows)
            chances = [self.model.probabilities(scores)] if self.probabilities else []
            numbers = np.hstack([scores] * self.scores + chances)
        else:
            labels = self.model.scorer.labels(rows)
        for row in good[labels == OVERFLOW].tolist():
            errors[row] = locate(reader.unit, batch.lines[row], None, OVERFLOW_MESSAGE)
        if self.names_files:
            errors = {row: f"{reader.source}: {error}" for row, error in errors.items()}

        # Each row's place among the answers, or null if it has none.
        places = np.full(count, -1)
        places[good] = np.where(labels == OVERFLOW, -1, np.arange(len(good)))
        answered = pa.array(places, mask=places < 0)
        results: list[Any] = [
            pa.DictionaryArray.from_arrays(pa.array(labels).take(answered), self._classes),
            *(pa.array(column).take(answered) for column in numbers.T),
            *(column.take(answered) for column in self._explained(rows, labels)),
            pa.DictionaryArray.from_arrays(np.zeros(count, np.int8), [self.model.tag]),
            _sparse_text(errors, count),
        ]
        columns: Columns = dict(zip(self.names, batch.kept + results, strict=True))
        tally = Tally(count, len(errors), errors[min(errors)] if errors else None)
        self._count(tally, rows, labels, batch.unseen_features)
        lines = _as_array(batch.lines)[good]
        weights = np.where(lines <= _DRIFT_LINES, 1.0, _DRIFT_STEP * (lines % _DRIFT_STEP == 0))
        sample = np.flatnonzero(weights * (labels != OVERFLOW))
        tally.drift = Drift.of(self.model, rows[sample], weights[sample])
        return Part(tally, self.encoder.encode(columns))

    def _explained(self, rows: Matrix, labels: Ints) -> list[pa.Array]:
        if not self.explain:
            return []
        found = self.model.explainer.explain(rows, labels.clip(min=0))
        if is_dense(found.contributions):
            shares = list(found.contributions.T)
        else:
            by_index = found.as_lists(self.model.schema, self.model.classes)["contributions"]
            shares = [pa.array([msgspec.json.encode(row) for row in by_index], pa.string())]
        numbers = (found.margins, found.baselines, found.typicality, *shares)
        return [self._classes.take(found.rivals), *map(pa.array, numbers)]

    @cached_property
    def _inspector(self) -> Inspector:
        return Inspector(self.model.schema)

    @cached_property
    def _classes(self) -> pa.Array:
        return pa.array(self.model.classes)

    def _count(self, tally: Tally, rows: Matrix, labels: Ints, unseen_features: int) -> None:
        tally.classes = dict(enumerate(np.bincount(labels[labels != OVERFLOW]).tolist()))
        schema = self.model.schema
        for kind, column, _, cells in self._inspector.inspect(rows):
            tally.oddities.setdefault(kind, {})[schema.names[column]] = cells
        if unseen_features:
            tally.oddities["unseen"] = {"features": unseen_features}


def _as_array(lines: Sequence[int]) -> Ints:
    return np.arange(lines.start, lines.stop) if isinstance(lines, range) else np.array(lines, int)


def _sparse_text(texts: dict[int, str], count: int) -> pa.Array:
    places = np.full(count, -1)
    places[list(texts)] = np.arange(len(texts))
    values = pa.array(list(texts.values()), pa.string())
    return pa.DictionaryArray.from_arrays(pa.array(places, mask=places < 0), values)
