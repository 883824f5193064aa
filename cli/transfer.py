"""`svmserve import` and `svmserve export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from ..models.registry import Registry
from . import options
from .cards import print_version
from .startup import without_pandas
from .versions import announce


def import_model(
    file: Annotated[Path, Argument(help="From `svmserve export`, or scikit-learn's joblib file.")],
    name: Annotated[str | None, Option(help="[default: an export's own name]")] = None,
    data: Annotated[str | None, Option(help="Labelled rows, for probabilities and ranges.")] = None,
    target: Annotated[str | None, Option(help="The column of --data to predict.")] = None,
    promote: Annotated[bool, Option("--promote", help="Put the version in production.")] = False,
    format: options.Format = None,
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Store an exported model, or convert a fitted scikit-learn SVM.

    A joblib file is unpickled, which runs any code in it. No other command unpickles anything.
    """
    from ..models.portable import is_portable, read_portable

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

        registry.check_free(name)
        reading = ReadOptions(format, separator, decimal, encoding, header, sheet)
        model = import_pickle(file, data, target, reading)
    model = registry.add(name or model.name, model)
    if promote:
        registry.promote(model.tag)
    print_version(registry, model.name, model.version, as_json)


def export(
    model: options.Model,
    output: Annotated[Path, Option("--output", "-o", help="The file to write, such as m.svm.")],
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Write one version as one portable file."""
    from ..models import portable

    announce(*portable.export(Registry(store), model, output), f"is in {output}", as_json)
