"""A canary against production.

Only requests that either side could have been given are compared, and only over the time in
which the canary ran. Otherwise an easier week, or a batch job, would pass for a better model.
"""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Literal

from ..compute.intervals import Interval, difference_interval
from .results import Comparison, Side
from .tally import Counted, Outcomes

_HOUR = 60  # in minutes


class Sides:
    """The outcomes of requests for production, by version and by minute."""

    def __init__(self) -> None:
        self._by_role: dict[str, dict[int, dict[int, Outcomes]]] = {
            "production": defaultdict(dict),
            "canary": defaultdict(dict),
        }

    def add(self, counted: Counted) -> None:
        for (role, minute), outcomes in counted.by_minute.items():
            if role in self._by_role:
                minutes = self._by_role[role][counted.version]
                minutes.setdefault(minute, Outcomes()).add(outcomes)

    def compare(self, current_canary: int | None) -> Comparison | None:
        """The current canary, or if there is none, the last one in the log."""
        canaries = self._by_role["canary"]
        version = current_canary
        if version is None:
            version = max(canaries, key=lambda each: (max(canaries[each]), each), default=None)
        if version is None or version not in canaries:
            return None
        period = range(min(canaries[version]), max(canaries[version]) + 1)
        # A canary may have been ended and started again, so hours without its rows do not count.
        hours = {minute // _HOUR for minute in canaries[version]}
        shared = {minute for minute in period if minute // _HOUR in hours}
        rivals = [
            _side(rival, minutes, shared)
            for rival, minutes in self._by_role["production"].items()
            if rival != version
        ]
        production = max(rivals, key=lambda side: side.rows, default=None)
        if production is None or not production.rows:
            return None
        canary = _side(version, canaries[version], shared)
        difference, interval = _difference(canary, production)
        return Comparison(
            start=datetime.fromtimestamp(60 * period.start, UTC),
            end=datetime.fromtimestamp(60 * period.stop, UTC),
            canary=canary,
            production=production,
            difference=difference,
            difference_interval=interval,
            verdict=_verdict(interval),
        )


def _side(version: int, minutes: dict[int, Outcomes], shared: set[int]) -> Side:
    total = Outcomes()
    for minute, outcomes in minutes.items():
        if minute in shared:
            total.add(outcomes)
    return Side(version=version, **total.accuracy_fields())


def _difference(first: Side, second: Side) -> tuple[float | None, Interval | None]:
    if first.accuracy is None or first.accuracy_interval is None:
        return None, None
    if second.accuracy is None or second.accuracy_interval is None:
        return None, None
    interval = difference_interval(
        first.accuracy, first.accuracy_interval, second.accuracy, second.accuracy_interval
    )
    return first.accuracy - second.accuracy, interval


def _verdict(interval: Interval | None) -> Literal["better", "worse", "unclear"]:
    if interval is not None and interval[0] > 0:
        return "better"
    if interval is not None and interval[1] < 0:
        return "worse"
    return "unclear"
