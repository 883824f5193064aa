"""`svmserve report`."""

from pathlib import Path

from click import command, option

from ..models.store.files import check_replaceable, replace_file
from ..models.store.registry import Registry
from . import options
from .output import announce


@command()
@options.model
@option("--output", "-o", type=options.PATH, default="report.html", help="The file to write.")
@options.store
@options.json
def report(model: str, output: Path, store: str | None, as_json: bool) -> None:
    """Write one self-contained page about a version. It shows some training rows."""
    from ..training.report.page import render

    check_replaceable(output, ".html", ".htm")
    loaded = Registry(store).load(model)
    replace_file(output, render(loaded).encode())
    announce(loaded.name, loaded.version, f"is described in {output}", as_json)
