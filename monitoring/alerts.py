"""Which of the user's thresholds the versions that answer for production have passed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..errors import InputError
from ..tables.names import listed
from .results import Alert, VersionResult

_FEWEST_ROWS = 30  # an accuracy of fewer rows is mostly chance


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    min_accuracy: float | None = None
    max_drift: float | None = None

    def __post_init__(self) -> None:
        if self.min_accuracy is not None and not 0 <= self.min_accuracy <= 1:
            raise InputError("The lowest accuracy is a share from 0 to 1, such as 0.9.")
        if self.max_drift is not None and not self.max_drift >= 0:
            raise InputError("The largest drift is a number from 0 up, such as 0.1.")


def find_alerts(
    name: str,
    versions: Sequence[VersionResult],
    thresholds: Thresholds,
    *,
    production: int,
    canary: int | None,
) -> list[Alert]:
    """A threshold that cannot be checked is an alert too, or a broken log would look healthy."""
    if thresholds == Thresholds():
        return []
    serving = [each for each in versions if each.version in (production, canary)]
    if not serving:
        message = f"{name}:{production} is in production, and has no rows in the log."
        return [Alert(kind="silence", version=production, message=message)]
    alerts: list[Alert] = []
    for found in serving:
        tag = f"{name}:{found.version}"
        if thresholds.min_accuracy is not None:
            alerts += _accuracy_alerts(tag, found, thresholds.min_accuracy)
        if thresholds.max_drift is not None:
            alerts += _drift_alerts(tag, found)
    return alerts


def _accuracy_alerts(tag: str, found: VersionResult, lowest: float) -> Iterator[Alert]:
    is_surely_low = found.accuracy_interval is not None and found.accuracy_interval[1] < lowest
    if found.accuracy is not None and (found.labelled >= _FEWEST_ROWS or is_surely_low):
        accuracy = found.accuracy
        message = f"{tag} has an accuracy of {accuracy:.2%} on {found.labelled:,} labelled rows"
    elif found.promised_accuracy is None:
        message = f"{tag} has too few labels to check its accuracy, and no probabilities."
        yield Alert(kind="silence", version=found.version, message=message)
        return
    elif found.rows >= _FEWEST_ROWS:
        accuracy = found.promised_accuracy
        message = f"{tag} has too few labels, and promises an accuracy of {accuracy:.2%}"
    else:
        return
    if accuracy < lowest:
        message += f", which is under {lowest:.2%}."
        yield Alert(kind="accuracy", version=found.version, message=message)


def _drift_alerts(tag: str, found: VersionResult) -> Iterator[Alert]:
    if not found.drift:
        message = f"{tag} has no record of its training columns to check drift against."
        yield Alert(kind="silence", version=found.version, message=message)
    elif found.drifted:
        message = f"{tag} has drift in {listed(found.drifted)}."
        yield Alert(kind="drift", version=found.version, message=message)
