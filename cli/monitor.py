"""`svmserve monitor`."""

import sys
from pathlib import Path
from typing import Any

from click import argument, command, option

from ..monitoring import wording
from ..monitoring.results import Accuracy, Findings, Period
from . import options
from .output import percent, print_json, print_table, say
from .startup import without_pandas

THRESHOLD_PASSED = 3
_LISTED_DAYS = 14
_LISTED_COLUMNS = 8
_ITEMS_IN_A_CELL = 3
_ACCURACY_TITLES = ("rows", "labelled", "accuracy", "95% interval", "promised")


@command()
@argument("name")
@option("--log", metavar="FOLDER|URL", required=True, help="The log that --log-to wrote.")
@options.labelling
@option("--min-accuracy", type=float, metavar="SHARE", help="Alert under this accuracy.")
@option("--max-drift", type=float, metavar="PSI", help="Alert over this drift; 0.1 is usual.")
@option("--output", "-o", type=options.PATH, help="Also write a page with charts to this file.")
@options.reading
@options.store
@options.json
@without_pandas()
def monitor(
    name: str,
    log: str,
    labels: str | None,
    id_column: str,
    since: str | None,
    min_accuracy: float | None,
    max_drift: float | None,
    output: Path | None,
    store: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Show traffic, accuracy and drift from a log. The exit code is 3 if there is an alert."""
    # Imported here, so that --help loads no numpy.
    from ..monitoring.alerts import Thresholds
    from ..monitoring.api import run_monitor
    from ..tables.table import ReadOptions

    findings = run_monitor(
        name,
        log,
        labels=labels,
        id_column=id_column,
        reading=ReadOptions(**reading),
        since=since,
        thresholds=Thresholds(min_accuracy=min_accuracy, max_drift=max_drift),
        output=output,
        store=store,
    )
    if as_json:
        print_json(findings)
    else:
        _print_summary(findings)
    if findings.alerts:
        sys.exit(THRESHOLD_PASSED)


def _print_summary(findings: Findings) -> None:
    say(wording.extent(findings))
    if findings.rows:
        _print_versions(findings)
        _print_days(findings)
        _print_drift(findings)
    sentences = wording.remarks(findings)
    if findings.canary is not None:
        sentences.insert(0, wording.verdict(findings.model, findings.canary))
    sentences += [f"Alert: {alert.message}" for alert in findings.alerts]
    if sentences:
        say()
    for sentence in sentences:
        say(sentence)


def _print_versions(findings: Findings) -> None:
    table = [["version", *_ACCURACY_TITLES, "in training", "predicted"]]
    for found in findings.versions:
        title = " ".join([str(found.version), *found.roles])
        table.append([title, *_accuracy(found), percent(found.training_accuracy), _shares(found)])
    say()
    print_table(table, indent=2)


def _print_days(findings: Findings) -> None:
    first = sorted({found.day for found in findings.days})[-_LISTED_DAYS:][0]
    table = [["day", "version", *_ACCURACY_TITLES, "drifted"]]
    for found in findings.days:
        if found.day >= first:
            drifted = _some(found.drifted, _ITEMS_IN_A_CELL)
            table.append([str(found.day), str(found.version), *_accuracy(found), drifted])
    say()
    print_table(table, indent=2)


def _print_drift(findings: Findings) -> None:
    if not findings.drift:
        return
    table = [["column", "drift (PSI)", f"in version {findings.drift_version}"]]
    for column, found in list(findings.drift.items())[:_LISTED_COLUMNS]:
        table.append([column, f"{found.psi:.3f}", "drifted" if found.drifted else "steady"])
    say()
    print_table(table, indent=2)


def _accuracy(found: Accuracy) -> list[str]:
    interval = "-"
    if found.accuracy_interval is not None:
        interval = "{:.1%} to {:.1%}".format(*found.accuracy_interval)
    counts = [f"{found.rows:,}", f"{found.labelled:,}"]
    return [*counts, percent(found.accuracy), interval, percent(found.promised_accuracy)]


def _shares(found: Period) -> str:
    commonest = sorted(found.classes, key=lambda each: each.rows, reverse=True)
    return _some([f"{each.label} {each.share:.1%}" for each in commonest], _ITEMS_IN_A_CELL)


def _some(items: list[str], most: int) -> str:
    text = ", ".join(items[:most])
    if len(items) > most:
        return f"{text} and {len(items) - most} more"
    return text
