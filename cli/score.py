"""`svmserve score`."""

import sys
from collections import Counter
from contextlib import redirect_stdout
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from click import BadParameter, Choice, IntRange, argument, command, option

from ..models.store.registry import Registry
from . import options
from .cards import drift_rows
from .output import percent, print_json, print_table, progress_bar, say
from .startup import without_pandas

if TYPE_CHECKING:
    from ..batch.encoders import OutputFormat

ROWS_REJECTED = 3
_LISTED_CLASSES = 32
_LISTED_COLUMNS = 8


@command()
@options.model
@argument("file", help="A file, folder, glob or URL, or - for standard input.")
@option("--output", "-o", default="-", help="A file or URL, or -.")
@option("--scores", is_flag=True, help="Add each class's score.")
@option("--probabilities", is_flag=True, help="Add probabilities.")
@option("--explain", is_flag=True, help="Add each column's contribution.")
@option("--top-k", type=IntRange(min=1), metavar="K", help="Add the K best classes.")
@option("--keep", metavar="COLUMN", multiple=True, help="Copy this column to the output.")
@option("--max-errors", type=IntRange(min=0), default=1000, help="Fail if more rows are bad.")
@option("--raw", is_flag=True, help="Leave CSV cells that look like formulas.")
@option(
    "--output-format",
    type=Choice(["csv", "tsv", "jsonl", "parquet"]),
    help="[default: by its name]",
)
@option("--log-to", metavar="FOLDER|URL", help="Also add the rows to this prediction log.")
@option("--id", "id_column", metavar="COLUMN", help="The log's ids. [default: id, if there]")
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
    top_k: int | None,
    keep: tuple[str, ...],
    max_errors: int,
    raw: bool,
    output_format: "OutputFormat | None",
    log_to: str | None,
    id_column: str | None,
    scheduler: str | None,
    store: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Score files, row for row. The exit code is 3 if some rows were rejected."""
    if id_column is not None and log_to is None:
        raise BadParameter("--id is for --log-to. To copy a column to the output, use --keep.")

    from ..batch.job import Job, run_job
    from ..tables.table import ReadOptions

    job = Job(
        model=model,
        source=file,
        output=output,
        keep=keep,
        scores=scores,
        probabilities=probabilities,
        explain=explain,
        top_k=top_k or 0,
        raw=raw,
        output_format=output_format,
        log_to=log_to,
        id_column=id_column,
        reading=ReadOptions(**reading),
    )
    with progress_bar() as progress:
        summary = run_job(
            job, Registry(store), max_errors=max_errors, scheduler=scheduler, progress=progress
        )
    summary_stream = sys.stdout
    if output in ("-", "/dev/stdout"):  # the summary must stay out of the rows
        summary_stream = sys.stderr
    with redirect_stdout(summary_stream):
        if as_json:
            print_json(summary)
        else:
            _print_summary(summary)
    if summary["errors"]:
        sys.exit(ROWS_REJECTED)


def _print_summary(summary: dict[str, Any]) -> None:
    tag = f"{summary['model']}:{summary['version']}"
    say(f"{tag} scored {summary['scored']:,} of {summary['rows']:,} rows.")
    classes = sorted(summary["classes"], key=itemgetter("rows"), reverse=True)
    commonest = classes[:_LISTED_CLASSES]
    rows = [(found["class"], f"{found['rows']:,}", percent(found["share"])) for found in commonest]
    if "unsure" in summary:
        rows.append(("unsure", f"{summary['unsure']:,}", "rows below the version's probability"))
    for title, cells in summary["by_column"].items():
        worst = Counter(cells).most_common(_LISTED_COLUMNS)
        where = ", ".join(f"{name} ({count:,})" for name, count in worst)
        rows.append((title.replace("_", " "), f"{summary[title]:,}", where))
    rows += drift_rows(summary)
    if summary["passed_over"]:
        rows.append(("passed over", f"{summary['passed_over']:,}", "lines that are not data"))
    if summary["resumed"]:
        rows.append(("resumed", f"{summary['resumed']:,}", "rows from an earlier run"))
    if summary["errors"]:
        rows.append(("rejected", f"{summary['errors']:,}", f"first at {summary['first_error']}"))
    print_table(rows, indent=2)
