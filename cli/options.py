"""Arguments and options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from click import Choice, argument, option

Command = TypeVar("Command", bound=Callable[..., Any])

PATH = click.Path(path_type=Path)

model = argument("model", help="NAME (its production version), NAME:3, NAME:latest or NAME:ALIAS.")
store = option(
    "--store",
    metavar="FOLDER",
    envvar="SVMSERVE_STORE",
    show_envvar=True,
    help="The folder or s3:// URL of the models. [default: BentoML's store]",
)
json = option("--json", "as_json", is_flag=True, help="Print JSON.")
promote = option("--promote", is_flag=True, help="Put the version in production.")
scheduler = option("--scheduler", metavar="ADDRESS", help="A Dask scheduler to work on.")

_READING = (
    option(
        "--format",
        type=Choice(["csv", "parquet", "feather", "jsonl", "json", "excel", "libsvm", "npy"]),
        help="The input's format, if its name and first bytes do not show it.",
    ),
    option("--sheet", help="The sheet of a workbook. [default: the first table]"),
    option("--separator", help="The character between the cells of a CSV file."),
    option("--decimal", type=Choice([".", ","]), help="The decimal mark."),
    option("--missing", metavar="TEXT", multiple=True, help="A cell that holds this is a blank."),
    option("--day-first/--month-first", default=None, help="The order of a date like 03/04/2024."),
    option("--encoding", help="The text encoding, such as cp1251."),
    option("--header/--no-header", default=None, help="Whether the file names its columns."),
)


def reading(command: Command) -> Command:
    """Adds an option for each field of `ReadOptions`."""
    for add in reversed(_READING):
        command = add(command)
    return command


_LABELLING = (
    option("--labels", metavar="FILE", help="True labels by id, besides the log's feedback."),
    option("--id", "id_column", metavar="COLUMN", default="id", help="The ids in that file."),
    option("--since", metavar="WHEN", help="Only the log's rows since 12h, 7d or 2026-03-01."),
)


def labelling(command: Command) -> Command:
    """Adds the options that choose a log's rows and their labels."""
    for add in reversed(_LABELLING):
        command = add(command)
    return command
