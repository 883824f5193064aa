"""What a table must be like before it is trained on."""

from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..models.columns.schema import Spellings, cell_text
from ..tables.dataset import Dataset
from .settings import Settings

MAX_CLASSES = 1000
MAX_WEIGHTS = 100_000_000  # features times classes


def trainable(data: Dataset) -> Dataset:
    """Refuse a target that is no set of classes, and leave out the rows of weight 0."""
    target, classes, rows = data.schema.target, data.classes, len(data.labels)
    if len(classes) < 2:
        raise InputError(f"Every row has the class {classes[0]!r}, and training needs two or more.")
    if len(classes) > min(MAX_CLASSES, max(2, rows / 2)):
        raise InputError(
            f"The target {target!r} is not a class: it has {len(classes):,} values in {rows:,} "
            f"rows (a model has at most {MAX_CLASSES:,} classes)."
        )
    if data.schema.features * len(classes) > MAX_WEIGHTS:
        raise InputError(
            f"{data.schema.features:,} features times {len(classes)} classes passes the limit of "
            f"{MAX_WEIGHTS:,}."
        )
    if data.weights is None or data.weights.all():
        return data
    if not (totals := np.bincount(data.labels, data.weights)).all():
        raise InputError(f"Every row of the class {classes[totals.argmin()]!r} has weight 0.")
    kept = np.flatnonzero(data.weights)
    groups = None if data.groups is None else data.groups[kept]
    return replace(
        data,
        rows=data.rows[kept],
        labels=data.labels[kept],
        weights=data.weights[kept],
        groups=groups,
    )


def recall_class(data: Dataset, settings: Settings) -> int | None:
    if settings.min_recall is None:
        return None
    if len(data.classes) != 2:
        raise InputError(f"--min-recall is for two classes, and there are {len(data.classes)}.")
    wanted = settings.min_recall[0]
    if (c := Spellings(map(cell_text, data.classes)).find(cell_text(wanted))) is None:
        raise InputError(f"--min-recall names {wanted!r}, but the classes are {data.classes}.")
    return c
