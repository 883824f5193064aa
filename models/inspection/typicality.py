"""What the training rows were like: their density, and a picture of a few of them."""

from dataclasses import dataclass

import numpy as np

from ...compute.arrays import Floats, Matrix, scale_columns, squared_lengths
from ..columns.schema import Schema

UNFAMILIAR = 1.0  # the percentile under which a row counts as unlike the training rows


@dataclass(frozen=True, eq=False)
class Density:
    """A Gaussian mixture over the standardised one-hot features.

    Its components live on the leading principal components. The remaining directions share one
    variance, as in probabilistic PCA, so that a row off that subspace is unlikely too.
    """

    mean: Floats  # (features,)
    spread: Floats  # (features,)
    basis: Floats  # (features, k), orthonormal
    noise: Floats  # (1,), the variance off the subspace
    log_weights: Floats  # (components,), with each one's normalising constant
    centres: Floats  # (components, k)
    whiteners: Floats  # (components, k, k)
    quantiles: Floats  # of the log density of rows that the mixture was not fitted to

    def project(self, features: Matrix) -> tuple[Floats, Floats]:
        """Coordinates on the subspace, and squared distances from it. Sparse rows stay sparse."""
        scaled, shift = scale_columns(features, 1 / self.spread), self.mean / self.spread
        along = scaled @ self.basis - shift @ self.basis
        lengths = squared_lengths(scaled) - 2 * (scaled @ shift) + shift @ shift
        return along, (lengths - (along**2).sum(axis=1)).clip(min=0)

    def log_density(self, features: Matrix) -> Floats:
        along, off = self.project(features)
        whitened = (along - self.centres[:, None]) @ self.whiteners
        each = self.log_weights[:, None] - (whitened**2).sum(axis=2) / 2
        found: Floats = np.logaddexp.reduce(each, axis=0) - off / (2 * self.noise)
        return found

    @np.errstate(over="ignore", invalid="ignore")
    def percentiles(self, features: Matrix) -> Floats:
        """The share of training rows, from 0 to 100, that are no more likely than each row."""
        # The nudge keeps a row that ties with many others from falling below them by rounding.
        found = np.nan_to_num(self.log_density(features), nan=-np.inf) + 1e-6
        return np.interp(found, self.quantiles, np.linspace(0, 100, len(self.quantiles)))

    def shifts(self, schema: Schema, mean: Floats) -> dict[str, float]:
        """The five columns whose `mean` features lie furthest from training's, in deviations."""
        squares = np.nan_to_num(((mean - self.mean) / self.spread).clip(-1e100, 1e100)) ** 2
        if not schema.sparse_width:
            squares = np.add.reduceat(squares, schema.starts[:-1])
        moved = np.sqrt(squares)
        return {schema.name_of(at): float(moved[at]) for at in np.argsort(-moved)[:5].tolist()}


@dataclass(frozen=True, eq=False)
class Picture:
    """A sample of the training rows on a plane through the machine's features."""

    origin: Floats  # (features,)
    axes: Floats  # (features, 2), orthonormal; the second is zero if there is one feature
    points: Floats  # (rows, 2)
    labels: Floats  # (rows,), class indices
    is_support: Floats  # (rows,), 1 for a row on or inside the margin
