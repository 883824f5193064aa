"""What describes the training rows: their density, their picture, the columns' importance."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from ..models.arrays import Floats, Ints, Matrix, is_dense
from ..models.explain import Explainer
from ..models.machines import Rbf
from ..models.model import Model
from ..models.profile import Density, Picture
from . import aside
from .folds import stratified_sample

_DENSITY_ROWS = 6000  # half to fit the mixture, half to rank against
_PICTURE_ROWS = 600
_SUBSPACE = 16
_COMPONENTS = 4
_LEAST_VARIANCE = 0.05  # or a component would collapse onto one value of a one-hot column
_LISTED_COLUMNS = 20


def with_profile(model: Model, rows: Matrix, labels: Ints, rng: np.random.Generator) -> Model:
    sample = rng.permutation(len(labels))[:_DENSITY_ROWS]
    model = replace(model, density=_density(model, rows[sample], rng))
    shown = rng.permutation(stratified_sample(labels, _PICTURE_ROWS, rng))[: 2 * _PICTURE_ROWS]
    picture = _picture(model, rows[shown], labels[shown], rng)
    card = model.card | {"importance": _importance(model, rows[sample])}
    return replace(model, picture=picture, card=card)


def _density(model: Model, rows: Matrix, rng: np.random.Generator) -> Density:
    schema, features = model.schema, replace(model.encoding, projection=None).encode(rows)
    mean = features.mean(axis=0)
    variance = features.var(axis=0) if is_dense(features) else (features**2).mean(axis=0) - mean**2
    if schema.sparse_width:
        variance[:] = variance.max()  # scaled one by one, every rare word would be an outlier
    else:
        is_one_hot = schema.is_category.repeat(np.diff(schema.starts))
        variance[is_one_hot] = (model.encoding.scale[is_one_hot] / 2) ** 2
    spread = np.sqrt(np.where(variance > 1e-26 * variance.max(), variance, 1))

    half = max(2, features.shape[0] // 2)
    fitted, ranked = features[:half], features[-half:]
    basis = _principal_axes(fitted, mean, spread, min(_SUBSPACE, half - 1), rng)
    nothing = np.empty(0)
    density = Density(mean, spread, basis, *[nothing] * 5)
    along, off = density.project(fitted)
    noise = off.mean() / max(1, len(mean) - basis.shape[1])
    noise += _LEAST_VARIANCE * min(1, (along.var(axis=0).sum() + off.mean()) / len(mean) + 1e-9)
    components = int(np.clip(half // (20 * basis.shape[1]), 1, _COMPONENTS))
    mixture = aside.call(_fit_mixture, along, components)
    density = Density(mean, spread, basis, np.array([noise]), *mixture, nothing)
    quantiles = np.quantile(density.log_density(ranked), np.linspace(0, 1, 401), method="weibull")
    return replace(density, quantiles=quantiles)


def _fit_mixture(points: Floats, components: int) -> tuple[Floats, Floats, Floats]:
    """The log weights, centres and whiteners of a `Density`."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    mixture = GaussianMixture(
        components, reg_covar=_LEAST_VARIANCE, init_params="k-means++", max_iter=8, random_state=0
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # a rough fit ranks rows well enough
        mixture.fit(points)
    whiteners = mixture.precisions_cholesky_
    return np.log(mixture.weights_) + np.linalg.slogdet(whiteners)[1], mixture.means_, whiteners


def _principal_axes(
    features: Matrix, mean: Floats, spread: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """Leading axes of (features - mean) / spread by subspace iteration, which keeps rows sparse."""
    axes = rng.normal(size=(len(mean), min(count + 4, len(mean))))
    for _ in range(4):
        axes = np.linalg.qr(axes)[0]
        along = features @ (axes / spread[:, None]) - (mean / spread) @ axes
        basis, axes = (
            axes,
            (features.T @ along - np.outer(mean, along.sum(axis=0))) / spread[:, None],
        )
    turn = np.linalg.eigh(along.T @ along)[1][:, ::-1]
    return np.ascontiguousarray((basis @ turn)[:, :count])


def _picture(model: Model, rows: Matrix, labels: Ints, rng: np.random.Generator) -> Picture:
    features, width = model.encoding.encode(rows), model.encoding.features
    origin, axes = np.zeros(width), np.eye(width, 2)
    if width > 2:
        origin = features.mean(axis=0)
        axes = _principal_axes(features, origin, np.ones(width), 2, rng)
    scores = model.scorer.decide(rows)[1]
    is_own = np.arange(scores.shape[1]) == labels[:, None]
    clearance = np.where(is_own, scores, -scores if model.rule == "ovr" else np.inf).min(axis=1)
    points = features @ axes - origin @ axes
    return Picture(origin, axes, points, labels.astype(float), (clearance < 1.002).astype(float))


def _importance(model: Model, rows: Matrix) -> list[dict[str, Any]]:
    """The columns with the largest mean absolute contribution."""
    vectors = len(model.machine.coefficients.T) if isinstance(model.machine, Rbf) else 1
    rows = rows[: int(np.clip(200_000 // vectors, 50, 200))]
    contributions = Explainer(model).explain(rows, model.scorer.labels(rows)).contributions
    sizes = abs(contributions).mean(axis=0)
    top = np.argsort(-sizes, kind="stable")[:_LISTED_COLUMNS].tolist()
    return [{"column": model.schema.name_of(at), "contribution": float(sizes[at])} for at in top]
