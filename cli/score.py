"""`svmserve score`."""

import sys
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import Choice, IntRange, argument, command, option

from ..models.store.registry import Registry
from . import options
from .cards import drift_rows
from .output import percent, print_json, print_table, progress_bar, say
from .startup import without_pandas

if TYPE_CHECKING:
    from ..batch.encoders import OutputFormat

ROWS_REJECTED = 3
_LISTED = 8


@command()
@options.model
@argument("file", help="A file, folder, glob or URL, or - for standard input.")
@option("--output", "-o", default="-", help="A file or URL, or -.")
@option("--scores", is_flag=True, help="Add each class's score.")
@option("--probabilities", is_flag=True, help="Add probabilities.")
@option("--explain", is_flag=True, help="Add each column's contribution.")
@option("--keep", metavar="COLUMN", multiple=True, help="Copy this column to the output.")
@option("--max-errors", type=IntRange(min=0), default=1000, help="Fail if more rows are bad.")
@option("--raw", is_flag=True, help="Leave CSV cells that look like formulas.")
@option(
    "--output-format",
    type=Choice(["csv", "tsv", "jsonl", "parquet"]),
    help="[default: by its name]",
)
@options.scheduler
@options.reading
@options.store
@options.json
@without_pandas()
def score(
    model: str,
    file: str,
    output: str,
    scores: bool,
    probabilities: bool,
    explain: bool,
    keep: tuple[str, ...],
    max_errors: int,
    raw: bool,
    output_format: "OutputFormat | None",
    scheduler: str | None,
    store: Path | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Score files, row for row. The exit code is 3 if some rows were rejected."""
    from ..batch.job import Job, run_job
    from ..tables.table import ReadOptions

    read = ReadOptions(**reading)
    job = Job(model, file, output, keep, scores, probabilities, explain, raw, output_format, read)
    with progress_bar() as progress:
        summary = run_job(job, Registry(store), max_errors, scheduler, progress)
    # When standard output holds the rows, the summary must stay out of them.
    with redirect_stdout(sys.stderr) if output in ("-", "/dev/stdout") else nullcontext():
        (print_json if as_json else _print_summary)(summary)
    if summary["errors"]:
        sys.exit(ROWS_REJECTED)


def _print_summary(summary: dict[str, Any]) -> None:
    tag = f"{summary['model']}:{summary['version']}"
    say(f"{tag} scored {summary['scored']:,} of {summary['rows']:,} rows.")
    classes = sorted(summary["classes"], key=lambda found: -found["rows"])[: 4 * _LISTED]
    rows = [(found["class"], f"{found['rows']:,}", percent(found["share"])) for found in classes]
    for title, cells in summary["by_column"].items():
        worst = sorted(cells, key=cells.get, reverse=True)[:_LISTED]
        where = ", ".join(f"{name} ({cells[name]:,})" for name in worst)
        rows.append((title.replace("_", " "), f"{summary[title]:,}", where))
    rows += drift_rows(summary)
    if summary["resumed"]:
        rows.append(("resumed", f"{summary['resumed']:,}", "rows from an earlier run"))
    if summary["errors"]:
        rows.append(("rejected", f"{summary['errors']:,}", f"first at {summary['first_error']}"))
    print_table(rows, indent=2)
