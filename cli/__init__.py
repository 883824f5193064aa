"""The `svmserve` command: it parses, calls and prints.

Each command imports what it needs when it runs, so that `--help` and `list` start at once.
"""

import atexit
import gc
import logging
import os
import sys
from typing import Any

import click

from .. import __version__
from ..models.errors import SvmserveError
from . import evaluate, report, score, serve, train, transfer, versions
from .output import printable

INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of use, and not of the alphabet."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)


@click.group(
    cls=_Commands,
    commands=[
        *(serve.demo, train.train, serve.serve, score.score, evaluate.evaluate, report.report),
        *(versions.list_models, versions.show, versions.promote, versions.rollback),
        *(versions.unalias, versions.delete, transfer.import_model, transfer.export),
        train.compile_all,
    ],
    context_settings={"show_default": True},
)
@click.version_option(__version__, message="svmserve %(version)s", help="Print the version.")
def app() -> None:
    """From a table to a tuned, versioned SVM behind a typed HTTP API."""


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
