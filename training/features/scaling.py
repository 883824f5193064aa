"""Learning the encoding: how to scale each column, and an optional projection."""

from dataclasses import replace

import numpy as np

from ...compute.arrays import Floats, Matrix, is_dense
from ...errors import InputError
from ...models.columns.encoding import Encoding
from ...models.columns.schema import Schema
from ..settings import Scale, Settings

_PCA_ROWS = 50_000


def learn_encoding(schema: Schema, rows: Matrix, settings: Settings) -> Encoding:
    assert settings.scale is not None
    with np.errstate(over="ignore", invalid="ignore"):
        encoding = (_sparse if schema.sparse_width else _dense)(schema, rows, settings.scale)
    return _with_projection(encoding, rows, settings) if settings.pca else encoding


def total_variance(features: Matrix) -> float:
    """The mean squared distance from the centre, which sets the scale of gamma and of C."""
    if is_dense(features):
        variance = features.var(axis=0).sum()
    else:
        variance = (features.data**2).sum() / features.shape[0] - (features.mean(axis=0) ** 2).sum()
    return float(variance) if variance > 1e-200 else 1.0


def _dense(schema: Schema, rows: Floats, method: Scale) -> Encoding:
    filled = np.where(np.isnan(rows), schema.fills, rows)
    offset, spread = filled.mean(axis=0), filled.std(axis=0)
    if len(huge := np.flatnonzero(~(spread < 1e100))):
        raise InputError(f"The column {schema.names[huge[0]]!r} has numbers too large to train on.")
    if method == "minmax":
        low, high = filled.min(axis=0), filled.max(axis=0)
        offset, spread = (high + low) / 2, (high - low) / 2
    elif method == "none":
        # A column such as a timestamp is still centred, or the intercept could not reach it.
        offset, spread = np.where(np.abs(offset) > 100 * spread, offset, 0), np.ones(len(offset))
    noise = 1e-14 * np.abs(offset) * (method != "none")
    # One-hot features stay 0 or 1: scaling would make a rare category an outlier.
    offset[schema.is_category], spread[schema.is_category] = 0, 1
    return Encoding(schema, offset, _inverse(spread, noise).repeat(np.diff(schema.starts)))


def _sparse(schema: Schema, rows: Matrix, method: Scale) -> Encoding:
    squares = rows.multiply(rows).mean(axis=0)
    if not squares.max() < 1e200:
        raise InputError("The features have numbers too large to train on.")
    spread = np.ones(schema.width)
    if method == "standard":
        spread = np.sqrt((squares - rows.mean(axis=0) ** 2).clip(min=0))
    elif method == "minmax":
        spread = abs(rows).max(axis=0).toarray().ravel()
    return Encoding(schema, np.empty(0), _inverse(spread, 1e-7 * np.sqrt(squares)))


def _inverse(spread: Floats, noise: Floats) -> Floats:
    """A spread no larger than the rounding `noise` is that of a constant, which is not scaled."""
    return 1 / np.where(spread > noise + 1e-100, spread, 1)


def _with_projection(encoding: Encoding, rows: Matrix, settings: Settings) -> Encoding:
    from sklearn.decomposition import PCA

    assert settings.pca is not None
    sample = np.random.default_rng(settings.seed).permutation(rows.shape[0])[:_PCA_ROWS]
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
