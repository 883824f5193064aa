"""`svmserve import` and `svmserve export`."""

from pathlib import Path
from typing import Any

from click import BadParameter, argument, command, option

from ..models.store.registry import Registry
from . import options
from .cards import print_version
from .output import announce
from .startup import without_pandas


@command("import")
@argument("file", type=options.PATH, help="From `svmserve export`, or scikit-learn's joblib file.")
@option("--name", help="[default: an export's own name]")
@option("--data", metavar="FILE", help="Labelled rows, for probabilities and ranges.")
@option("--target", metavar="COLUMN", help="The column of --data to predict.")
@options.promote
@options.reading
@options.store
@options.json
def import_model(
    file: Path,
    name: str | None,
    data: str | None,
    target: str | None,
    promote: bool,
    store: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Store an exported model, or convert a fitted scikit-learn SVM.

    From a joblib file, only the classes that can be converted are built. Any other is refused.
    """
    from ..models.store.archives import is_portable, read_portable

    registry = Registry(store)
    if is_portable(file):
        if data:
            raise BadParameter("--data is for scikit-learn models; an export is complete.")
        model = read_portable(file)
    elif not name:
        raise BadParameter("Name the model with --name.")
    else:
        from ..tables.table import ReadOptions

        with without_pandas():  # a pickle that needs it imports it later
            from ..training.importing.load import import_pickle

        registry.check_can_add(name)
        model = import_pickle(file, data, target, ReadOptions(**reading))
    model = registry.add(name or model.name, model)
    if promote:
        registry.promote(model.tag)
    print_version(registry, model.name, model.version, as_json)


@command()
@options.model
@option("--output", "-o", type=options.PATH, required=True, help="A file, such as m.svm.")
@options.store
@options.json
def export(model: str, output: Path, store: str | None, as_json: bool) -> None:
    """Write one version as one portable file."""
    from ..models.store import archives

    name, version = archives.export(Registry(store), model, output)
    announce(name, version, f"is in {output}", as_json)
