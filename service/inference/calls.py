"""What a transport hands to the engine, and what it gets back.

These are msgspec structs because one of each is made for every request, in a tenth of the time
that a dataclass takes.
"""

from collections.abc import Callable, Sequence
from typing import Protocol, Self

from msgspec import Raw, Struct

from ...compute.arrays import Bools, Floats, Ints
from ...models.columns.rows import Rows
from ...models.columns.schema import Originals, Schema
from ...models.columns.spelling import Label
from ...models.inspection.contributions import Explanation
from ...models.model import Model
from ..rows.envelope import RowId
from ..rows.originals import InstanceOriginals
from .capacity import Share
from .errors import Detail
from .loaded import LoadedModel


class Inputs(Protocol):
    """Rows as they came. Each version reads them by its own schema."""

    @property
    def size(self) -> int:
        """The bytes that they took on the wire."""

    def count_rows(self, schema: Schema) -> int:
        """How many rows `read` would give, without reading them."""

    def read(self, loaded: LoadedModel) -> Rows: ...

    def originals(self, schema: Schema) -> Originals:
        """Gives values as they were sent. Nothing is decoded until it is called."""


class Instances(Struct):
    """Rows in JSON, one text each. Those of several calls can be read in one pass."""

    texts: Sequence[Raw]
    size: int

    def count_rows(self, schema: Schema) -> int:
        return len(self.texts)

    def read(self, loaded: LoadedModel) -> Rows:
        return loaded.reader.read(self.texts)

    def originals(self, schema: Schema) -> Originals:
        return InstanceOriginals(self.texts, schema)


class Question(Struct, frozen=True, kw_only=True):
    """What is wanted for each row, besides its class."""

    scores: bool = False
    probabilities: bool = False
    probabilities_if_any: bool = False  # a model that has none answers without them
    pair_margins: bool = False
    explanation: bool = False
    unsure: bool = False  # a model whose rule never doubts answers without it
    top_k: int = 0
    ranked_as_text: int = 0  # classes that the transport will rank and spell out by itself
    is_trial: bool = False  # its rows are made up, so no observer hears of them

    def suits(self, model: Model) -> bool:
        if self.probabilities and model.calibration is None:
            return False
        return not self.explanation or model.density is not None

    def takes_unsure(self, model: Model) -> bool:
        return self.unsure and model.decision.unsure_below is not None

    def needs_scores(self, model: Model) -> bool:
        """Labels alone can be had sooner."""
        if self.scores or self.top_k:
            return True
        return self.takes_probabilities(model) or self.takes_unsure(model)

    def takes_probabilities(self, model: Model) -> bool:
        return self.probabilities or (self.probabilities_if_any and model.calibration is not None)


class Call(Struct, kw_only=True):
    reference: str | None  # NAME, NAME:3 or NAME:ALIAS; None for the default model
    question: Question
    inputs: Inputs
    share: Share  # of the worker's capacity. The transport releases it once the reply has gone
    is_abandoned: Callable[[], bool]  # asked from other threads too
    routing_key: bytes | None = None  # keeps a caller on one side of a canary
    ids: Sequence[RowId] | None = None  # with a log, the engine makes any that are absent

    # The engine fills these in, even if it then refuses the call.
    model: Model | None = None
    row_count: int = 0


class Answer(Struct, kw_only=True):
    """Each field but `model` and `warnings` goes by row, and is None unless it was asked for."""

    model: Model
    labels: Ints  # positions in `model.classes`
    predictions: list[Label]
    scores: Floats | None = None  # (rows, classes)
    probabilities: Floats | None = None  # (rows, classes)
    pair_margins: Floats | None = None  # (rows, pairs of classes)
    explanation: Explanation | None = None
    unsure: Bools | None = None
    top_labels: Ints | None = None  # (rows, k), best first
    top_probabilities: Floats | None = None  # (rows, k), if the model has probabilities
    warnings: Sequence[Detail] = ()

    def part(self, first: int, last: int) -> Self:
        """The answer for these rows, without any warnings."""
        part = type(self)(
            model=self.model,
            labels=self.labels[first:last],
            predictions=self.predictions[first:last],
        )
        if self.scores is not None:
            part.scores = self.scores[first:last]
        if self.probabilities is not None:
            part.probabilities = self.probabilities[first:last]
        if self.pair_margins is not None:
            part.pair_margins = self.pair_margins[first:last]
        if self.explanation is not None:
            part.explanation = self.explanation.part(first, last)
        if self.unsure is not None:
            part.unsure = self.unsure[first:last]
        if self.top_labels is not None:
            part.top_labels = self.top_labels[first:last]
        if self.top_probabilities is not None:
            part.top_probabilities = self.top_probabilities[first:last]
        return part

    def count_numbers(self) -> int:
        """Roughly how many values a reply has to spell out."""
        numbers = len(self.labels)
        for table in (self.scores, self.probabilities, self.pair_margins):
            if table is not None:
                numbers += table.size
        if self.top_labels is not None:
            numbers += 2 * self.top_labels.size
        if self.explanation is not None:
            numbers += self.explanation.contributions.size
        return numbers
