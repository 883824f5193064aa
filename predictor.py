"""A trained model as Python programs use it."""

import math
import warnings
from functools import cached_property
from typing import Any

import numpy as np

from .compute.arrays import Array, Bools, Floats
from .errors import DataWarning
from .models.card import Card
from .models.columns.rows import Rows
from .models.columns.spelling import Label
from .models.inspection.unusual import BLANK
from .models.model import Model
from .models.svm.scorer import without_overflow
from .tables.dataset import read_test, with_labels
from .tables.formats.memory import label_column
from .tables.reader import read_rows
from .tables.table import ReadOptions
from .training.as_classifier import AsClassifier


class Predictor(AsClassifier):
    """A model that answers for a data frame, a 2-D array, or a list of records or of rows."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def __repr__(self) -> str:
        return f"<svmserve {self.model.machine.kernel.name} model {self.model.tag}>"

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def version(self) -> int:
        return self.model.version

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.model.classes

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the model reads, in the order that an array must have them."""
        return self.model.schema.names

    @property
    def card(self) -> Card:
        """How the model was made, and how well it did."""
        return self.model.card

    def predict(self, data: Any) -> Array:
        """The class of each row."""
        return self.classes_[without_overflow(self.model.scorer.labels(self._rows(data)))]

    def decision_scores(self, data: Any) -> Floats:
        """A score for each row and class. The largest is the predicted class's."""
        return self._scores(self._rows(data))

    def predict_proba(self, data: Any) -> Floats:
        """A probability for each row and class."""
        return self.model.probabilities(self._scores(self._rows(data)))

    def unsure(self, data: Any) -> Bools:
        """Whether each row should go to a person, by the model's `unsure_below`."""
        return self.model.unsure(self._scores(self._rows(data)))

    def explain(self, data: Any) -> dict[str, list[Any]]:
        """Why each row got its class, with the keys that `/explain` gives."""
        rows = self._rows(data)
        labels = without_overflow(self.model.scorer.labels(rows))
        found = self.model.explainer.explain(rows, labels)
        predictions = self.classes_[labels].tolist()
        return {"predictions": predictions, **found.as_lists(self.model.schema, self.classes)}

    def evaluate(self, data: Any, labels: Any = None) -> dict[str, Any]:
        """Metrics on a file or data frame that has the target column, or on rows and `labels`."""
        from .training.assessment.evaluation import measure

        if labels is None:
            test = read_test(data, self.model.schema, self.classes, ReadOptions())
        else:
            rows = read_rows(self.model.schema, data)
            truth = label_column(labels)
            test = with_labels(self.model.schema, rows, truth, self.classes, "the data")
        return measure(self.model, test)

    def _rows(self, data: Any) -> Rows:
        rows = read_rows(self.model.schema, data)
        cells = rows.cells.ravel(order="K")
        # One quick pass shows that a table of numbers has no blank.
        if self.model.schema.is_numeric and not math.isnan(np.vdot(cells, cells)):
            return rows
        inspector = self.model.inspector
        unknowns = [found for found in inspector.inspect(rows) if found.kind in (BLANK, "unseen")]
        for warning in inspector.warnings(unknowns):
            warnings.warn(str(warning), DataWarning, stacklevel=3)
        return rows

    def _scores(self, rows: Rows) -> Floats:
        labels, scores = self.model.scorer.decide(rows)
        without_overflow(labels)
        return scores

    @cached_property
    def classes_(self) -> Array:
        is_uniform = len(set(map(type, self.classes))) == 1
        return np.array(self.classes, dtype=None if is_uniform else object)
