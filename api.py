"""The Python interface: `train`, `load`, and the `Predictor` that both return."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .batch.cluster import joblib_on
from .compute.arrays import Array, Floats, Matrix
from .errors import InputError
from .models.columns.schema import Label
from .models.model import Model
from .models.store.registry import Registry
from .models.svm.scorer import without_overflow
from .tables.dataset import Roles, read_test, read_training, with_labels
from .tables.formats.memory import label_column
from .tables.inputs import STANDARD_STREAM, is_path, plain_name
from .tables.reader import read_rows
from .tables.table import ReadOptions


class Predictor:
    """A model that answers for a data frame, a 2-D array, or a list of records or of rows."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def __repr__(self) -> str:
        return f"<svmserve {self.model.machine.kernel} model {self.model.tag}>"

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
    def card(self) -> dict[str, Any]:
        """How the model was made, and how well it did."""
        return self.model.card

    def predict(self, data: Any) -> Array:
        """The class of each row."""
        return self._classes[without_overflow(self.model.scorer.labels(self._rows(data)))]

    def decision_scores(self, data: Any) -> Floats:
        """A score for each row and class. The largest is the predicted class's."""
        labels, scores = self.model.scorer.decide(self._rows(data))
        without_overflow(labels)
        return scores

    def predict_proba(self, data: Any) -> Floats:
        """A probability for each row and class."""
        return self.model.probabilities(self.decision_scores(data))

    def explain(self, data: Any) -> dict[str, list[Any]]:
        """Why each row got its class, with the keys that `/explain` gives."""
        rows = self._rows(data)
        labels = without_overflow(self.model.scorer.labels(rows))
        found = self.model.explainer.explain(rows, labels)
        predictions = self._classes[labels].tolist()
        return {"predictions": predictions, **found.as_lists(self.model.schema, self.classes)}

    def evaluate(self, data: Any, labels: Any = None) -> dict[str, Any]:
        """Metrics on a file or data frame that has the target column, or on rows and `labels`."""
        from .training.assessment.evaluation import measure

        if labels is None:
            test = read_test(data, self.model.schema, self.classes, ReadOptions())
        else:
            rows, truth = self._rows(data), label_column(labels)
            test = with_labels(self.model.schema, rows, truth, self.classes, "the data")
        return measure(self.model, test)

    def _rows(self, data: Any) -> Matrix:
        return read_rows(self.model.schema, data)

    @cached_property
    def _classes(self) -> Array:
        is_uniform = len(set(map(type, self.classes))) == 1
        return np.array(self.classes, dtype=None if is_uniform else object)


def load(model: str, store: str | Path | None = None) -> Predictor:
    """Load `NAME` (its production version), `NAME:3`, `NAME:latest` or `NAME:ALIAS`."""
    return Predictor(Registry(store).load(model))


def train(
    data: Any,
    target: Any = None,
    *,
    name: str | None = None,
    test: Any = None,
    store: str | Path | None = None,
    promote: bool = False,
    scheduler: str | None = None,
    progress: Callable[[str, float], None] = lambda *_: None,
    **options: Any,
) -> Predictor:
    """Train on a file, data frame or array, and store the model as a new version.

    `target` is a column's name, or the labels themselves. `options` are those of `svmserve train`,
    with underscores. Data in memory is stored only if it is given a `name`.
    """
    from .training.assessment.evaluation import measure
    from .training.pipeline import train_model
    from .training.settings import Settings

    target = str(target) if isinstance(target, int) else target
    has_labels = not isinstance(target, str | None)
    if has_labels and is_path(data):
        raise InputError("For a file, the target is the name of a column.")
    roles = Roles(None if has_labels else target, **_take(options, Roles))
    reading = ReadOptions(**_take(options, ReadOptions))
    settings = Settings(**_take(options, Settings)).resolved()
    if options:
        raise TypeError(f"train() got an unexpected option {next(iter(options))!r}")
    registry, name = Registry(store), name or (_slug(str(data)) if is_path(data) else None)
    if name:
        registry.check_free(name)

    progress("Reading", 0)
    dataset = read_training(data, roles, reading, target if has_labels else None)
    # Read before training, so that a bad test file costs no time.
    held_out = None if test is None else read_test(test, dataset.schema, dataset.classes, reading)
    with joblib_on(scheduler) if scheduler else nullcontext():
        model = train_model(dataset, settings, progress)
    if held_out:
        metrics = model.card["metrics"] | {"test": measure(model, held_out)}
        model = replace(model, card=model.card | {"metrics": metrics})
    if name:
        model = registry.add(name, model)
        if promote:
            registry.promote(model.tag)
    return Predictor(model)


def _take(options: dict[str, Any], kind: Any) -> dict[str, Any]:
    taken = {f.name: options.pop(f.name) for f in fields(kind) if f.name in options}
    lists = [f.name for f in fields(kind) if f.type == Sequence[str]]
    return taken | {name: [taken[name]] for name in lists if isinstance(taken.get(name), str)}


def _slug(path: str) -> str:
    stem = unicodedata.normalize("NFKD", plain_name(path).stem).encode("ascii", "ignore").decode()
    slug = re.sub(r"[^a-z0-9_]+", "-", stem)[:63].strip("-_")
    return slug if slug and path != STANDARD_STREAM else "model"
