"""The page's HTML. Jinja escapes every value, and the page loads nothing and runs no script."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .. import wording
from ..results import Findings
from . import charts

_HERE = Path(__file__).parent
_REPORT = _HERE.parent.parent / "training" / "report"  # whose style sheet this page shares
_LISTED_COLUMNS = 12


def render(findings: Findings) -> str:
    templates = Environment(
        loader=FileSystemLoader([_HERE, _REPORT]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": _percent, "count": "{:,}".format}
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
    return templates.get_template("monitor.html").render(
        found=findings, shown=shown, columns=columns, wording=wording, **drawn
    )


def _percent(share: float | None) -> str:
    if share is None:
        return "\N{EN DASH}"
    return f"{share:.1%}"
