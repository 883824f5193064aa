"""How sure a measured accuracy is, with 95% confidence.

See Newcombe (1998), "Interval estimation for the difference between independent proportions".
"""

import math
from typing import TypeAlias

Interval: TypeAlias = tuple[float, float]

_Z = 1.96


def share_interval(hits: int, rows: int) -> Interval:
    """Wilson's interval, which holds for few rows and for shares near 0 or 1."""
    centre = (hits + _Z**2 / 2) / (rows + _Z**2)
    reach = _Z * math.sqrt(hits * (rows - hits) / rows + _Z**2 / 4) / (rows + _Z**2)
    return max(centre - reach, 0.0), min(centre + reach, 1.0)


def difference_interval(
    first: float, first_interval: Interval, second: float, second_interval: Interval
) -> Interval:
    """Of first - second, for shares that were measured on different rows."""
    below = math.hypot(first - first_interval[0], second_interval[1] - second)
    above = math.hypot(first_interval[1] - first, second - second_interval[0])
    return first - second - below, first - second + above
