"""One pass over a model's log, and all that `monitor` says about it."""

from collections import Counter, defaultdict
from datetime import date, datetime
from typing import Any

from ..models.columns.spelling import cell_text
from ..models.inspection.drift import Drift
from ..models.model import Model
from ..models.store.registry import PRODUCTION, Registry
from .alerts import Thresholds, find_alerts
from .canary import Sides
from .drift import MAX_DRIFT, drift_by_histograms, drift_by_means, named_bins
from .labels import Labels
from .log.location import LogLocation
from .log.reader import map_tables
from .results import Bin, ClassResult, DayResult, Findings, VersionResult
from .tally import RowCounter, Tally, share

_CHARTED_COLUMNS = 4
_LISTED_LABELS = 20


def examine(
    registry: Registry,
    name: str,
    log: LogLocation,
    *,
    labels: Labels,
    since: datetime | None,
    thresholds: Thresholds,
) -> Findings:
    aliases = registry.aliases(name)
    canary = registry.canary(name)
    canary_version = canary.version if canary else None
    max_drift = MAX_DRIFT if thresholds.max_drift is None else thresholds.max_drift

    counter = RowCounter(registry, name, labels)
    by_day: dict[tuple[date, int], Tally] = defaultdict(Tally)
    by_version: dict[int, Tally] = defaultdict(Tally)
    sums: dict[int, Drift] = defaultdict(Drift)
    sides = Sides()
    for parts in map_tables(counter.count, log, "predictions", name, since):
        for counted in parts:
            by_day[counted.day, counted.version].add(counted.tally)
            by_version[counted.version].add(counted.tally)
            sums[counted.version].add(counted.sums)
            sides.add(counted)

    days = [
        DayResult(day=day, version=version, **_period(counter.model(version), tally, max_drift))
        for (day, version), tally in sorted(by_day.items())
    ]
    versions = {}
    for version, tally in sorted(by_version.items()):
        found = _version(version, counter.model(version), tally, sums[version], max_drift)
        found.roles += [alias for alias, named in aliases.items() if named == version]
        if version == canary_version:
            found.roles.append("canary")
        versions[version] = found

    production = aliases[PRODUCTION]
    alerts = find_alerts(
        name, list(versions.values()), thresholds, production=production, canary=canary_version
    )
    shown = versions.get(production)
    if shown is None and days:
        shown = versions[days[-1].version]
    findings = Findings(
        model=name,
        since=since,
        rows=sum(found.rows for found in versions.values()),
        unmatched_labels=labels.unmatched,
        versions=list(versions.values()),
        days=days,
        canary=sides.compare(canary_version),
        max_drift=max_drift,
        alerts=alerts,
    )
    if shown is not None:
        findings.drift_version = shown.version
        findings.drift = shown.drift
        model = counter.model(shown.version)
        findings.histograms = _histograms(model, by_version[shown.version], list(shown.drift))
    return findings


def _version(
    version: int, model: Model | None, tally: Tally, sums: Drift, max_drift: float
) -> VersionResult:
    found = VersionResult(version=version, **_period(model, tally, max_drift))
    if model is None:
        found.roles.append("deleted")
        return found
    if not tally.histograms:
        found.drift = drift_by_means(model, sums, max_drift)
    metrics = model.card["metrics"]
    found.training_accuracy = (metrics.get("test") or metrics.get("cv") or {}).get("accuracy")
    found.unfamiliar_share = sums.summary(model)["unfamiliar_share"]
    labels = {label for _, label in tally.pairs if label is not None}
    found.unknown_labels = sorted(labels - set(map(cell_text, model.classes)))[:_LISTED_LABELS]
    return found


def _period(model: Model | None, tally: Tally, max_drift: float) -> dict[str, Any]:
    """The fields that a day and a version share."""
    fields = tally.outcomes.accuracy_fields()
    if model is None:
        predicted = sorted({prediction for prediction, _ in tally.pairs})
        return {**fields, "classes": _classes(predicted, tally), "drift": {}}
    return {
        **fields,
        "classes": _classes([cell_text(label) for label in model.classes], tally),
        "drift": drift_by_histograms(model, tally.histograms, max_drift),
    }


def _classes(classes: list[str], tally: Tally) -> list[ClassResult]:
    predicted: Counter[str] = Counter()
    judged: Counter[str] = Counter()  # the predictions that have a label
    actual: Counter[str] = Counter()
    for (prediction, label), rows in tally.pairs.items():
        predicted[prediction] += rows
        if label is not None:
            judged[prediction] += rows
            actual[label] += rows
    return [
        ClassResult(
            label=label,
            rows=predicted[label],
            share=predicted[label] / tally.outcomes.rows,
            precision=share(tally.pairs[label, label], judged[label]),
            recall=share(tally.pairs[label, label], actual[label]),
        )
        for label in classes
    ]


def _histograms(model: Model | None, tally: Tally, columns: list[str]) -> dict[str, list[Bin]]:
    histograms = {}
    if model is not None:
        for column in columns[:_CHARTED_COLUMNS]:
            bins = named_bins(model, tally.histograms, column)
            if bins:
                histograms[column] = bins
    return histograms
