"""The page's HTML."""

from pathlib import Path

from ...pages.rendering import render_page
from .. import wording
from ..results import Findings
from . import charts

_TEMPLATE = Path(__file__).with_name("monitor.html")
_LISTED_COLUMNS = 12


def render(findings: Findings) -> str:
    shown = next((v for v in findings.versions if v.version == findings.drift_version), None)
    columns = list(findings.drift)[:_LISTED_COLUMNS]
    drawn = {}
    if shown is not None:
        days = charts.Days(findings)
        drawn = {
            "days": days,
            "traffic": charts.traffic(days),
            "accuracy": charts.accuracy(days),
            "classes": charts.class_shares(days, shown),
            "drift_by_day": charts.drift_by_day(days, shown.version, columns),
        }
    return render_page(
        _TEMPLATE, found=findings, shown=shown, columns=columns, wording=wording, **drawn
    )
