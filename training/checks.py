"""What a table must be like before it is trained on."""

from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..tables.dataset import Dataset

MAX_CLASSES = 1000
MAX_WEIGHTS = 100_000_000  # features times classes


def trainable(data: Dataset) -> Dataset:
    """Refuse a target that is no set of classes, and leave out the rows of weight 0."""
    classes = data.classes
    rows = len(data.labels)
    if len(classes) < 2:
        raise InputError(f"Every row has the class {classes[0]!r}, and training needs two or more.")
    if len(classes) > min(MAX_CLASSES, max(2, rows / 2)):
        limit = "two rows for each class on average"
        if len(classes) > MAX_CLASSES:
            limit = f"at most {MAX_CLASSES:,} classes"
        raise InputError(
            f"The target {data.schema.target!r} is not a class: it has {len(classes):,} values in "
            f"{rows:,} rows, and a model needs {limit}."
        )
    if data.schema.features * len(classes) > MAX_WEIGHTS:
        raise InputError(
            f"{data.schema.features:,} features times {len(classes)} classes passes the limit of "
            f"{MAX_WEIGHTS:,}."
        )
    if data.weights is None or data.weights.all():
        return data
    totals = np.bincount(data.labels, data.weights)
    if not totals.all():
        raise InputError(f"Every row of the class {classes[totals.argmin()]!r} has weight 0.")
    kept = np.flatnonzero(data.weights)
    return replace(
        data,
        rows=data.rows[kept],
        labels=data.labels[kept],
        weights=data.weights[kept],
        groups=None if data.groups is None else data.groups[kept],
        times=None if data.times is None else data.times[kept],
    )
