"""`svmserve train`."""

from dataclasses import fields
from typing import Annotated

from typer import Argument, BadParameter, Context, Option

from ..models.errors import InputError
from ..models.registry import Registry
from ..training.settings import ClassWeight, Kernel, Loss, Metric, Multiclass, Scale, Settings
from . import options
from .cards import print_version
from .output import progress_bar
from .startup import without_pandas

Columns = list[str] | None


@without_pandas()
def train(
    context: Context,
    file: Annotated[str, Argument(help="The table to learn from, or - for standard input.")],
    target: Annotated[str | None, Option(help="The column to predict.")] = None,
    name: Annotated[str | None, Option(help="The model's name. [default: the file's]")] = None,
    test: Annotated[str | None, Option(help="A labelled file to measure the model on.")] = None,
    promote: Annotated[bool, Option("--promote", help="Put the version in production.")] = False,
    drop: Annotated[Columns, Option(help="Leave this column out.")] = None,
    number: Annotated[Columns, Option(help="Use this column, as numbers.")] = None,
    category: Annotated[Columns, Option(help="Use this column, as categories.")] = None,
    weight: Annotated[str | None, Option(help="The column of row weights.")] = None,
    group: Annotated[str | None, Option(help="Rows that share this column share a fold.")] = None,
    kernel: Annotated[Kernel, Option(help="auto takes linear unless RBF is better.")] = "auto",
    C: Annotated[float | None, Option("-C", help="The cost of errors; inf allows none.")] = None,
    gamma: Annotated[float | None, Option(help="The RBF kernel is exp(-gamma d^2).")] = None,
    sigma: Annotated[float | None, Option(help="The RBF width: gamma = 1/(2 sigma^2).")] = None,
    scale: Annotated[Scale | None, Option(help="[default: standard; none if sparse]")] = None,
    loss: Annotated[Loss | None, Option(help="Of a linear model. [default: squared-hinge]")] = None,
    multiclass: Annotated[Multiclass | None, Option(help="[default: ovo; ovr if linear]")] = None,
    metric: Annotated[Metric | None, Option(help="What the search maximises.")] = None,
    class_weight: Annotated[ClassWeight | None, Option(help="Weigh all classes alike.")] = None,
    min_recall: Annotated[
        str | None, Option(metavar="CLASS=R", help="Move the boundary to reach this recall.")
    ] = None,
    pca: Annotated[int | None, Option(help="Project onto this many principal components.")] = None,
    whiten: Annotated[bool, Option("--whiten", help="Give each component variance 1.")] = False,
    budget: Annotated[
        int | None, Option(help="Build the RBF model on this many landmarks.")
    ] = None,
    seed: Annotated[int, Option(help="For the folds and samples.")] = 0,
    time_limit: Annotated[
        float | None, Option(help="Seconds, after which to stop searching.")
    ] = None,
    scheduler: options.Scheduler = None,
    format: options.Format = None,
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Tune and train an SVM on a table, and store it as a new version."""
    given = {key: value for key, value in context.params.items() if value is not None}
    del given["file"], given["as_json"]
    if min_recall:
        given["min_recall"] = _class_and_recall(min_recall)
    try:
        Settings(**{f.name: given[f.name] for f in fields(Settings) if f.name in given}).resolved()
    except InputError as error:
        raise BadParameter(str(error)) from None

    from ..training.aside import sklearn_aside

    with sklearn_aside(), progress_bar() as progress:
        from .. import api

        trained = api.train(file, progress=progress, **given)
    print_version(Registry(store), trained.name, trained.version, as_json)


def compile_all() -> None:
    """Compile every numeric routine now, rather than when it is first used."""
    from ..training.warm_up import warm_up

    warm_up()


def _class_and_recall(text: str) -> tuple[str, float]:
    label, _, recall = text.rpartition("=")
    try:
        return label, float(recall)
    except ValueError:
        raise BadParameter("--min-recall takes CLASS=R, such as Yes=0.9.") from None
