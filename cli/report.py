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
    from ..compute.threads import small_job
    from ..training.report.page import render

    check_replaceable(output, ".html", ".htm")
    loaded = Registry(store).load(model)
    with small_job(True):  # its charts score a few hundred rows
        page = render(loaded)
    replace_file(output, page.encode())
    announce(loaded.name, loaded.version, f"is described in {output}", as_json)
