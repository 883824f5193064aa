"""A model against a labelled file."""

from typing import Any

from ..models.errors import InputError
from ..models.model import Model
from ..models.scorer import OVERFLOW, OVERFLOW_MESSAGE
from ..tables.dataset import Dataset, read_test
from ..tables.table import ReadOptions
from .metrics import summarise


def evaluate(model: Model, source: Any, options: ReadOptions) -> dict[str, Any]:
    return measure(model, read_test(source, model.schema, model.classes, options))


def measure(model: Model, test: Dataset) -> dict[str, Any]:
    answers, scores = model.scorer.decide(test.rows)
    if OVERFLOW in answers:
        row = answers.tolist().index(OVERFLOW) + 1
        raise InputError(f"Test row {row} cannot be scored: {OVERFLOW_MESSAGE}.")
    return summarise(test.labels, answers, scores, model.temperature, model.classes) | test.facts
