"""The report's HTML. Each section has a module that works out its figures, and a template."""

from pathlib import Path

from ...models.card import is_imported, kept_vectors
from ...models.columns.spelling import cell_text
from ...models.model import Model
from ...pages.axes import Scale
from ...pages.rendering import colour, render_page
from .boundary import draw_boundary
from .effects import column_effects
from .mistakes import find_mistakes
from .search import search_table
from .thresholds import threshold_table
from .verdict import judge

_TEMPLATE = Path(__file__).parent / "templates" / "report.html"
_SPLITS = ("test", "cv")  # where metrics were measured, the most telling first


def render(model: Model) -> str:
    card = model.card
    classes = [cell_text(label) for label in model.classes]
    split = next((split for split in _SPLITS if split in card["metrics"]), "")
    metrics = card["metrics"].get(split)
    sought = _sought_class(model)
    return render_page(
        _TEMPLATE,
        model=model,
        card=card,
        is_imported=is_imported(card),
        vectors=kept_vectors(card),
        classes=classes,
        colours=[colour(position) for position in range(len(classes))],
        sought=sought,
        split=split,
        metrics=metrics,
        verdict=metrics and judge(metrics, card.get("baselines")),
        mistakes=metrics and find_mistakes(metrics),
        effects=column_effects(model, sought),
        thresholds=threshold_table(model, sought),
        boundary=draw_boundary(model, metrics["balanced_accuracy"] if metrics else None),
        search=search_table(card),
        shares=Scale(low=0, high=1, step=0.25),
    )


def _sought_class(model: Model) -> int | None:
    """Of two classes, the rarer, which is the one that people look for. None among more."""
    if len(model.classes) > 2:
        return None
    curves = model.card.get("curves") or {}
    return int(curves.get("positive", 1))
