"""A stored version as `train` and `show` print it."""

import logging
from collections.abc import Callable, Sequence
from typing import Any, cast

from ..errors import DamagedModelError
from ..models.card import Card, is_imported, kept_vectors
from ..models.store.registry import Registry
from .output import number, percent, print_json, print_table, say

Facts = dict[str, Any]

# The title and the form of each metric that is printed.
METRICS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "accuracy": ("accuracy", percent),
    "balanced_accuracy": ("balanced accuracy", percent),
    "roc_auc": ("ROC AUC", number),
    "average_precision": ("average precision", number),
    "log_loss": ("log loss", number),
    "unsure_share": ("unsure", percent),
    "accuracy_when_sure": ("accuracy when sure", percent),
}
_SPLITS = {"cv": "cross-validated", "test": "test"}

_LISTED_CLASSES = 30
_LISTED_NUMBER_COLUMNS = 30
_LISTED_VALUES = 5

log = logging.getLogger(__name__)


def print_version(registry: Registry, name: str, version: int, as_json: bool) -> None:
    facts = _facts(registry, name, version)
    if as_json:
        print_json(facts)
        return
    title = f"{name}:{version}"
    if facts["aliases"]:
        title += f" ({', '.join(facts['aliases'])})"
    say(title)
    print_table(_overview(facts), indent=2)
    say()
    print_table(_columns(facts), indent=2)
    if facts["metrics"]:
        say()
        by_title = {_SPLITS.get(split, split): found for split, found in facts["metrics"].items()}
        print_metrics(by_title, indent=2)
    if facts.get("baselines"):
        say()
        _print_baselines(facts["baselines"])
    if facts["warnings"]:
        say()
    for warning in facts["warnings"]:
        say(f"Warning: {warning}")


def print_metrics(by_title: dict[str, Facts], indent: int = 0) -> None:
    """One column for each set of metrics."""
    sets = by_title.values()
    rows = [["", *by_title], ["rows", *(f"{metrics['rows']:,}" for metrics in sets)]]
    for key, (title, form) in METRICS.items():
        if any(key in metrics for metrics in sets):
            rows.append([title, *(form(metrics.get(key)) for metrics in sets)])
    print_table(rows, indent)


def drift_rows(found: Facts) -> list[tuple[str, str, str]]:
    if found["unfamiliar_share"] is None:
        return []
    moved = ", ".join(f"{name} ({shift:.2f})" for name, shift in found["moved_most"].items())
    return [
        ("unfamiliar", percent(found["unfamiliar_share"]), "of rows; 1% is usual"),
        ("moved most", "", f"{moved}, in standard deviations"),
    ]


def _aliases(registry: Registry, name: str, version: int) -> list[str]:
    """A version that has just been stored must not look like a failure, even if these are lost."""
    try:
        aliases = registry.aliases(name)
    except DamagedModelError as error:
        log.warning("%s", error)
        return []
    return [alias for alias, named in aliases.items() if named == version]


def _facts(registry: Registry, name: str, version: int) -> Facts:
    """The description and the card as one object, which is what `--json` prints."""
    description = dict(registry.describe(name, version))
    card = dict(description.pop("card"))
    card.pop("curves", None)  # only the report has a use for them
    return {
        "model": name,
        "version": version,
        "aliases": _aliases(registry, name, version),
        "C": card["settings"].get("C"),
        **description,
        **card,
    }


def _overview(facts: Facts) -> list[tuple[str, str]]:
    classes = ", ".join(map(str, facts["classes"][:_LISTED_CLASSES]))
    if len(facts["classes"]) > _LISTED_CLASSES:
        classes += ", ..."
    lines = [
        ("created", facts["created"]),
        ("imported from" if is_imported(cast(Card, facts)) else "data", _data(facts["data"])),
        ("target", f"{facts['schema']['target']}: {classes}"),
        ("kernel", _kernel(facts)),
    ]
    vectors = kept_vectors(cast(Card, facts))
    if vectors:
        lines.append((vectors.name, f"{vectors.number:,}"))
    if facts["margin"]:
        lines.append(("margin width", number(facts["margin"])))
    lines += _decision(facts)
    lines += [("note", note) for note in facts["notes"]]
    return lines


