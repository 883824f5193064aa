"""The list of commands, and the one place that turns their errors into messages and exit codes."""

import os
import sys
from typing import NoReturn

import click
from click.exceptions import NoArgsIsHelpError

from .. import __version__
from ..errors import SvmserveError
from . import evaluate, monitor, report, score, serve, threshold, train, transfer, versions
from .output import printable

FAILED = 1
WRONG_USAGE = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of use, and not of the alphabet."""
        return list(self.commands)


@click.group(
    cls=_Commands,
    commands=[
        serve.demo,
        train.examples,
        train.train,
        threshold.threshold,
        serve.serve,
        score.score,
        evaluate.evaluate,
        report.report,
        monitor.monitor,
        versions.list_models,
        versions.show,
        versions.promote,
        versions.rollback,
        versions.unalias,
        versions.delete,
        transfer.import_model,
        transfer.export,
        train.compile_all,
    ],
    context_settings={"show_default": True},
)
@click.version_option(__version__, message="svmserve %(version)s", help="Print the version.")
def app() -> None:
    """From a table to a tuned, versioned SVM behind a typed HTTP API."""


def run() -> NoReturn:
    try:
        try:
            sys.exit(app(prog_name="svmserve", standalone_mode=False))
        finally:
            _flush_output()
    except NoArgsIsHelpError as error:
        error.show()
        sys.exit(WRONG_USAGE)
    except click.UsageError as error:
        click.UsageError(printable(error.format_message()), error.ctx).show()
        sys.exit(WRONG_USAGE)
    except click.Abort as error:
        if error.__cause__ is not None:  # Click wraps Ctrl-C, and any EOFError
            raise
        sys.exit(FAILED)
    except SvmserveError as error:
        sys.exit(f"Error: {printable(str(error))}")
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        sys.exit(FAILED)
    except OSError as error:
        cause = error.strerror or str(error)
        if error.filename:
            cause = f"{error.filename}: {cause}"
        sys.exit(f"Error: {printable(cause)}.")


def _flush_output() -> None:
    """Fail now if the output cannot be written, and not with a traceback as Python exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
