"""The typed form of svm.json in each format. docs/format.md describes its keys.

Everything here but the card affects answers, so an unknown key is refused: a release that ignored
one would answer a newer model wrongly, and say nothing.
"""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from ...errors import DamagedModelError
from ..columns.schema import Schema
from ..columns.spelling import Label
from ..model import Model
from ..svm.decisions import Calibration, DecisionRule
from ..svm.kernels import LINEAR, Kernel, RbfKernel
from ..svm.multiclass import Rule
from ..text.tokenizer import Tokenizer
from ..text.vocabulary import Weighting

Positive = Annotated[float, Meta(gt=0)]

# What format 2 added, at the top level and in the schema. Format 1 has their default values.
_FORMAT_2_KEYS = ("biases", "decision", "splines", "vocabularies")
_FORMAT_2_SCHEMA_KEYS = ("decimal", "missing")


class VocabularyDescription(Struct, forbid_unknown_fields=True):
    """Its terms are among the arrays, after those of the vocabularies before it."""

    column: str
    tokenizer: Tokenizer
    weighting: Weighting
    terms: Annotated[int, Meta(gt=0)]


class Description(Struct, kw_only=True, forbid_unknown_fields=True):
    format: Literal[1, 2]
    kernel: Literal["linear", "rbf"]
    gamma: Positive | None
    classes: Annotated[tuple[Label, ...], Meta(min_length=2)]
    rule: Rule
    temperature: Positive | None
    biases: tuple[float, ...] | None = None
    decision: DecisionRule = msgspec.field(default_factory=DecisionRule)
    splines: dict[str, tuple[float, ...]] = {}  # the knots, by the name of their column
    vocabularies: tuple[VocabularyDescription, ...] = ()
    schema: Schema
    card: dict[str, Any]

    def __post_init__(self) -> None:
        if (self.kernel == "rbf") != (self.gamma is not None):
            raise ValueError("its gamma does not fit its kernel")
        if self.rule == "binary" and len(self.classes) != 2:
            raise ValueError("its rule does not fit its classes")
        if self.rule == "sigmoids" and self.kernel != "linear":
            raise ValueError("its rule does not fit its kernel")
        for by_class in (self.biases, self.decision.shifts):
            if by_class is not None and len(by_class) != len(self.classes):
                raise ValueError("its biases or shifts do not fit its classes")
        needs_temperature = self.biases is not None or self.decision.unsure_below is not None
        if needs_temperature and self.temperature is None:
            raise ValueError("it lacks the temperature that its probabilities need")
        if not self.splines.keys() <= set(self.schema.names):
            raise ValueError("it has knots for a column that it lacks")
        texts = {self.schema.names[at] for at in self.schema.text_slots}
        if {vocabulary.column for vocabulary in self.vocabularies} != texts:
            raise ValueError("its vocabularies do not fit its text columns")
        for column in self.schema.columns:
            column.check()
        if self.format < self.lowest_format:
            raise ValueError(f"it has keys that format {self.format} lacks")

    @property
    def lowest_format(self) -> int:
        """The first format whose readers answer this model rightly."""
        schema = self.schema
        has_scores_of_2 = self.biases is not None or self.decision != DecisionRule()
        has_scores_of_2 |= self.rule == "sigmoids"
        has_columns_of_2 = self.splines or schema.decimal or schema.missing
        if has_scores_of_2 or has_columns_of_2 or (schema.columns and schema.sparse_width):
            return 2
        return max((column.first_format for column in schema.columns), default=1)

    @property
    def kernel_value(self) -> Kernel:
        if self.gamma is None:
            return LINEAR
        return RbfKernel(self.gamma)

    @property
    def calibration(self) -> Calibration | None:
        if self.temperature is None:
            return None
        return Calibration(temperature=self.temperature, biases=self.biases)


def read_schema(description: dict[str, Any]) -> Schema:
    """The schema of a stored description, for a caller that needs none of the arrays."""
    try:
        return msgspec.convert(description.get("schema"), Schema)
    except msgspec.ValidationError as error:
        raise DamagedModelError(f"The model's schema is damaged: {error}.") from None


def describe(model: Model) -> dict[str, Any]:
    """The content of svm.json, in the lowest format that can hold the model."""
    kernel = model.machine.kernel
    calibration = model.calibration
    names = model.schema.names
    fields = {
        "format": 2,
        "kernel": kernel.name,
        "gamma": kernel.gamma if isinstance(kernel, RbfKernel) else None,
        "classes": model.classes,
        "rule": model.rule,
        "temperature": calibration and calibration.temperature,
        "biases": calibration and calibration.biases,
        "decision": model.decision,
        "splines": {names[at]: knots.tolist() for at, knots in model.encoding.knots.items()},
        "vocabularies": [
            VocabularyDescription(names[at], each.tokenizer, each.weighting, len(each))
            for at, vocabularies in model.encoding.vocabularies.items()
            for each in vocabularies
        ],
        "schema": model.schema,
        "card": model.card,
    }
    # Read back as a later load will, so that nothing is stored that would then be refused.
    text = msgspec.json.encode(fields, enc_hook=_python_number)
    described: dict[str, Any] = msgspec.json.decode(text)
    described["format"] = msgspec.convert(described, Description).lowest_format
    if described["format"] == 1:
        for key in _FORMAT_2_KEYS:
            del described[key]
        for key in _FORMAT_2_SCHEMA_KEYS:
            del described["schema"][key]
    return described


def _python_number(value: Any) -> Any:
    """msgspec knows none of numpy's types."""
    return value.tolist()
