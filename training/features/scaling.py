"""Learning the encoding: how to scale each column, and an optional projection."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...compute.arrays import Array, Floats, Matrix, Sparse, is_dense
from ...errors import InputError
from ...models.columns.blocks import fill_blanks
from ...models.columns.encoding import Encoding
from ...models.columns.number import Number
from ...models.columns.rows import Rows
from ...models.columns.schema import Schema
from ...models.columns.vector import Vector
from ...models.text.vocabulary import Vocabulary
from ..settings import Scale, Settings

_PCA_ROWS = 50_000
_NO_VARIANCE = 1e-200
_WIDEST_RANGE = 1e100
_NARROWEST_RANGE = 1e-300  # whose inverse is still finite
_ROUNDING_STEPS = 2  # values no further apart are one number, written in two ways
_FAR_FROM_ZERO = 100  # standard deviations


def learn_encoding(
    schema: Schema,
    rows: Rows,
    settings: Settings,
    vocabularies: Mapping[str, Sequence[Vocabulary]] | None = None,
) -> Encoding:
    """`vocabularies` are those of the text columns, by name."""
    assert settings.scale is not None
    with np.errstate(over="ignore", invalid="ignore"):
        offset, scale = _of_cells(schema, rows.cells, settings.scale)
        if rows.sparse is not None:
            scale = np.append(scale, _of_sparse_features(rows.sparse, settings.scale))
    encoding = Encoding(schema=schema, offset=offset, scale=scale)
    if vocabularies:
        by_position = {at: vocabularies[schema.names[at]] for at in schema.text_slots}
        encoding = replace(encoding, vocabularies=by_position)
    if settings.pca:
        return _with_projection(encoding, rows, settings)
    return encoding


def total_variance(features: Matrix) -> float:
    """The mean squared distance from the centre, which sets the scale of gamma and of C."""
    if is_dense(features):
        variance = features.var(axis=0).sum()
    else:
        variance = (features.data**2).sum() / features.shape[0] - (features.mean(axis=0) ** 2).sum()
    return float(variance) if variance > _NO_VARIANCE else 1.0


def _of_cells(schema: Schema, cells: Array, method: Scale) -> tuple[Floats, Floats]:
    """The offset of each cell, and the scale of each plain feature."""
    filled = fill_blanks(cells, schema.fills)
    low = filled.min(axis=0).astype(np.float64)
    high = filled.max(axis=0).astype(np.float64)
    too_large = np.flatnonzero(~(high - low < _WIDEST_RANGE))
    if len(too_large):
        name = schema.names[np.searchsorted(schema.cell_starts, too_large[0], side="right") - 1]
        raise InputError(f"The column {name!r} has numbers too large to train on.")
    is_constant = high - low <= _ROUNDING_STEPS * np.spacing(np.abs(high)) + _NARROWEST_RANGE
    ranges = np.where(is_constant, 1, high - low)
    # Measured within the range, a tiny spread does not vanish, nor one beside a huge mean drown.
    within = (filled - low) / ranges
    offset = low + within.mean(axis=0) * ranges
    spread = within.std(axis=0) * ranges

    if method == "minmax":
        offset = (high + low) / 2
        spread = ranges / 2
    elif method == "none":
        # A column such as a timestamp is still centred, or the intercept could not reach it.
        offset = np.where(np.abs(offset) > _FAR_FROM_ZERO * spread, offset, 0)
    spread[is_constant] = 0

    spreads = np.ones(len(schema.columns))
    for at, column in enumerate(schema.columns):
        own = slice(schema.cell_starts[at], schema.cell_starts[at + 1])
        if not isinstance(column, Number | Vector):
            # One-hot features stay 0 or 1: scaling would make a rare category an outlier.
            offset[own] = 0
        elif method != "none":
            # A vector keeps its angles, and in all it varies as much as one number does.
            spreads[at] = math.hypot(*spread[own]) or 1
    return offset, (1 / spreads).repeat(np.diff(schema.starts))


def _of_sparse_features(features: Sparse, method: Scale) -> Floats:
    squares = features.multiply(features).mean(axis=0)
    if not squares.max() < _WIDEST_RANGE**2:
        raise InputError("The features have numbers too large to train on.")
    if method == "none":
        return np.ones(features.shape[1])
    if method == "standard":
        spread = np.sqrt((squares - features.mean(axis=0) ** 2).clip(min=0))
    else:
        spread = abs(features).max(axis=0).toarray().ravel()
    # A spread no larger than the rounding of its square is that of a constant.
    return 1 / np.where(spread > 1e-7 * np.sqrt(squares), spread, 1)


def _with_projection(encoding: Encoding, rows: Rows, settings: Settings) -> Encoding:
    from sklearn.decomposition import PCA

    assert settings.pca is not None
    sample = np.random.default_rng(settings.seed).permutation(len(rows))[:_PCA_ROWS]
    features = encoding.encode(rows[np.sort(sample)])
    most = min(features.shape) - (not is_dense(features))
    if settings.pca > most:
        raise InputError(f"--pca can be at most {most} for this table.")
    pca = PCA(settings.pca, random_state=settings.seed).fit(features)
    projection = pca.components_.T
    if settings.whiten:
        # A component with no variance is rounding noise, which whitening must not blow up.
        variance = pca.explained_variance_
        is_real = variance > 1e-12 * variance[0]
        projection = projection / np.sqrt(np.where(is_real, variance, np.inf))
    return replace(encoding, projection=np.ascontiguousarray(projection))
