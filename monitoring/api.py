"""`svmserve.monitor`, which the command is a thin layer over."""

import os
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import msgspec

from ..errors import InputError
from ..models.store.description import read_schema
from ..models.store.files import check_replaceable, replace_file
from ..models.store.registry import Registry
from ..tables.table import ReadOptions
from .alerts import Thresholds
from .findings import examine
from .labels import LabelFile, read_labels
from .log.location import LogLocation
from .periods import start_of
from .results import Findings


def monitor(
    name: str,
    log: str | os.PathLike[str],
    *,
    labels: Any = None,
    id: str = "id",
    since: str | date | timedelta | None = None,
    min_accuracy: float | None = None,
    max_drift: float | None = None,
    output: str | Path | None = None,
    store: str | Path | None = None,
) -> dict[str, Any]:
    """A model's traffic, accuracy and drift in a prediction log, as `monitor --json` gives them.

    `labels` is a file or data frame with the column `id` and the true labels, besides any feedback
    in the log. `since` is a length such as "7d", or a time. Each threshold that is passed gives an
    entry in "alerts". `output` names an HTML page to write.
    """
    findings = run_monitor(
        name,
        log,
        labels=labels,
        id_column=id,
        reading=ReadOptions(),
        since=since,
        thresholds=Thresholds(min_accuracy=min_accuracy, max_drift=max_drift),
        output=output,
        store=store,
    )
    result: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(findings))
    return result


def run_monitor(
    name: str,
    log: str | os.PathLike[str],
    *,
    labels: Any,
    id_column: str,
    reading: ReadOptions,
    since: str | date | timedelta | None,
    thresholds: Thresholds,
    output: str | Path | None,
    store: str | Path | None,
) -> Findings:
    if ":" in name:
        raise InputError(f"Give a model's name alone, not {name!r}: every version is shown.")
    if output is not None:
        check_replaceable(Path(output), ".html", ".htm")
    start = start_of(since)
    registry = Registry(store)
    target = read_schema(registry.describe(*registry.resolve(name))).target
    file = None
    if labels is not None:
        file = LabelFile(source=labels, id_column=id_column, target=target, reading=reading)
    location = LogLocation(log)
    known = read_labels(location, name, since=start, file=file)
    findings = examine(registry, name, location, labels=known, since=start, thresholds=thresholds)
    if output is not None:
        from .page.render import render  # Jinja is slow to import

        replace_file(Path(output), render(findings).encode())
    return findings
