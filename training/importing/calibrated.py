"""A `CalibratedClassifierCV` of SVMs, with exactly its probabilities.

Each of its *members* is an SVM with a sigmoid for each output, whose slope and offset move into the
SVM. Linear members then stand side by side in one machine, under the rule "sigmoids".
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...compute.arrays import Floats, narrow_indices
from ...errors import InputError
from ...models.columns.encoding import Encoding
from ...models.columns.rows import Rows
from ...models.model import Model
from ...models.svm.decisions import Calibration
from ...models.svm.machines import Linear
from ...models.text.vocabulary import Vocabulary
from ..checks import MAX_WEIGHTS
from .convert import Conversion
from .steps import refuse, split

_PROBABILITY_TOLERANCE = 1e-6
_ONE_MEMBER = "fit it with ensemble=False"


class CalibratedConversion(Conversion):
    """Its first member stands for all in what they read."""

    def __init__(self, steps: list[Any], calibrated: Any) -> None:
        if not hasattr(calibrated, "calibrated_classifiers_"):
            refuse(calibrated, "it has not been fitted")
        if calibrated.method not in ("sigmoid", "temperature"):
            refuse(calibrated, f"its method is {calibrated.method!r}, not sigmoid or temperature")
        self._steps = steps
        self._calibrated = calibrated
        pipelines = [split(member.estimator) for member in calibrated.calibrated_classifiers_]
        self._members = [Conversion(steps + inner, svm) for inner, svm in pipelines]
        super().__init__(steps + pipelines[0][0], pipelines[0][1])

    def adapt_to_data(self, *, is_sparse: bool, boolean_inputs: list[int]) -> None:
        super().adapt_to_data(is_sparse=is_sparse, boolean_inputs=boolean_inputs)
        for member in self._members:
            member.adapt_to_data(is_sparse=is_sparse, boolean_inputs=boolean_inputs)

    def model(self, names: list[str] | None, target: str) -> Model:
        calibrated = self._calibrated
        models = [member.model(names, target) for member in self._members]
        self.used_inputs = self._members[0].used_inputs
        if any(len(model.classes) != len(calibrated.classes_) for model in models):
            refuse(calibrated, "one of its folds lacks a class")
        if models[0].rule not in ("binary", "ovr"):
            refuse(calibrated, "it calibrates the votes of an SVC of several classes")
        models = list(map(_with_logits, models, calibrated.calibrated_classifiers_))
        first = models[0]
        is_by_temperature = calibrated.method == "temperature"
        if len(models) == 1 and first.rule == "binary":
            return replace(first, calibration=Calibration(temperature=2.0))  # of scores -z and z
        if len(models) == 1 and is_by_temperature:
            return replace(first, calibration=Calibration(temperature=1.0))
        if not isinstance(first.machine, Linear) or (is_by_temperature and first.rule == "ovr"):
            refuse(calibrated, f"it averages models that one SVM cannot hold; {_ONE_MEMBER}")
        return _side_by_side(models, calibrated)

    def check(self, model: Model, rows: Rows) -> None:
        data = self.original_input(model.schema, rows)
        if rows.sparse is not None:
            data = narrow_indices(data)
        for step in self._steps:
            data = step.transform(data)
        found = model.probabilities(model.scorer.decide(rows)[1])
        expected = self._calibrated.predict_proba(data)
        if not np.allclose(found, expected, rtol=0, atol=_PROBABILITY_TOLERANCE):
            raise InputError(
                "The converted model does not give the original's probabilities. If each of its "
                f"folds has its own imputer or encoder, {_ONE_MEMBER}."
            )


def _with_logits(model: Model, member: Any) -> Model:
    """With the outputs that go into the member's sigmoids, or into its softmax."""
    calibrators = member.calibrators
    machine = model.machine
    if hasattr(calibrators[0], "beta_"):
        slopes = np.array([float(calibrators[0].beta_) * (2 if model.rule == "binary" else 1)])
        offsets = np.zeros(1)
    else:
        slopes = -np.array([each.a_ for each in calibrators], dtype=np.float64)
        offsets = -np.array([each.b_ for each in calibrators], dtype=np.float64)
    intercepts = machine.intercepts * slopes + offsets
    if isinstance(machine, Linear):
        return replace(model, machine=Linear(machine.weights * slopes, intercepts))
    coefficients = machine.coefficients * slopes[:, None]
    machine = replace(machine, coefficients=coefficients, intercepts=intercepts)
    return replace(model, machine=machine)


