"""`svmserve evaluate`."""

from pathlib import Path
from typing import Any

from click import argument, command

from ..models.store.registry import Registry
from . import options
from .cards import drift_rows, print_metrics
from .output import percent, print_json, print_table, say
from .startup import without_pandas

_WIDEST_MATRIX = 30


@command()
@argument("models", nargs=-1, required=True, help="One or more models.")
@argument("file", help="A table that has the target column.")
@options.reading
@options.store
@options.json
@without_pandas()
def evaluate(
    models: tuple[str, ...], file: str, store: Path | None, as_json: bool, **reading: Any
) -> None:
    """Measure models on a labelled file, side by side."""
    from ..tables.table import ReadOptions
    from ..training.assessment.evaluation import evaluate_all

    loaded = [Registry(store).load(reference) for reference in models]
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
