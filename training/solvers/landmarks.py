"""A few points that are spread like the rows, by k-means."""

import numpy as np

from ...compute.arrays import Floats, Ints, Matrix, csr, dense, squared_lengths
from ...compute.threads import checkpoint
from .duplicates import distinct_rows
from .learner import check_magnitude

_ROWS_PER_LANDMARK = 16  # k-means sees no more


def landmarks(
    features: Matrix, count: int, *, rounds: int, seed: int, chances: Floats | None = None
) -> Matrix:
    """k-means centres, or the distinct rows themselves if there are no more than `count`.

    Rows with larger `chances` get more of the landmarks.
    """
    if chances is None:
        chances = np.ones(features.shape[0])
    drawn = weighted_order(chances, np.random.default_rng(seed))[: count * _ROWS_PER_LANDMARK]
    sample = features[drawn]
    in_float64 = sample.astype(np.float64)
    check_magnitude(in_float64)
    distinct, _ = distinct_rows(in_float64)
    first_rows: Matrix = in_float64[np.sort(distinct)[:count]]
    if len(distinct) <= count:
        return first_rows

    centres = dense(first_rows)
    for _ in range(rounds):
        checkpoint()
        closeness = sample @ centres.T.astype(sample.dtype)
        closeness -= (squared_lengths(centres) / 2).astype(sample.dtype)
        nearest = closeness.argmax(axis=1)
        sizes = np.bincount(nearest, minlength=count)
        shares = csr((1 / sizes[nearest], (nearest, np.arange(len(drawn)))), (count, len(drawn)))
        centres = np.where(sizes[:, None] > 0, dense(shares @ in_float64), centres)
    return centres


def weighted_order(chances: Floats, rng: np.random.Generator) -> Ints:
    """All the rows, in an order of which each beginning is a weighted sample."""
    arrival_times = rng.exponential(size=len(chances)) / chances
    return np.argsort(arrival_times)


def favouring_rare_classes(labels: Ints, weights: Floats) -> Floats:
    """Chances of being drawn, without which most samples would say little about a rare class."""
    chances: Floats = weights / np.sqrt(np.bincount(labels, weights)[labels])
    return chances
