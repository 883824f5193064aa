"""The shapes that one column of numbers may take: a line, and ramps between its quantiles.

Each shape is piecewise linear, so it is given by its values at the column's knots. On ramps, a
squared distance acts like a distance in rank, which lets a kernel find thresholds as a tree does.
"""

from dataclasses import dataclass

import numpy as np

from ...compute.arrays import Array, Floats

_TAILS = (0.002, 0.02)  # further quantiles at each end, where rare classes often lie
_ONE_DEVIATION = (0.16, 0.84)  # the quantiles of a normal distribution
_STRAIGHT = 2.5  # deviations, past which the line grows only as a logarithm
_BENDS = np.array([-12, -5, -_STRAIGHT, _STRAIGHT, 5, 12])
_LOGARITHM_STEPS = np.arange(-_STRAIGHT, _STRAIGHT, 0.25)  # enough knots to follow its curve
_SKEWED = 1.0


@dataclass(frozen=True, kw_only=True)
class Spline:
    knots: Floats  # (knots,), ascending
    line: Floats  # (knots,), with mean 0 and variance 1 over the column
    ramps: Floats  # (knots, ramps), each rising from 0 to 1


def fit_spline(values: Floats, ramps: int) -> Spline:
    """For `values` that have no blanks and are not all equal. It has about `ramps` ramps."""
    distinct, counts = np.unique(values, return_counts=True)
    line = _Line(values, distinct)
    edges = _ramp_edges(distinct, counts, ramps)
    inner = np.concatenate([edges, line.knots()]).clip(distinct[0], distinct[-1])
    knots = np.union1d(inner, distinct[[0, -1]])
    if len(distinct) <= len(knots):
        knots = distinct

    heights = line.at(knots)
    over_column = np.interp(values, knots, heights)
    rises = (knots[:, None] - edges[:-1]) / np.diff(edges)
    return Spline(
        knots=knots,
        line=(heights - over_column.mean()) / over_column.std(),
        ramps=rises.clip(0, 1),
    )


def _ramp_edges(distinct: Floats, counts: Array, ramps: int) -> Floats:
    """Quantiles, in which one very common value, such as zero, takes no more than half a ramp."""
    if not ramps or len(distinct) == 2:
        return distinct[:1]
    counts = np.minimum(counts, max(1, counts.sum() / ramps / 2))
    ranks = (counts.cumsum() - counts / 2) / counts.sum()
    tails = np.array(_TAILS)
    wanted = np.concatenate([tails, np.arange(1, ramps) / ramps, 1 - tails])
    places = np.searchsorted(ranks, wanted).clip(max=len(distinct) - 1)
    return np.unique(distinct[places])


class _Line:
    """A robust z-score, of the logarithm if that makes a skewed, positive column even."""

    def __init__(self, values: Floats, distinct: Floats) -> None:
        self.pedestal = _pedestal(values, distinct)
        values = self._straightened(values)
        low, high = np.quantile(values, _ONE_DEVIATION)
        self.centre = np.median(values)
        self.deviation = (high - low) / 2 or _deviation(values - self.centre)

    def at(self, values: Floats) -> Floats:
        scores = (self._straightened(values) - self.centre) / self.deviation
        straight = scores.clip(-_STRAIGHT, _STRAIGHT)
        heights: Floats = straight + np.sign(scores) * np.log1p(np.abs(scores - straight))
        return heights

    @np.errstate(over="ignore")
    def knots(self) -> Floats:
        if self.pedestal is None:
            return np.asarray(self.centre + self.deviation * _BENDS)
        scores = np.concatenate([_BENDS, _LOGARITHM_STEPS])
        return np.asarray(np.exp(self.centre + self.deviation * scores) - self.pedestal)

    def _straightened(self, values: Floats) -> Floats:
        if self.pedestal is None:
            return values
        return np.log(values + self.pedestal)


def _pedestal(values: Floats, distinct: Floats) -> float | None:
    """What to add to the values before taking their logarithm, or None to take none."""
    if distinct[0] < 0 or len(distinct) == 2:
        return None
    skew = _skew(values)
    if skew < _SKEWED:
        return None
    pedestal = 0.0
    if distinct[0] == 0:
        pedestal = float(distinct[1])
    logarithms = np.log(values + pedestal)
    if np.ptp(logarithms) and _skew(logarithms) < skew / 2:
        return pedestal
    return None


def _skew(values: Floats) -> float:
    centred = values - np.median(values)
    centred -= centred.mean()
    scores = centred / _deviation(centred)
    return float(abs(np.mean(scores * scores * scores)))


def _deviation(centred: Floats) -> float:
    """The root mean square, also of values so small that their squares would vanish."""
    largest = np.abs(centred).max()
    return float(largest * np.sqrt(np.mean((centred / largest) ** 2)))
