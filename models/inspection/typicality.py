"""What the training rows were like: their density, and a picture of a few of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...compute.arrays import Floats, Matrix, csr, is_dense, scale_columns, squared_lengths
from ..pickling import PickledAsFields

UNFAMILIAR = 1.0  # the percentile under which a row counts as unlike the training rows
WILD = 20.0  # standard deviations; in a mean, a value further out than this counts as this far

# Added to a log density, so that rounding does not put a row below the many that it ties with.
_TIE_NUDGE = 1e-6


@dataclass(frozen=True, eq=False)
class Subspace(PickledAsFields):
    """Standardises an encoding's plain features, and finds them on their leading axes."""

    mean: Floats  # (features,)
    spread: Floats  # (features,)
    basis: Floats  # (features, k), orthonormal

    def project(self, features: Matrix) -> tuple[Floats, Floats]:
        """Coordinates on the subspace, and squared distances from it.

        The mean is taken off after each product, so sparse rows cost only their nonzeros.
        """
        scaled = scale_columns(features, self._inverse_spread)
        along = scaled @ self.basis - self._centre_along
        squares = squared_lengths(scaled) - 2 * (scaled @ self._centre) + self._centre_square
        return along, (squares - (along**2).sum(axis=1)).clip(min=0)

    @cached_property
    def _inverse_spread(self) -> Floats:
        return 1 / self.spread

    @cached_property
    def _centre(self) -> Floats:
        return self.mean / self.spread

    @cached_property
    def _centre_along(self) -> Floats:
        return self._centre @ self.basis

    @cached_property
    def _centre_square(self) -> float:
        return float(self._centre @ self._centre)


@dataclass(frozen=True, eq=False)
class Density(Subspace):
    """A Gaussian mixture on the subspace.

    The remaining directions share one variance, as in probabilistic PCA, so that a row off the
    subspace is unlikely too.
    """

    noise: Floats  # (1,), the variance off the subspace
    log_weights: Floats  # (components,), with each one's normalising constant
    centres: Floats  # (components, k)
    whiteners: Floats  # (components, k, k)
    quantiles: Floats  # of the log density of rows that the mixture was not fitted to

    @np.errstate(over="ignore", invalid="ignore")
    def log_density(self, features: Matrix) -> Floats:
        """Up to a constant. A row whose numbers overflow gets the lowest finite value."""
        along, off = self.project(features)
        whitened = (along - self.centres[:, None]) @ self.whiteners
        by_component = self.log_weights[:, None] - (whitened**2).sum(axis=2) / 2
        found = np.logaddexp.reduce(by_component, axis=0) - off / (2 * self.noise)
        lowest = np.finfo(np.float64).min
        finite: Floats = np.nan_to_num(found, nan=lowest)
        return finite

    def percentiles(self, features: Matrix) -> Floats:
        """The share of training rows, from 0 to 100, that are no more likely than each row."""
        ranks = np.linspace(0, 100, len(self.quantiles))
        return np.interp(self.log_density(features) + _TIE_NUDGE, self.quantiles, ranks)


def tamed(features: Matrix, mean: Floats, spread: Floats) -> Matrix:
    """With every value brought to within WILD standard deviations of its feature's mean."""
    if is_dense(features):
        return features.clip(mean - WILD * spread, mean + WILD * spread)
    centres = mean[features.indices]
    reach = WILD * spread[features.indices]
    values = features.data.clip(centres - reach, centres + reach)
    return csr((values, features.indices, features.indptr), shape=features.shape)


@dataclass(frozen=True, eq=False)
class Picture:
    """A sample of the training rows on a plane through the machine's features."""

    origin: Floats  # (features,)
    axes: Floats  # (features, 2), orthonormal; the second is zero if there is one feature
    points: Floats  # (rows, 2)
    labels: Floats  # (rows,), class indices
    is_support: Floats  # (rows,), 1 for a row on or inside the margin
