"""How far each column of logged rows has moved from training.

The measure is the population stability index, PSI = sum((q - p) * ln(q / p)), over the shares p of
training's rows and q of logged rows in a histogram's bins. Chance alone gives few rows a large
PSI. So what chance is expected to give is taken off, and a column counts as drifted only if a
G-test also says that chance would very rarely give so much.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, xlogy

from ..compute.arrays import Floats
from ..models.card import Histogram
from ..models.columns.rows import Rows
from ..models.inspection.drift import Drift
from ..models.inspection.profile import count, gauges
from ..models.model import Model
from .results import Bin, ColumnDrift

MAX_DRIFT = 0.1  # the usual limit. A mean that moves by a third of a standard deviation passes it

_FALSE_ALARMS = 0.001  # the chance that any of a model's columns passes the test by chance
_EMPTY_BIN_ROWS = 0.5
_DENSITY_ROWS = 6000  # the most from which a version's means were taken


def count_rows(model: Model, rows: Rows, weight: float) -> list[Floats]:
    """The counts of each of the model's histograms. Each row stands for `weight` rows."""
    pairs = zip(model.card.get("profile", []), gauges(model.schema, rows), strict=False)
    return [
        count(histogram, values).astype(np.float64) * weight for histogram, (_, values) in pairs
    ]


def drift_by_histograms(
    model: Model, counts: Sequence[Floats], max_drift: float
) -> dict[str, ColumnDrift]:
    """A column with several histograms takes its largest drift."""
    found = []
    for histogram, logged in zip(model.card.get("profile", []), counts, strict=False):
        psi, chance = _compare(np.array(histogram["counts"]), logged)
        drifted = psi > max_drift and chance < _FALSE_ALARMS / len(counts)
        found.append((histogram["column"], ColumnDrift(psi=psi, drifted=drifted)))
    return _largest_first(found)


def drift_by_means(model: Model, sums: Drift, max_drift: float) -> dict[str, ColumnDrift]:
    """For a version that has no histograms. A normal column whose mean moves by d has PSI d^2."""
    if model.density is None or not sums.rows:
        return {}
    training_rows = min(model.card["data"].get("rows") or _DENSITY_ROWS, _DENSITY_ROWS)
    noise = 1 / sums.rows + 1 / training_rows
    moves = sums.moves(model).tolist()
    found = []
    for column, move in zip(model.schema.columns, moves, strict=False):
        square = move**2
        psi = max(square - column.width * noise, 0.0)
        chance = float(chdtrc(column.width, square / noise))
        drifted = psi > max_drift and chance < _FALSE_ALARMS / len(moves)
        found.append((column.name, ColumnDrift(psi=psi, drifted=drifted)))
    return _largest_first(found)


def named_bins(model: Model, counts: Sequence[Floats], column: str) -> list[Bin]:
    """A column's histogram in training and in the log. Only numbers and categories have one."""
    names = {each.name: each for each in model.schema.columns}
    categories = {each.name: each.values for each in model.schema.categories.values()}
    if column not in names or names[column].kind not in ("number", "category"):
        return []
    profile = model.card.get("profile", [])
    for histogram, logged in zip(profile, counts, strict=False):
        if histogram["column"] == column:
            return _bins(histogram, logged, categories.get(column))
    return []


def _compare(training: Floats, logged: Floats) -> tuple[float, float]:
    """The PSI beyond what chance gives on average, and the chance of a difference this large."""
    counts = np.array([training, logged])
    counts = counts[:, counts.any(axis=0)]
    freedom = counts.shape[1] - 1
    if not freedom:
        return 0.0, 1.0
    rows = counts.sum(axis=1)
    pooled = counts.sum(axis=0) / rows.sum()
    shares = counts / rows[:, None]
    # An empty bin has no logarithm, so it is given part of a row, but never more than its pair.
    floors = np.minimum(_EMPTY_BIN_ROWS / rows[:, None], shares[::-1])
    before, after = np.maximum(shares, floors)
    psi = ((after - before) * np.log(after / before)).sum()
    g_statistic = 2 * xlogy(counts, counts / np.outer(rows, pooled)).sum()
    excess = max(psi - freedom * (1 / rows).sum(), 0.0)
    return float(excess), float(chdtrc(freedom, max(g_statistic, 0.0)))


def _largest_first(found: list[tuple[str, ColumnDrift]]) -> dict[str, ColumnDrift]:
    found.sort(key=lambda pair: (pair[1].drifted, pair[1].psi), reverse=True)
    by_column: dict[str, ColumnDrift] = {}
    for column, drift in found:
        by_column.setdefault(column, drift)
    return by_column


def _bins(histogram: Histogram, logged: Floats, categories: Sequence[str] | None) -> list[Bin]:
    def spell(value: float) -> str:
        if categories is None:
            return f"{value:.6g}"
        return categories[int(value)] if 0 <= value < len(categories) else "unseen"

    names = ["blank", "lower" if categories is None else "unseen"]
    for low, high in zip(histogram["lows"], histogram["highs"], strict=True):
        names.append(spell(low) if low == high else f"{spell(low)} to {spell(high)}")
    names.append("higher" if categories is None else "others")

    training = np.array(histogram["counts"]) / sum(histogram["counts"])
    shares = zip(names, training.tolist(), (logged / logged.sum()).tolist(), strict=True)
    return [
        Bin(name=name, training=before, logged=after)
        for name, before, after in shares
        if before or after
    ]
