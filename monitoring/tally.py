"""Counts of logged rows, made a table at a time, which can be added up."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..compute.arrays import Floats, Ints
from ..compute.intervals import share_interval
from ..errors import NotFoundError
from ..models.columns.spelling import Label
from ..models.inspection.drift import Drift
from ..models.model import Model
from ..models.store.registry import Registry
from .drift import count_rows
from .labels import Labels, label_meanings
from .log.reader import rows_of

_DRIFT_ROWS = 5000  # of each table; more would not change a histogram's shares


@dataclass(kw_only=True)
class Outcomes:
    rows: int = 0
    labelled: int = 0
    correct: int = 0
    promising: int = 0  # rows that have a probability
    promised: float = 0.0  # the sum of those

    def add(self, other: "Outcomes") -> None:
        self.rows += other.rows
        self.labelled += other.labelled
        self.correct += other.correct
        self.promising += other.promising
        self.promised += other.promised

    def accuracy_fields(self) -> dict[str, Any]:
        """The fields of `results.Accuracy`."""
        interval = None
        if self.labelled:
            interval = share_interval(self.correct, self.labelled)
        return {
            "rows": self.rows,
            "labelled": self.labelled,
            "accuracy": share(self.correct, self.labelled),
            "accuracy_interval": interval,
            "promised_accuracy": share(self.promised, self.promising),
        }


@dataclass(kw_only=True)
class Tally:
    outcomes: Outcomes = field(default_factory=Outcomes)
    pairs: Counter[tuple[str, str | None]] = field(default_factory=Counter)  # prediction, label
    histograms: list[Floats] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        self.outcomes.add(other.outcomes)
        self.pairs.update(other.pairs)
        if self.histograms:
            self.histograms = list(map(np.add, self.histograms, other.histograms))
        else:
            self.histograms = other.histograms


class Counted(NamedTuple):
    """Some rows of one version and one day."""

    version: int
    day: date
    tally: Tally
    sums: Drift
    by_minute: dict[tuple[str, int], Outcomes]  # by role, and by minutes since 1970


class RowCounter:
    """Counts the tables of one model's log. `count` may be called from several threads."""

    def __init__(self, registry: Registry, name: str, labels: Labels) -> None:
        self._registry = registry
        self._name = name
        self._labels = labels
        self.model = cache(self._load)
        self._meanings = cache(self._match)

    def count(self, table: pa.Table) -> list[Counted]:
        return [self._count_version(version, own) for version, own in _by_version(table)]

    def _count_version(self, version: int, table: pa.Table) -> Counted:
        model = self.model(version)
        predictions = table["prediction"].combine_chunks().dictionary_encode()
        predicted: list[str] = predictions.dictionary.to_pylist()
        classes = tuple(sorted(predicted)) if model is None else model.classes
        texts, meanings = self._meanings(classes)
        truths = meanings[self._labels.find(table["id"])]
        answers = predictions.indices.to_numpy().astype(np.intp)

        tally = Tally()
        pairs, counts = np.unique(answers * len(texts) + truths, return_counts=True)
        for pair, rows in zip(pairs.tolist(), counts.tolist(), strict=True):
            tally.pairs[predicted[pair // len(texts)], texts[pair % len(texts)]] = rows

        places = {text: place for place, text in enumerate(texts)}
        right_truths = np.array([places.get(text, -1) for text in predicted])
        by_minute = _by_minute(table, labelled=truths > 0, correct=truths == right_truths[answers])
        for outcomes in by_minute.values():
            tally.outcomes.add(outcomes)

        sums = Drift()
        if model is not None:
            sampled = np.random.default_rng(0).permutation(table.num_rows)[:_DRIFT_ROWS]
            sample = rows_of(model, table.take(sampled))
            weight = table.num_rows / len(sampled)
            tally.histograms = count_rows(model, sample, weight)
            sums = Drift.of(model, sample, np.full(len(sampled), weight))
        day = table["time"][0].cast(pa.timestamp("us")).as_py().date()
        return Counted(version, day, tally, sums, by_minute)

    def _load(self, version: int) -> Model | None:
        try:
            return self._registry.load(f"{self._name}:{version}")
        except NotFoundError:
            return None

    def _match(self, classes: tuple[Label, ...]) -> tuple[list[str | None], Ints]:
        return label_meanings(self._labels.texts, classes)


def _by_version(table: pa.Table) -> Iterator[tuple[int, pa.Table]]:
    versions = pc.unique(table["version"]).to_pylist()
    if len(versions) == 1:
        yield versions[0], table
        return
    for version in versions:
        yield version, table.filter(pc.equal(table["version"], version))


def share(part: float, whole: int) -> float | None:
    if not whole:
        return None
    return part / whole


def _by_minute(table: pa.Table, *, labelled: Any, correct: Any) -> dict[tuple[str, int], Outcomes]:
    minutes = table["time"].cast(pa.int64()).to_numpy() // 60_000_000
    columns = {
        "role": table["role"],
        "minute": minutes,
        "labelled": labelled,
        "correct": correct,
        "confidence": table["confidence"],
    }
    sums = [("labelled", "sum"), ("correct", "sum"), ("confidence", "sum")]
    counts = [("minute", "count"), ("confidence", "count")]
    groups = pa.table(columns).group_by(["role", "minute"], use_threads=False)
    return {
        (group["role"], group["minute"]): Outcomes(
            rows=group["minute_count"],
            labelled=group["labelled_sum"],
            correct=group["correct_sum"],
            promising=group["confidence_count"],
            promised=group["confidence_sum"] or 0.0,
        )
        for group in groups.aggregate([*sums, *counts]).to_pylist()
    }
