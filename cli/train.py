"""`svmserve train`, and the two commands that prepare for it: `examples` and `compile`."""

import os
from dataclasses import fields
from pathlib import Path
from typing import Any

from click import BadParameter, Choice, UsageError, argument, command, option

from ..errors import InputError
from ..models.store.registry import Registry
from ..training.settings import CHOICES, Settings
from . import options, threshold
from .cards import print_version
from .output import progress_bar, say
from .startup import without_pandas

_CHOICE = {name: Choice(values) for name, values in CHOICES.items()}


@command()
@argument("file", required=False, help="The table to learn from, or - for standard input.")
@option("--target", metavar="COLUMN", help="The column to predict.")
@option("--name", help="The model's name. [default: the file's]")
@option("--test", metavar="FILE", help="A labelled file to measure the model on.")
@options.promote
@option("--like", metavar="MODEL", help="Reuse this version's name, columns and options.")
@option("--reset", metavar="OPTION", multiple=True, help="With --like: do not reuse this option.")
@option("--log", metavar="FOLDER|URL", help="With --like: learn from this log's labelled rows.")
@options.labelling
@option("--drop", metavar="COLUMN", multiple=True, help="Leave this column out.")
@option("--number", metavar="COLUMN", multiple=True, help="Use this column, as numbers.")
@option("--category", metavar="COLUMN", multiple=True, help="Use this column, as categories.")
@option("--text", metavar="COLUMN", multiple=True, help="Use this column, as free text.")
@option("--date", metavar="COLUMN", multiple=True, help="Use this column, as dates.")
@option("--vector", metavar="COLUMN", multiple=True, help="Use this column or .npy, as vectors.")
@option("--weight", metavar="COLUMN", help="The column of row weights.")
@option("--group", metavar="COLUMN", help="Rows that share this column share a fold.")
@option("--time", metavar="COLUMN", help="Validate only on rows that are later by this column.")
@option("--features", type=_CHOICE["features"], help="[default: auto, the better kind]")
@option("--kernel", type=_CHOICE["kernel"], help="[default: auto, RBF only if it is better]")
@option("-C", "C", type=float, help="The cost of errors; inf allows none.")
@option("--gamma", type=float, help="The RBF kernel is exp(-gamma d^2).")
@option("--sigma", type=float, help="The RBF width: gamma = 1/(2 sigma^2).")
@option("--scale", type=_CHOICE["scale"], help="[default: standard; none if sparse]")
@option("--loss", type=_CHOICE["loss"], help="Of a linear model. [default: squared-hinge]")
@option("--multiclass", type=_CHOICE["multiclass"], help="[default: ovo; ovr if linear]")
@option("--metric", type=_CHOICE["metric"], help="What the search optimises.")
@option("--class-weight", type=_CHOICE["class_weight"], help="Weigh all classes alike.")
@threshold.decision
@option("--pca", type=int, help="Project onto this many principal components.")
@option("--whiten", is_flag=True, help="Give each component variance 1.")
@option("--budget", type=int, help="Build the RBF model on this many landmarks.")
@option("--seed", type=int, help="For the folds and samples. [default: 0]")
@option("--time-limit", type=float, help="Seconds, after which to stop searching.")
@options.scheduler
@options.reading
@options.store
@options.json
@without_pandas()
def train(file: str | None, id_column: str, as_json: bool, **given: Any) -> None:
    """Tune and train an SVM on a table, and store it as a new version.

    Any of -C, --gamma, --sigma, --scale, --pca, --loss and --multiclass gives the textbook model.
    """
    if file is None and given["log"] is None:
        raise UsageError("Give a FILE to learn from, or --like and --log.")
    threshold.checked_policy(given)
    names = [field.name for field in fields(Settings)]
    settings = {name: given[name] for name in names if given.get(name) is not None}
    try:
        Settings(**settings).resolved()
    except InputError as error:
        raise BadParameter(str(error)) from None

    with progress_bar() as progress:
        from .. import api

        trained = api.train(file, id=id_column, progress=progress, **given)
    print_version(Registry(given["store"]), trained.name, trained.version, as_json)


@command("compile")
@option("--portable", is_flag=True, help="Also for other x86-64 processors, as for an image.")
def compile_all(portable: bool) -> None:
    """Compile every numeric routine now, rather than when it is first used."""
    import pyarrow as pa

    from ..compute.portable import compile_for_every_level
    from ..monitoring.labels import hash_ids
    from ..training.warm_up import warm_up

    warm_up()
    hash_ids(pa.array(["id"]))
    if portable:
        compile_for_every_level()


@command()
@argument("folder", type=options.PATH, default=".", help="By default, the current one.")
def examples(folder: Path) -> None:
    """Write the tables that the manual's examples use, as CSV files."""
    import pyarrow
    import pyarrow.csv

    from ..training.examples import manual_tables

    tables = {folder / name: columns for name, columns in manual_tables().items()}
    for path in tables:
        if os.path.lexists(path):  # it may be the user's own table
            raise InputError(f"{path} already exists, so nothing was written. Name another folder.")

    folder.mkdir(parents=True, exist_ok=True)
    for path, columns in tables.items():
        arrays = {name: pyarrow.array(cells, from_pandas=True) for name, cells in columns.items()}
        table = pyarrow.table(arrays)
        pyarrow.csv.write_csv(table, path)
        say(f"Wrote {path}: {table.num_rows:,} rows of {', '.join(columns)}.")
