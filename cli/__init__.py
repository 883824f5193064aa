"""The `svmserve` command: it parses, calls and prints.

Each command imports what it needs when it runs, so that `--help` and `list` start at once.
"""

import atexit
import gc
import logging
import os
import sys

import click
from click.exceptions import NoArgsIsHelpError

from .. import __version__
from ..errors import SvmserveError
from . import evaluate, report, score, serve, train, transfer, versions
from .output import printable

WRONG_USAGE, INTERRUPTED = 2, 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of use, and not of the alphabet."""
        return list(self.commands)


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
        sys.exit(app(prog_name="svmserve", standalone_mode=False))
    except NoArgsIsHelpError as error:
        error.show()
        sys.exit(WRONG_USAGE)
    except click.UsageError as error:
        click.UsageError(printable(error.format_message()), error.ctx).show()
        sys.exit(WRONG_USAGE)
    except click.Abort as error:
        if not isinstance(error.__cause__, KeyboardInterrupt):
            raise
        sys.exit(INTERRUPTED)
    except SvmserveError as error:
        sys.exit(f"Error: {printable(str(error))}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"Error: {printable(place)}{error.strerror or error}.")
