"""What describes the training rows: their density, their picture, the columns' importance."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...compute.arrays import Floats, Ints, Matrix, is_dense, scale_columns
from ...models.inspection.typicality import Density, Picture
from ...models.model import Model
from ...models.svm.machines import Rbf
from .. import aside
from ..selection.folds import stratified_sample

_DENSITY_ROWS = 6000  # half to fit the mixture, half to rank against
_PICTURE_ROWS = 600
_SUBSPACE = 16
_POWER_STEPS = 2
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
    basis = _principal_axes(scale_columns(fitted, 1 / spread), min(_SUBSPACE, half - 1), rng)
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
    from sklearn.mixture import GaussianMixture

    # One component is fitted as soon as it is started, and a rough fit of more ranks rows well.
    start, rounds = ("k-means++", 5) if components > 1 else ("random", 0)
    mixture = GaussianMixture(
        components, reg_covar=_LEAST_VARIANCE, init_params=start, max_iter=rounds, random_state=0
    )
    with aside.roughly():
        mixture.fit(points)
    whiteners = mixture.precisions_cholesky_
    return np.log(mixture.weights_) + np.linalg.slogdet(whiteners)[1], mixture.means_, whiteners


def _principal_axes(features: Matrix, count: int, rng: np.random.Generator) -> Floats:
    """Leading axes by subspace iteration: (features, count). One with no variance is zero.

    The subspace is one of rows, and is centred in place of the features, which stay sparse.
    """
    across = features.T
    along = rng.normal(size=(features.shape[0], min(count + 4, *features.shape)))
    for _ in range(_POWER_STEPS):
        along = features @ (across @ (along - along.mean(axis=0)))
        along = np.linalg.qr(along - along.mean(axis=0))[0]
    axes = across @ (along - along.mean(axis=0))
    squares, turn = (part[..., ::-1][..., :count] for part in np.linalg.eigh(axes.T @ axes))
    lengths = np.sqrt(np.where(squares > 1e-10 * squares[0] + 1e-200, squares, np.inf))
    found: Floats = axes @ (turn / lengths)
    return found


def _picture(model: Model, rows: Matrix, labels: Ints, rng: np.random.Generator) -> Picture:
    features, width = model.encoding.encode(rows), model.encoding.features
    origin, axes = np.zeros(width), np.eye(width, 2)
    if width > 2:
        origin = features.mean(axis=0)
        axes = _principal_axes(features, 2, rng)
    scores = model.scorer.decide(rows)[1]
    is_own = np.arange(scores.shape[1]) == labels[:, None]
    clearance = np.where(is_own, scores, -scores if model.rule == "ovr" else np.inf).min(axis=1)
    points = features @ axes - origin @ axes
    return Picture(origin, axes, points, labels.astype(float), (clearance < 1.002).astype(float))


def _importance(model: Model, rows: Matrix) -> list[dict[str, Any]]:
    """The columns with the largest mean absolute contribution."""
    vectors = len(model.machine.coefficients.T) if isinstance(model.machine, Rbf) else 1
    rows = rows[: int(np.clip(200_000 // vectors, 50, 200))]
    contributions = model.explainer.explain(rows, model.scorer.labels(rows)).contributions
    sizes = abs(contributions).mean(axis=0)
    top = np.argsort(-sizes, kind="stable")[:_LISTED_COLUMNS].tolist()
    return [{"column": model.schema.name_of(at), "contribution": float(sizes[at])} for at in top]