def _side_by_side(models: Sequence[Model], calibrated: Any) -> Model:
    """On unscaled features, and on every different vocabulary of any member."""
    first = models[0]
    schema = first.schema
    classes = len(first.classes)
    if any(not np.array_equal(model.schema.starts, schema.starts) for model in models):
        refuse(calibrated, f"its folds saw different columns or categories; {_ONE_MEMBER}")
    blocks: dict[tuple[int, Hashable], dict[int, Floats]] = {}
    vocabularies: dict[int, list[Vocabulary]] = {}
    intercepts = []
    for member, model in enumerate(models):
        weights, own_intercepts = _on_unscaled_basis(model, first.encoding.offset)
        intercepts.append(own_intercepts)
        for position, vocabulary, own in _runs(model.encoding):
            key = (position, _identity(vocabulary))
            if vocabulary is not None and key not in blocks:
                unscaled = replace(vocabulary, scale=np.ones(len(vocabulary)))
                vocabularies.setdefault(position, []).append(unscaled)
            by_member = blocks.setdefault(key, {})
            by_member[member] = by_member.get(member, 0) + weights[own]

    encoding = Encoding(
        schema=schema,
        offset=first.encoding.offset,
        scale=np.ones(schema.features),
        vocabularies=vocabularies,
    )
    if encoding.features * len(models) * classes > MAX_WEIGHTS:
        refuse(calibrated, f"it has over {MAX_WEIGHTS:,} weights in all; {_ONE_MEMBER}")
    all_weights = np.zeros((encoding.features, len(models), classes))
    for position, vocabulary, own in _runs(encoding):
        for member, weights in blocks[position, _identity(vocabulary)].items():
            all_weights[own, member] = weights
    return Model(
        encoding=encoding,
        machine=Linear(all_weights.reshape(encoding.features, -1), np.concatenate(intercepts)),
        classes=first.classes,
        rule="sigmoids",
        calibration=Calibration(temperature=1.0),
    )


def _on_unscaled_basis(model: Model, offset: Floats) -> tuple[Floats, Floats]:
    """Weights (basis features, classes) and intercepts, for numbers less `offset`."""
    encoding = model.encoding
    schema = model.schema
    assert isinstance(model.machine, Linear)
    weights = model.machine.weights
    intercepts = model.machine.intercepts
    if model.rule == "binary":
        weights = np.hstack([-weights, weights])
        intercepts = np.hstack([-intercepts, intercepts])
    if encoding.projection is not None:
        weights = encoding.projection @ weights
    plain_scales = np.split(encoding.scale, schema.starts[1:])
    scales = [
        plain_scales[position] if vocabulary is None else vocabulary.scale
        for position, vocabulary, _ in _runs(encoding)
    ]
    weights = weights * np.concatenate(scales)[:, None]
    # Only numbers have offsets, and each is one cell and one feature.
    return weights, intercepts + (offset - encoding.offset) @ weights[encoding.starts[:-1]]


def _runs(encoding: Encoding) -> Iterator[tuple[int, Vocabulary | None, slice]]:
    """The basis in order: each column or vocabulary, and last the sparse features."""
    ends = [*encoding.starts[1:], encoding.basis_width]
    for position, (first, end) in enumerate(zip(encoding.starts, ends, strict=True)):
        if position not in encoding.term_blocks:
            yield position, None, slice(first, end)
            continue
        for vocabulary, start in encoding.term_blocks[position].placed():
            yield position, vocabulary, slice(start, start + len(vocabulary))


def _identity(vocabulary: Vocabulary | None) -> Hashable:
    if vocabulary is None:
        return None
    arrays = (vocabulary.hashes.tobytes(), vocabulary.idf.tobytes())
    return vocabulary.tokenizer, vocabulary.weighting, arrays
