"""`svmserve evaluate`."""

from typing import Any

from click import argument, command

from ..models.store.registry import Registry
from . import options
from .cards import drift_rows, print_metrics
from .output import percent, print_json, print_table, say
from .startup import without_pandas

_MOST_CLASSES_IN_A_MATRIX = 30


@command()
@argument("models", nargs=-1, required=True, help="One or more models.")
@argument("file", help="A file, folder, glob or URL that has the target column.")
@options.reading
@options.store
@options.json
@without_pandas()
def evaluate(
    models: tuple[str, ...], file: str, store: str | None, as_json: bool, **reading: Any
) -> None:
    """Measure models on a labelled file, side by side."""
    # Imported here, so that --help loads no numpy.
    from ..tables.table import ReadOptions
    from ..training.assessment.evaluation import evaluate_all

    registry = Registry(store)
    loaded = [registry.load(reference) for reference in models]
    measured = evaluate_all(loaded, file, ReadOptions(**reading))
    results = [
        {"model": model.name, "version": model.version, "classes": model.classes, **metrics}
        for model, metrics in zip(loaded, measured, strict=True)
    ]
    if as_json:
        print_json({"models": results})
        return
    by_tag = {model.tag: result for model, result in zip(loaded, results, strict=True)}
    print_metrics(by_tag)
    for tag, result in by_tag.items():
        say()
        _print_classes(tag, result)
        print_table(drift_rows(result))
        _print_unusual_labels(result)


def _print_classes(tag: str, result: dict[str, Any]) -> None:
    """Each true class's precision and recall, beside its row of the confusion matrix."""
    shows_matrix = len(result["classes"]) <= _MOST_CLASSES_IN_A_MATRIX
    header = [tag, "rows", "precision", "recall"]
    if shows_matrix:
        header += [f"as {label}" for label in result["classes"]]
    table = [header]
    for found, counts in zip(result["per_class"], result["confusion"], strict=True):
        row = [found["class"], found["rows"], percent(found["precision"]), percent(found["recall"])]
        if shows_matrix:
            row += counts[: len(result["classes"])]
        table.append(row)
    print_table(table)


def _print_unusual_labels(result: dict[str, Any]) -> None:
    if result["unknown_labels"]:
        unknown = ", ".join(result["unknown_labels"])
        say(f"Counted as wrong, since the model lacks their class: {unknown}")
    if result["blank_labels"]:
        say(f"Left out for a blank label: {result['blank_labels']:,} rows")