def _data(data: Facts) -> str:
    parts = []
    if data.get("file"):
        parts.append(data["file"])
    if data.get("rows"):
        parts.append(f"{data['rows']:,} rows")
    if data.get("blank_labels"):
        parts.append(f"{data['blank_labels']:,} left out for a blank label")
    if data.get("passed_over"):
        parts.append(f"{data['passed_over']:,} passed over as totals, headers or notes")
    return ", ".join(parts)


def _kernel(facts: Facts) -> str:
    settings = facts["settings"]
    parts = [facts["kernel"], f"C={number(facts['C'])}"]
    if facts["gamma"]:
        parts.append(f"gamma={number(facts['gamma'])}")
    parts += [settings[key] for key in ("loss", "multiclass") if settings.get(key)]
    if settings.get("features") == "learned":
        parts.append("on learned features")
    return ", ".join(parts)


def _decision(facts: Facts) -> list[tuple[str, str]]:
    settings = facts["settings"]
    lines = []
    if settings.get("cost"):
        lines.append(("cost", str(settings["cost"])))
    if settings.get("min_recall"):
        lines.append(("minimum recall", f"{settings['min_recall']}, met on held-out rows"))
    if settings.get("min_precision"):
        lines.append(("minimum precision", f"{settings['min_precision']}, met on held-out rows"))
    unsure_below = facts.get("decision", {}).get("unsure_below")
    if unsure_below is not None:
        lines.append(("unsure", f"where no class has a probability of {unsure_below:g}"))
    return lines


def _about_number(column: Facts) -> str:
    return f"{number(column['low'])} to {number(column['high'])} {column.get('unit', '')}".strip()


def _about_category(column: Facts) -> str:
    values: Sequence[str] = column["values"]
    about = ", ".join(values[:_LISTED_VALUES])
    if len(values) > _LISTED_VALUES:
        about += f", ... ({len(values):,})"
    return about


# By kind, from the stored fields, since the columns' classes would load numpy.
_ABOUT: dict[str, Callable[[Facts], str]] = {
    "number": _about_number,
    "category": _about_category,
    "text": lambda text: "by its terms",
    "date": lambda date: ", ".join(date["parts"]),
    "vector": lambda vector: f"{len(vector['fill']):,} numbers",
}


def _columns(facts: Facts) -> list[tuple[str, str, str]]:
    schema = facts["schema"]
    missing_cells = facts["data"].get("missing_cells", {})
    rows = []
    for position, column in enumerate(schema["columns"]):
        if column["kind"] == "number" and position >= _LISTED_NUMBER_COLUMNS:
            continue
        about = _ABOUT[column["kind"]](column)
        if column["blanks"]:
            about += "; has blanks"
        if missing_cells.get(column["name"]):
            about += f" ({missing_cells[column['name']]:,})"
        rows.append((column["name"], column["kind"], about))
    unlisted = len(schema["columns"]) - len(rows)
    if unlisted:
        rows.append((f"{unlisted:,} more", "number", ""))
    if schema["sparse_width"]:
        rows.append((f"{schema['sparse_width']:,} features", "sparse", ""))
    rows += [(name, "left out", why) for name, why in facts["data"].get("left_out", {}).items()]
    return rows


def _print_baselines(baselines: Facts) -> None:
    say(f"  Was an SVM worth it? Accuracy on the same {baselines['rows']:,} held-out rows:")
    rivals = baselines["accuracy"].items()
    print_table([(name.replace("_", " "), percent(share)) for name, share in rivals], indent=2)
    skipped = ", ".join(baselines.get("skipped", [])).replace("_", " ")
    if skipped:
        say(f"  Skipped, to save time: {skipped}.")
