"""`svmserve evaluate`."""

from typing import Annotated, Any

from typer import Argument

from ..models.registry import Registry
from . import options
from .cards import drift_rows, print_metrics
from .output import percent, print_json, print_table, say
from .startup import without_pandas

_WIDEST_MATRIX = 30


@without_pandas()
def evaluate(
    models: Annotated[list[str], Argument(help="One or more models.")],
    file: Annotated[str, Argument(help="A table that has the target column.")],
    format: options.Format = None,
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Measure models on a labelled file, side by side."""
    from ..tables.table import ReadOptions
    from ..training.evaluation import evaluate_all

    reading = ReadOptions(format, separator, decimal, encoding, header, sheet)
    loaded = [Registry(store).load(reference) for reference in models]
    results = [
        {"model": model.name, "version": model.version, "classes": model.classes, **metrics}
        for model, metrics in zip(loaded, evaluate_all(loaded, file, reading), strict=True)
    ]
    if as_json:
        print_json({"models": results})
        return
    by_tag = {model.tag: result for model, result in zip(loaded, results, strict=True)}
    print_metrics(by_tag)
    for tag, result in by_tag.items():
        say()
        _print_classes(tag, result)


def _print_classes(tag: str, result: dict[str, Any]) -> None:
    """Each true class's precision and recall, beside its row of the confusion matrix."""
    shown = len(result["classes"]) if len(result["classes"]) <= _WIDEST_MATRIX else 0
    answers = [f"as {label}" for label in result["classes"][:shown]]
    rows = [
        [c["class"], c["rows"], percent(c["precision"]), percent(c["recall"]), *counts[:shown]]
        for c, counts in zip(result["per_class"], result["confusion"], strict=True)
    ]
    print_table([[tag, "rows", "precision", "recall", *answers], *rows])
    print_table(drift_rows(result))
    if unknown := result["unknown_labels"]:
        say(f"Counted as wrong, since the model lacks their class: {', '.join(unknown)}")
    if blanks := result["blank_labels"]:
        say(f"Left out for a blank label: {blanks:,} rows")
