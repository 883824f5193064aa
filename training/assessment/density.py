"""Fitting the density of the training rows, from which typicality and drift are measured."""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from ...compute.arrays import Floats, Matrix, Sparse, csr, dense, nonzeros, scale_columns
from ...models.columns.encoding import Encoding
from ...models.columns.rows import Rows
from ...models.inspection.typicality import WILD, Density, Subspace, tamed

_AXES = 16
_SPARE_AXES = 4  # subspace iteration finds the leading axes sooner with a few more
_POWER_STEPS = 2
_IDLE_AXIS = 1e-10  # an axis with less than this share of the first one's variance is rounding

_COMPONENTS = 4
_ROWS_PER_COMPONENT_AND_AXIS = 20
_MIXTURE_ROUNDS = 5  # a rough fit ranks rows well
_LEAST_VARIANCE = 0.05  # or a component would collapse onto one value of a one-hot column
_QUANTILES = 401

_TAIL_SHARE = 0.01  # of the values, at each end, that may be wild
_FENCE = 3  # a value is wild this many times the others' range beyond them
_ROUNDING = 1e-13  # a spread below this share of the mean is that of a constant


def fit_density(encoding: Encoding, rows: Rows, rng: np.random.Generator) -> Density:
    """Half of the shuffled `rows` fit the mixture, and the other half are ranked by it."""
    features = encoding.plain.encode(rows)
    mean, spread = _standardisation(encoding, features)
    half = max(2, len(rows) // 2)
    fitted = _without_few_wild_rows(features[:half], mean, spread)

    count = min(_AXES, fitted.shape[0] - 1)
    basis = principal_axes(scale_columns(fitted, 1 / spread), count, rng)
    along, off = Subspace(mean=mean, spread=spread, basis=basis).project(fitted)
    mixture = _fit_mixture(along)
    whiteners = mixture.precisions_cholesky_
    density = Density(
        mean=mean,
        spread=spread,
        basis=basis,
        noise=np.array([_noise(along, off, len(mean))]),
        log_weights=np.log(mixture.weights_) + np.linalg.slogdet(whiteners).logabsdet,
        centres=mixture.means_,
        whiteners=whiteners,
        quantiles=np.empty(0),
    )
    ranked = density.log_density(features[-half:])
    quantiles = np.quantile(ranked, np.linspace(0, 1, _QUANTILES), method="weibull")
    return replace(density, quantiles=quantiles)


def principal_axes(features: Matrix, count: int, rng: np.random.Generator) -> Floats:
    """Leading axes by subspace iteration: (features, count). One with no variance is zero.

    The subspace is one of rows, and is centred in place of the features, which stay sparse.
    """
    across = features.T
    along = rng.normal(size=(features.shape[0], min(count + _SPARE_AXES, *features.shape)))
    for _ in range(_POWER_STEPS):
        along = features @ (across @ _centred(along))
        along = np.linalg.qr(_centred(along)).Q
    axes = across @ _centred(along)
    squares, rotation = np.linalg.eigh(axes.T @ axes)
    leading = np.argsort(-squares)[:count]
    squares = squares[leading]
    is_real = squares > _IDLE_AXIS * squares[0] + np.finfo(np.float64).tiny
    unit_axes: Floats = axes @ (rotation[:, leading] / np.sqrt(np.where(is_real, squares, np.inf)))
    return unit_axes


def _without_few_wild_rows(features: Matrix, mean: Floats, spread: Floats) -> Matrix:
    """Even tamed, a lone wild row would stretch a component over all that lies between."""
    tame = tamed(features, mean, spread)
    is_wild = nonzeros(tame != features, axis=1) > 0
    if is_wild.mean() > _TAIL_SHARE:
        return tame
    kept: Matrix = tame[np.flatnonzero(~is_wild)]
    return kept


def _standardisation(encoding: Encoding, features: Matrix) -> tuple[Floats, Floats]:
    """Each plain feature's mean and spread, which a few wild values do not move."""
    schema = encoding.schema
    is_one_hot = np.zeros(schema.features, dtype=bool)
    for first, column in zip(schema.starts, schema.columns, strict=False):
        is_one_hot[first : first + column.width] = column.one_hot
    is_measured = ~is_one_hot
    is_measured[schema.starts[-1] :] = False

    mean = features.mean(axis=0)
    spread = np.zeros(schema.features)
    measured = dense(features[:, np.flatnonzero(is_measured)])
    mean[is_measured], spread[is_measured] = _robust_moments(measured)
    # Scaled by its own spread, every rare category or word would be an outlier.
    spread[is_one_hot] = np.abs(encoding.scale[is_one_hot]) / 2
    if schema.sparse_width:
        first = schema.starts[-1]
        mean[first:], spread[first:] = _sparse_moments(csr(features[:, first:]))
    spread[spread <= _ROUNDING * np.abs(mean)] = 1
    return mean, spread


def _robust_moments(values: Floats) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of each column, leaving wild values out of the second."""
    tail = int(np.ceil(_TAIL_SHARE * len(values)))
    ordered = np.sort(values, axis=0)
    low = ordered[tail]
    high = ordered[-1 - tail]
    # In a column that is nearly constant, the few other values are all that it has to tell.
    fence = np.where(high > low, _FENCE * (high - low), np.inf)
    is_tame = (values >= low - fence) & (values <= high + fence)

    # Measured from a middle value and in a unit of their own, so that no square leaves float64.
    middle = ordered[len(values) // 2]
    deviations = np.where(is_tame, values - middle, 0)
    unit = np.abs(deviations).max(axis=0)
    unit[unit == 0] = 1
    spread = unit * np.std(deviations / unit, axis=0, where=is_tame)
    mean = middle + (values - middle).clip(-WILD * spread, WILD * spread).mean(axis=0)
    return mean, spread


def _sparse_moments(features: Sparse) -> tuple[Floats, float]:
    """Each feature's mean, and the largest standard deviation, with wild values brought in."""
    sizes = np.abs(features.data)
    unit = 1.0
    if sizes.any():
        unit = float(np.quantile(sizes[sizes > 0], 1 - _TAIL_SHARE, method="lower"))
    values = (features.data / unit).clip(-WILD, WILD)
    scaled = csr((values, features.indices, features.indptr), shape=features.shape)
    mean = scaled.mean(axis=0)
    variance = ((scaled**2).mean(axis=0) - mean**2).max()
    return unit * mean, unit * float(np.sqrt(max(variance, 0)))


def _noise(along: Floats, off: Floats, features: int) -> float:
    """The variance of each direction off the subspace, kept above a share of the mean variance."""
    off_variance = off.mean() / max(1, features - along.shape[1])
    mean_variance = (along.var(axis=0).sum() + off.mean()) / features + 1e-9
    return float(off_variance + _LEAST_VARIANCE * min(1, mean_variance))


def _fit_mixture(points: Floats) -> GaussianMixture:
    count, axes = points.shape
    components = int(np.clip(count // (_ROWS_PER_COMPONENT_AND_AXIS * axes), 1, _COMPONENTS))
    mixture = GaussianMixture(
        components,
        reg_covar=_LEAST_VARIANCE,
        init_params="k-means++",
        max_iter=_MIXTURE_ROUNDS,
        random_state=0,
    )
    if components == 1:
        mixture.set_params(init_params="random", max_iter=0)  # fitted as soon as it is started
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return mixture.fit(points)


def _centred(values: Floats) -> Floats:
    centred: Floats = values - values.mean(axis=0)
    return centred
