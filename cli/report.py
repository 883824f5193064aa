"""`svmserve report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ..models.files import check_replaceable, replace_file
from ..models.registry import Registry
from . import options
from .versions import announce


def report(
    model: options.Model,
    output: Annotated[Path, Option("--output", "-o")] = Path("report.html"),
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Write one self-contained page about a version. It shows some training rows."""
    from ..training.report.page import render

    check_replaceable(output, ".html", ".htm")
    loaded = Registry(store).load(model)
    replace_file(output, render(loaded).encode())
    announce(loaded.name, loaded.version, f"is described in {output}", as_json)
