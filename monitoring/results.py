"""What `monitor` finds. These become its JSON, whose keys docs/monitoring.md describes."""

from datetime import date, datetime
from typing import Literal

from msgspec import Struct, field

from ..compute.intervals import Interval


class Accuracy(Struct, kw_only=True):
    rows: int
    labelled: int
    accuracy: float | None  # on the labelled rows
    accuracy_interval: Interval | None
    promised_accuracy: float | None  # the mean probability of the predicted class, on all rows


class ClassResult(Struct, kw_only=True):
    label: str = field(name="class")
    rows: int  # that were predicted to be of it
    share: float
    precision: float | None
    recall: float | None


class ColumnDrift(Struct, kw_only=True):
    psi: float
    drifted: bool


class Period(Accuracy, kw_only=True):
    """One version over some time."""

    version: int
    classes: list[ClassResult]
    drift: dict[str, ColumnDrift]  # by column, the largest first

    @property
    def drifted(self) -> list[str]:
        return [column for column, found in self.drift.items() if found.drifted]


class DayResult(Period, kw_only=True):
    day: date


class VersionResult(Period, kw_only=True):
    roles: list[str] = []  # now: its aliases, "canary", or "deleted"
    training_accuracy: float | None = None
    unfamiliar_share: float | None = None
    unknown_labels: list[str] = []  # which count as wrong


class Side(Accuracy, kw_only=True):
    version: int


class Comparison(Struct, kw_only=True):
    """A canary against production, over the time in which they shared requests."""

    start: datetime
    end: datetime
    canary: Side
    production: Side
    difference: float | None  # the canary's accuracy less production's
    difference_interval: Interval | None
    verdict: Literal["better", "worse", "unclear"]


class Bin(Struct, kw_only=True):
    name: str
    training: float  # the share of rows
    logged: float


class Alert(Struct, kw_only=True):
    kind: Literal["accuracy", "drift", "silence"]
    version: int
    message: str


class Findings(Struct, kw_only=True):
    model: str
    since: datetime | None
    rows: int
    unmatched_labels: int  # whose id no row has
    versions: list[VersionResult]
    days: list[DayResult]
    canary: Comparison | None
    # These three are of production, or if it has no rows, of the version that was logged last.
    drift_version: int | None = None
    drift: dict[str, ColumnDrift] = {}
    histograms: dict[str, list[Bin]] = {}  # of the columns that moved most
    max_drift: float
    alerts: list[Alert]
