"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Model = Annotated[
    str, Argument(help="NAME (its production version), NAME:3, NAME:latest or NAME:ALIAS.")
]
Store = Annotated[
    Path | None,
    Option(envvar="SVMSERVE_STORE", help="The folder of models. [default: BentoML's store]"),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]

Format = Annotated[
    Literal["csv", "parquet", "jsonl", "excel", "libsvm"] | None,
    Option(help="The input's format, if its name and first bytes do not show it."),
]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook. [default: the first]")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to work on.")]
Separator = Annotated[str | None, Option(help="The character between the cells of a CSV file.")]
Decimal = Annotated[Literal[".", ","] | None, Option(help="The decimal mark.")]
Encoding = Annotated[str | None, Option(help="The text encoding, such as cp1251.")]
Header = Annotated[bool | None, Option(help="Whether the file names its columns.")]
