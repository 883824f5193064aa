"""The `svmserve` command: it parses, calls and prints.

Each command imports what it needs when it runs, so that `--help` and `list` start at once.
"""

import atexit
import gc
import logging
import os
import sys
from typing import Annotated

import typer

from .. import __version__
from ..models.errors import SvmserveError
from . import evaluate, report, score, serve, train, transfer, versions
from .output import printable

app = typer.Typer(
    help="From a table to a tuned, versioned SVM behind a typed HTTP API.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(serve.demo)
app.command()(train.train)
app.command()(serve.serve)
app.command()(score.score)
app.command()(evaluate.evaluate)
app.command()(report.report)
app.command("list")(versions.list_models)
app.command()(versions.show)
app.command()(versions.promote)
app.command()(versions.rollback)
app.command()(versions.unalias)
app.command()(versions.delete)
app.command("import")(transfer.import_model)
app.command()(transfer.export)
app.command("compile")(train.compile_all)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"svmserve {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a progress bar puts its own stream there.
        print(printable(record.getMessage()), file=sys.stderr)


def main() -> None:
    os.environ["BENTOML_DO_NOT_TRACK"] = "true"
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our own threads fill the cores
    # Imports make many objects and no garbage. Collecting costs a tenth of a short command.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    log = logging.getLogger("svmserve")
    log.setLevel(logging.INFO)
    log.handlers = [_ToStderr()]
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="svmserve")
    except SvmserveError as error:
        sys.exit(f"Error: {printable(str(error))}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"Error: {printable(place)}{error.strerror or error}.")
