"""The output tensors that a model offers, and how an answer fills them."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from ...compute.arrays import Array, Floats
from ...models.columns.spelling import cell_text
from ...models.model import Model
from ...models.svm.multiclass import best_first
from ..inference.calls import Answer, Question
from ..inference.errors import InvalidError
from .tensors import datatype_of

_EVERYTHING = Question(scores=True, probabilities_if_any=True, unsure=True)
_TABLES = ("decision_scores", "predict_proba")  # the outputs with a value for each class


class OutputParameters(msgspec.Struct):
    binary_data: bool | None = None
    classification: Annotated[int, msgspec.Meta(ge=0)] = 0  # the `class_count` of Triton's client


class Output(msgspec.Struct):
    name: Literal["predict", "decision_scores", "predict_proba", "unsure"]
    parameters: OutputParameters | None = None

    @property
    def class_count(self) -> int:
        if self.parameters is None:
            return 0
        return self.parameters.classification


def offered_outputs(model: Model) -> list[Output]:
    outputs = [Output("predict"), Output("decision_scores")]
    if model.calibration:
        outputs.append(Output("predict_proba"))
    if model.decision.unsure_below is not None:
        outputs.append(Output("unsure"))
    return outputs


def output_metadata(model: Model) -> list[dict[str, Any]]:
    metadata = []
    for output in offered_outputs(model):
        if output.name == "predict":
            datatype = datatype_of(np.array(model.classes))
            shape = [-1]
        elif output.name == "unsure":
            datatype = "BOOL"
            shape = [-1]
        else:
            datatype = "FP64"
            shape = [-1, len(model.classes)]
        metadata.append({"name": output.name, "datatype": datatype, "shape": shape})
    return metadata


def question_for(outputs: Sequence[Output]) -> Question:
    """A request that names no output gets all that its model offers."""
    if not outputs:
        return _EVERYTHING
    names = {output.name for output in outputs}
    if len(names) < len(outputs):
        raise InvalidError("Each output may be asked for only once.")
    for output in outputs:
        if output.class_count and output.name not in _TABLES:
            raise InvalidError(
                f"The output {output.name!r} has no values to rank: "
                "ask for the classification of 'predict_proba' or 'decision_scores'."
            )
    return Question(
        scores="decision_scores" in names,
        probabilities="predict_proba" in names,
        unsure="unsure" in names,
        ranked_as_text=max(output.class_count for output in outputs),
    )


def output_array(output: Output, answer: Answer) -> Array:
    if output.name == "predict":
        return np.array(answer.model.classes)[answer.labels]
    if output.name == "unsure":
        if answer.unsure is None:
            return np.zeros(len(answer.labels), dtype=bool)
        return answer.unsure
    table = answer.scores if output.name == "decision_scores" else answer.probabilities
    assert table is not None  # `question_for` asked for it
    if output.class_count:
        return _ranked(table, output.class_count, answer.model)
    return table


def _ranked(table: Floats, count: int, model: Model) -> Array:
    """Triton's classification extension: each row's best classes, as "value:index:label".

    table: (rows, classes). The result is (rows, min(count, classes)), best first.
    """
    labels = [cell_text(label) for label in model.classes]
    best = best_first(table, count)
    ranked = np.empty(best.shape, dtype=object)
    for row, values in enumerate(table):
        ranked[row] = [f"{values[index]}:{index}:{labels[index]}" for index in best[row]]
    return ranked
