"""`svmserve score`."""

import sys
from contextlib import nullcontext, redirect_stdout
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

from ..models.registry import Registry
from . import options
from .cards import drift_rows
from .output import percent, print_json, print_table, progress_bar, say
from .startup import without_pandas

ROWS_REJECTED = 3
_LISTED = 8


@without_pandas()
def score(
    model: options.Model,
    file: Annotated[str, Argument(help="A file, folder, glob or URL, or - for standard input.")],
    output: Annotated[str, Option("--output", "-o", help="A file or URL, or -.")] = "-",
    scores: Annotated[bool, Option("--scores", help="Add each class's score.")] = False,
    probabilities: Annotated[bool, Option("--probabilities", help="Add probabilities.")] = False,
    explain: Annotated[bool, Option("--explain", help="Add each column's contribution.")] = False,
    keep: Annotated[list[str] | None, Option(help="Copy this column to the output.")] = None,
    max_errors: Annotated[int, Option(min=0, help="Fail if more rows are bad.")] = 1000,
    raw: Annotated[bool, Option("--raw", help="Leave CSV cells that look like formulas.")] = False,
    output_format: Annotated[
        Literal["csv", "tsv", "jsonl", "parquet"] | None, Option(help="[default: by its name]")
    ] = None,
    scheduler: options.Scheduler = None,
    format: options.Format = None,
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Score files, row for row. The exit code is 3 if some rows were rejected."""
    from ..batch.job import Job, run_job
    from ..tables.table import ReadOptions

    reading = ReadOptions(format, separator, decimal, encoding, header, sheet)
    job = Job(
        model, file, output, keep or (), scores, probabilities, explain, raw, output_format, reading
    )
    with progress_bar() as progress:
        summary = run_job(job, Registry(store), max_errors, scheduler, progress)
    # When standard output holds the rows, the summary must stay out of them.
    with redirect_stdout(sys.stderr) if output in ("-", "/dev/stdout") else nullcontext():
        (print_json if as_json else _print_summary)(summary)
    if summary["errors"]:
        raise Exit(ROWS_REJECTED)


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
