"""A stored version as `train` and `show` print it."""

from typing import Any

from ..models.store.registry import Registry
from .output import number, percent, print_json, print_table, say

METRICS = {
    "accuracy": percent,
    "balanced_accuracy": percent,
    "roc_auc": number,
    "log_loss": number,
}
_LISTED = 30


def print_version(registry: Registry, name: str, version: int, as_json: bool) -> None:
    description = registry.describe(name, version)
    card = description.pop("card")
    card.pop("curves", None)  # only the report has a use for them
    facts = {
        "model": name,
        "version": version,
        "aliases": [alias for alias, named in registry.aliases(name).items() if named == version],
        "C": card["settings"].get("C"),
        **description,
        **card,
    }
    if as_json:
        print_json(facts)
        return
    aliases = f" ({', '.join(facts['aliases'])})" if facts["aliases"] else ""
    say(f"{name}:{version}{aliases}")
    print_table(_overview(facts), indent=2)
    say()
    print_table(_columns(facts), indent=2)
    if metrics := facts["metrics"]:
        say()
        titles = {"cv": "cross-validated", "test": "test"}
        print_metrics({titles[split]: found for split, found in metrics.items()}, indent=2)
    if baselines := facts.get("baselines"):
        say()
        say(f"  Was an SVM worth it? Accuracy on the same {baselines['rows']:,} held-out rows:")
        rivals = baselines["accuracy"].items()
        print_table([(name.replace("_", " "), percent(share)) for name, share in rivals], indent=2)


def print_metrics(by_title: dict[str, dict[str, Any]], indent: int = 0) -> None:
    rows: list[list[str]] = [
        ["", *by_title],
        ["rows", *(f"{m['rows']:,}" for m in by_title.values())],
    ]
    for key, show in METRICS.items():
        title = key.replace("_", " ").replace("roc auc", "ROC AUC")
        rows.append([title, *(show(metrics[key]) for metrics in by_title.values())])
    print_table(rows, indent)


def drift_rows(found: dict[str, Any]) -> list[tuple[str, str, str]]:
    if found["unfamiliar_share"] is None:
        return []
    moved = ", ".join(f"{name} ({shift:.2f})" for name, shift in found["moved_most"].items())
    return [
        ("unfamiliar", percent(found["unfamiliar_share"]), "of rows; 1% is usual"),
        ("moved most", "", f"{moved}, in standard deviations"),
    ]


def _overview(facts: dict[str, Any]) -> list[tuple[str, str]]:
    data, settings, classes = facts["data"], facts["settings"], facts["classes"]
    kernel = [facts["kernel"], f"C={number(facts['C'])}"]
    kernel += [f"gamma={number(facts['gamma'])}"] if facts["gamma"] else []
    kernel += filter(None, (settings.get("loss"), settings.get("multiclass")))
    rows = f"{data['rows']:,} rows" if data.get("rows") else None
    blanks = data.get("blank_labels") and f"{data['blank_labels']:,} left out for a blank label"
    shown = ", ".join(map(str, classes[:_LISTED])) + (", ..." if len(classes) > _LISTED else "")
    lines = [
        ("created", facts["created"]),
        ("data", ", ".join(filter(None, (data.get("file"), rows, blanks)))),
        ("target", f"{facts['schema']['target']}: {shown}"),
        ("kernel", ", ".join(kernel)),
        ("support vectors", f"{facts['support_vectors']:,}" if facts["support_vectors"] else "-"),
        ("margin width", number(facts["margin"])),
    ]
    if recall := settings.get("min_recall"):
        lines.append(("minimum recall", f"{recall}, met out of fold"))
    return lines + [("note", note) for note in facts["notes"]]


def _columns(facts: dict[str, Any]) -> list[tuple[str, str, str]]:
    schema, rows = facts["schema"], []
    if width := schema["sparse_width"]:
        rows.append((f"{width:,} features", "sparse", ""))
    for at, column in enumerate(schema["columns"]):
        if column["kind"] == "category":
            values = column["values"]
            about = ", ".join(values[:5]) + (f", ... ({len(values):,})" if len(values) > 5 else "")
        elif at < _LISTED:
            ends = (number(column["low"]), "to", number(column["high"]), column.get("unit"))
            about = " ".join(filter(None, ends))
        else:
            continue
        rows.append((column["name"], column["kind"], about + "; has blanks" * column["blanks"]))
    if (unlisted := len(schema["columns"]) - len(rows)) > 0:
        rows.append((f"{unlisted:,} more", "number", ""))
    left_out = facts["data"].get("left_out", {})
    return rows + [(name, "left out", why) for name, why in left_out.items()]
