"""A model against a labelled file."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...compute.arrays import Floats, Ints
from ...compute.threads import small_job
from ...models.held_out import HeldOut
from ...models.inspection.drift import Drift
from ...models.model import Model
from ...models.svm.scorer import without_overflow
from ...tables.dataset import Dataset, read_test
from ...tables.streams import rereadable
from ...tables.table import ReadOptions
from .metrics import summarise


def evaluate_all(
    models: Sequence[Model], source: Any, options: ReadOptions
) -> list[dict[str, Any]]:
    with rereadable(source) as again:
        return [measure_once(m, read_test(again, m.schema, m.classes, options)) for m in models]


def measure_once(model: Model, test: Dataset) -> dict[str, Any]:
    """For a caller that scores nothing else, and so would not repay loading compiled code."""
    with small_job(model.scorer.is_small_job(len(test.rows))):
        return measure(model, test)


def measure(model: Model, test: Dataset) -> dict[str, Any]:
    answers, scores = model.scorer.decide(test.rows)
    without_overflow(answers)
    drift = Drift.of(model, test.rows, np.ones(len(answers))).summary(model)
    return _summarise(model, test.labels, answers, scores) | drift | test.facts


def summarise_held_out(model: Model, held_out: HeldOut) -> dict[str, Any]:
    published = model.decision.shifted(held_out.scores)
    return _summarise(model, held_out.labels, published.argmax(axis=1), published)


def _summarise(model: Model, truth: Ints, answers: Ints, published: Floats) -> dict[str, Any]:
    probabilities = None
    if model.calibration is not None:
        probabilities = model.probabilities(published)
    metrics = summarise(
        truth=truth,
        answers=answers,
        scores=published,
        probabilities=probabilities,
        classes=model.classes,
    )
    if model.decision.unsure_below is not None:
        is_sure = ~model.unsure(published)
        metrics["unsure_share"] = float(np.mean(~is_sure))
        metrics["accuracy_when_sure"] = None
        if is_sure.any():
            metrics["accuracy_when_sure"] = float(np.mean((answers == truth)[is_sure]))
    return metrics
