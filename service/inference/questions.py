"""A question about some rows, put to one model."""

import numpy as np

from ...compute.arrays import Bools, Floats
from ...models.columns.rows import Rows
from ...models.inspection.unusual import UnusualCells
from ...models.model import Model
from ...models.svm.multiclass import best_first
from ...models.svm.scorer import OVERFLOW, OVERFLOW_MESSAGE
from .calls import Answer, Question
from .errors import MAX_DETAILS, Detail, bad_rows, detail
from .loaded import LoadedModel


def check_can_answer(model: Model, question: Question) -> None:
    if question.probabilities:
        model.check_has_probabilities()
    if question.explanation:
        model.check_has_density()


def answer_question(
    loaded: LoadedModel, question: Question, rows: Rows, unusual: list[UnusualCells]
) -> Answer:
    """`unusual` is what the model's inspector found in these rows."""
    model = loaded.model
    if unusual:
        _refuse_rows(rows.all_blank(), "every value is null")

    scores = None
    if question.needs_scores(model):
        labels, scores = model.scorer.decide(rows)
    else:
        labels = model.scorer.labels(rows)
    # OVERFLOW is negative, and argmin is the quickest way to look for it.
    if len(labels) and labels[labels.argmin()] == OVERFLOW:
        _refuse_rows(labels == OVERFLOW, OVERFLOW_MESSAGE)

    answer = Answer(model=model, labels=labels, predictions=loaded.classes_of(labels))
    if scores is not None:
        _add_from_scores(answer, question, scores)
    if question.pair_margins:
        answer.pair_margins = model.pair_margins(rows)
    if question.explanation:
        answer.explanation = model.explainer.explain(rows, labels)
    if unusual:
        answer.warnings = warnings_about(model, unusual)
    return answer


def _add_from_scores(answer: Answer, question: Question, scores: Floats) -> None:
    model = answer.model
    if question.scores:
        answer.scores = scores
    if question.takes_probabilities(model):
        answer.probabilities = model.probabilities(scores)
    if question.takes_unsure(model):
        answer.unsure = model.unsure(scores)
    if question.top_k:
        # By score, so that the first is the prediction under any decision rule.
        answer.top_labels = best_first(scores, question.top_k)
        if model.calibration is not None:
            probabilities = model.probabilities(scores)
            answer.top_probabilities = np.take_along_axis(probabilities, answer.top_labels, axis=1)


def warnings_about(model: Model, unusual: list[UnusualCells]) -> list[Detail]:
    warnings = model.inspector.warnings(unusual, limit=MAX_DETAILS)
    return [detail(warning.row, warning.column, warning.message) for warning in warnings]


def _refuse_rows(is_bad: Bools, cause: str) -> None:
    bad = np.flatnonzero(is_bad)
    if len(bad):
        details = [detail(row, None, cause) for row in bad[:MAX_DETAILS].tolist()]
        raise bad_rows(details, len(bad))
