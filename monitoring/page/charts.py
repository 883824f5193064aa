"""Where each mark of the page's charts goes. Places are percentages, as in pages/axes.py."""

import math
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import NamedTuple

from ...pages.axes import Axis, Scale, Tick
from ...pages.rendering import COLOURS, GREY
from ..results import ColumnDrift, DayResult, Findings, VersionResult

_MOST_DAYS = 90
_MOST_DAY_TICKS = 4
_BAR_SHARE = 0.8  # of a day's width
_WIDEST_BAR = 16.0


class Bar(NamedTuple):
    x: float
    top: float
    height: float
    colour: str
    title: str


class Point(NamedTuple):
    x: float
    y: float
    span: tuple[float, float] | None  # the top and bottom of its interval
    title: str


class Line(NamedTuple):
    colour: str
    is_dashed: bool
    points: list[Point]


@dataclass(kw_only=True)
class Chart:
    up: Axis
    legend: dict[str, str]  # the colour of each name
    bars: list[Bar] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)


class Days:
    """The last days of the log, as the horizontal axis of every chart."""

    def __init__(self, findings: Findings) -> None:
        last = findings.days[-1].day
        count = min((last - findings.days[0].day).days + 1, _MOST_DAYS)
        self.dates = [last - timedelta(days=back) for back in reversed(range(count))]
        self.results = [found for found in findings.days if found.day >= self.dates[0]]
        self.is_cut = len(self.results) < len(findings.days)
        self.width = 100 / count
        self.bar_width = min(_BAR_SHARE * self.width, _WIDEST_BAR)
        step = math.ceil(count / _MOST_DAY_TICKS)
        named = self.dates[step // 2 :: step]
        self.axis = Axis("day", [Tick(self.x(day), f"{day:%b} {day.day}") for day in named])

        order = [findings.drift_version, *(found.version for found in reversed(findings.versions))]
        self._colours = dict(zip(dict.fromkeys(order), COLOURS, strict=False))
        self.versions = sorted({found.version for found in self.results})
        self.legend = {f"version {version}": self.colour(version) for version in self.versions}

    def x(self, day: date) -> float:
        return ((day - self.dates[0]).days + 0.5) * self.width

    def colour(self, version: int) -> str:
        return self._colours.get(version, GREY)

    def of(self, version: int) -> list[DayResult]:
        return [found for found in self.results if found.version == version]


def traffic(days: Days) -> Chart:
    totals: Counter[date] = Counter()
    for found in days.results:
        totals[found.day] += found.rows
    scale = Scale.around(0, max(totals.values()), least_step=1)
    chart = Chart(up=scale.up("rows", ",.0f"), legend=days.legend)
    for found in reversed(days.results):
        totals[found.day] -= found.rows
        bar = _bar(
            scale,
            days.x(found.day),
            base=totals[found.day],
            size=found.rows,
            colour=days.colour(found.version),
            title=f"{found.day}, version {found.version}: {found.rows:,} rows",
        )
        chart.bars.append(bar)
    return chart


def accuracy(days: Days) -> Chart | None:
    values: list[float] = []
    for found in days.results:
        values += found.accuracy_interval or ()
        if found.promised_accuracy is not None:
            values.append(found.promised_accuracy)
    if not values:
        return None
    scale = Scale.around(min(values), max(values), least_step=0.01)
    chart = Chart(up=scale.up("accuracy", ".0%"), legend=days.legend)
    for position, version in enumerate(days.versions):
        # Versions stand side by side, so that their intervals do not hide one another.
        nudge = ((position + 0.5) / len(days.versions) - 0.5) * days.bar_width / 2
        real = Line(days.colour(version), is_dashed=False, points=[])
        promised = Line(days.colour(version), is_dashed=True, points=[])
        for found in days.of(version):
            x = days.x(found.day) + nudge
            where = f"{found.day}, version {version}"
            if found.promised_accuracy is not None:
                title = f"{where}: {found.promised_accuracy:.1%} promised"
                promised.points.append(Point(x, scale.y(found.promised_accuracy), None, title))
            if found.accuracy is not None and found.accuracy_interval is not None:
                low, high = found.accuracy_interval
                title = f"{where}: {found.accuracy:.1%} of {found.labelled:,} labelled rows"
                span = (scale.y(high), scale.y(low))
                real.points.append(Point(x, scale.y(found.accuracy), span, title))
        chart.lines += [promised, real]
    return chart


def class_shares(days: Days, version: VersionResult) -> Chart:
    """The commonest classes have colours of their own, and the rest share one."""
    commonest = sorted(version.classes, key=lambda found: found.rows, reverse=True)
    colours = dict(zip((found.label for found in commonest), COLOURS, strict=False))
    scale = Scale.around(0, 1, least_step=0.2)
    chart = Chart(up=scale.up("share of rows", ".0%"), legend=dict(colours))
    if len(commonest) > len(colours):
        chart.legend[f"{len(commonest) - len(colours)} more classes"] = GREY
    for found in days.of(version.version):
        shares = {each.label: each.share for each in found.classes}
        others = sum(share for label, share in shares.items() if label not in colours)
        base = 0.0
        for name, colour in chart.legend.items():
            size = shares.get(name, 0.0) if name in colours else others
            title = f"{found.day}, {name}: {size:.1%}"
            bar = _bar(scale, days.x(found.day), base=base, size=size, colour=colour, title=title)
            chart.bars.append(bar)
            base += size
    return chart


def drift_by_day(
    days: Days, version: int, columns: list[str]
) -> dict[str, list[tuple[date, ColumnDrift]]]:
    measured = [found for found in days.of(version) if found.drift]
    return {column: [(found.day, found.drift[column]) for found in measured] for column in columns}


def _bar(scale: Scale, x: float, *, base: float, size: float, colour: str, title: str) -> Bar:
    top = scale.y(base + size)
    return Bar(x, top, scale.y(base) - top, colour, title)
