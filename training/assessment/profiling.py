"""What describes the training rows: their density, their picture, the columns' importance."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...compute.arrays import Ints
from ...models.card import Importance
from ...models.columns.rows import Rows
from ...models.inspection.profile import profile_of
from ...models.inspection.typicality import Picture
from ...models.model import Model
from ...models.svm.machines import Rbf
from ..selection.folds import stratified_sample
from .density import fit_density, principal_axes
from .words import strongest_words

_DENSITY_ROWS = 6000
_PICTURE_ROWS = 600  # and at most as many again, so that rare classes show
_MARGIN_EDGE = 1.002  # a solver leaves the rows on the margin within its tolerance of 1

_LISTED_COLUMNS = 20
# Importance is measured on as many rows as this many kernel values allow, within these bounds.
_IMPORTANCE_KERNEL_VALUES = 200_000
_IMPORTANCE_ROWS = (50, 200)


def with_profile(model: Model, rows: Rows, labels: Ints, rng: np.random.Generator) -> Model:
    sample = rows[rng.permutation(len(labels))[:_DENSITY_ROWS]]
    model = replace(model, density=fit_density(model.encoding, sample, rng))
    shown = rng.permutation(stratified_sample(labels, _PICTURE_ROWS, rng))[: 2 * _PICTURE_ROWS]
    card = model.card.copy()
    card["importance"] = _importance(model, sample)
    if model.schema.text_slots:
        card["words"] = strongest_words(model, sample)
    card["profile"] = profile_of(model.schema, rows, rng)
    return replace(model, picture=_picture(model, rows[shown], labels[shown], rng), card=card)


def _picture(model: Model, rows: Rows, labels: Ints, rng: np.random.Generator) -> Picture:
    features = model.encoding.encode(rows)
    width = model.encoding.features
    if width > 2:
        origin = features.mean(axis=0)
        axes = principal_axes(features, 2, rng)
    else:
        origin = np.zeros(width)
        axes = np.eye(width, 2)

    scores = model.decision.unshifted(model.scorer.decide(rows)[1])
    is_own = np.arange(scores.shape[1]) == labels[:, None]
    if model.rule == "ovr":
        clearance = np.where(is_own, scores, -scores).min(axis=1)
    else:
        clearance = scores[is_own]
    return Picture(
        origin=origin,
        axes=axes,
        points=features @ axes - origin @ axes,
        labels=labels.astype(np.float64),
        is_support=(clearance < _MARGIN_EDGE).astype(np.float64),
    )


def _importance(model: Model, rows: Rows) -> list[Importance]:
    """The columns with the largest mean absolute contribution."""
    vectors = 1
    if isinstance(model.machine, Rbf):
        vectors = model.machine.vectors.shape[0]
    rows = rows[: int(np.clip(_IMPORTANCE_KERNEL_VALUES // vectors, *_IMPORTANCE_ROWS))]
    contributions: Any = model.explainer.explain(rows, model.scorer.labels(rows)).contributions
    sizes = abs(contributions).mean(axis=0)
    largest = np.argsort(-sizes, kind="stable")[:_LISTED_COLUMNS].tolist()
    return [
        Importance(column=model.schema.name_of(at), contribution=float(sizes[at])) for at in largest
    ]
