"""The questions that a loaded model answers, as plain data. Nothing here knows a wire format."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Floats, Ints, Matrix
from ...models.columns.schema import Number
from ...models.inspection.unusual import Inspector, UnusualCells
from ...models.model import Model
from ...models.svm.scorer import OVERFLOW, OVERFLOW_MESSAGE
from ..rows.instances import InstanceReader
from .errors import (
    MAX_DETAILS,
    Detail,
    TooLargeError,
    bad_rows,
    detail,
)
from .metrics import ModelMetrics

MAX_REPLY_NUMBERS = 5_000_000
PER_REQUEST = {"model", "version", "classes", "pairs"}  # the other keys of a reply go by row


class Decision(NamedTuple):
    labels: Ints
    scores: Floats  # empty unless they were asked for
    warnings: list[Detail]


_NO_SCORES = np.empty((0, 0))


class Served:
    """A model that is ready for requests."""

    def __init__(self, model: Model) -> None:
        model.warm()
        self.model = model
        self.reader = InstanceReader(model.schema)
        self.metrics = ModelMetrics(model)
        self.inspect = Inspector(model.schema).inspect
        self._classes = np.array(model.classes, dtype=object)

    def decide(self, rows: Matrix, with_scores: bool) -> Decision:
        scorer, oddities = self.model.scorer, self.inspect(rows)
        if oddities and oddities[0].kind == "blank":
            _refuse(np.isnan(rows).all(axis=1), "every value is null")
        if with_scores:
            check_reply_size(rows, len(self.model.classes))
        labels, scores = scorer.decide(rows) if with_scores else (scorer.labels(rows), _NO_SCORES)
        if len(labels) and labels[labels.argmin()] == OVERFLOW:
            _refuse(labels == OVERFLOW, OVERFLOW_MESSAGE)
        self.metrics.count(labels, oddities)
        return Decision(labels, scores, self.warnings(oddities) if oddities else [])

    def reply(self, decision: Decision, **more: Any) -> dict[str, Any]:
        model = self.model
        predictions = self._classes[decision.labels].tolist()
        reply = {"model": model.name, "version": model.version, "predictions": predictions, **more}
        if decision.warnings:
            reply["warnings"] = decision.warnings
        return reply

    def warnings(self, oddities: list[UnusualCells]) -> list[Detail]:
        warnings: list[Detail] = []
        for kind, at, first_row, rows in oddities:
            column = self.model.schema.columns[at]
            if kind == "blank":
                if column.blanks:
                    continue
                message = "it is blank, which it never was in training, and was filled in"
            elif isinstance(column, Number):
                message = f"it is outside the training range, {column.low:g} to {column.high:g}"
            else:
                message = "it is a category that training never saw"
            more = f" ({rows} rows in all)" if rows > 1 else ""
            warnings.append(detail(first_row, column.name, message + more))
            if len(warnings) == MAX_DETAILS:
                break
        return warnings


def check_reply_size(rows: Matrix, per_row: int) -> None:
    if rows.shape[0] * per_row > MAX_REPLY_NUMBERS:
        most = MAX_REPLY_NUMBERS // per_row
        raise TooLargeError(f"This reply has {per_row} numbers a row: send at most {most} rows.")


def _refuse(is_bad: np.typing.NDArray[np.bool_], cause: str) -> None:
    if len(rows := np.flatnonzero(is_bad)):
        raise bad_rows([detail(row, None, cause) for row in rows[:MAX_DETAILS].tolist()], len(rows))


def predict(served: Served, rows: Matrix) -> dict[str, Any]:
    return served.reply(served.decide(rows, with_scores=False))


def decision_scores(served: Served, rows: Matrix) -> dict[str, Any]:
    decision = served.decide(rows, with_scores=True)
    return served.reply(decision, classes=served.model.classes, scores=decision.scores.tolist())


def pairwise_scores(served: Served, rows: Matrix) -> dict[str, Any]:
    model = served.model
    check_reply_size(rows, len(model.pairs))
    pairs = {"pairs": model.pairs, "pair_margins": model.pair_margins(rows).tolist()}
    return decision_scores(served, rows) | pairs


def predict_proba(served: Served, rows: Matrix) -> dict[str, Any]:
    model = served.model
    model.check_has_probabilities()
    decision = served.decide(rows, with_scores=True)
    probabilities = model.probabilities(decision.scores).tolist()
    return served.reply(decision, classes=model.classes, probabilities=probabilities)


def explain(served: Served, rows: Matrix) -> dict[str, Any]:
    explainer, model = served.model.explainer, served.model
    check_reply_size(rows, len(model.schema.columns) + len(model.machine.intercepts))
    decision = served.decide(rows, with_scores=False)
    found = explainer.explain(rows, decision.labels)
    return served.reply(decision, **found.as_lists(model.schema, model.classes))


Question = Callable[[Served, Matrix], dict[str, Any]]

QUESTIONS: dict[str, Question] = {
    question.__name__: question for question in (predict, decision_scores, predict_proba, explain)
}
