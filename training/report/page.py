"""The report's HTML. Jinja escapes every value, and the page loads nothing and runs no script."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...models.columns.schema import cell_text
from ...models.model import Model
from .boundary import HEIGHT, WIDTH, draw_boundary

_FIRST_COLOURS = (
    "#2563c9", "#e07b14", "#1a936f", "#c93a6b", "#7a52c7", "#8a6d1f", "#0e9bb5", "#66707f",
)  # fmt: skip
_WIDEST_MATRIX = 40


def render(model: Model) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "percent": lambda share: "\N{EN DASH}" if share is None else f"{share:.1%}",
        "number": _number,
        "count": "{:,}".format,
    }
    card = model.card
    split = next((split for split in ("test", "cv") if split in card["metrics"]), None)
    return templates.get_template("page.html").render(
        model=model,
        card=card,
        classes=list(map(cell_text, model.classes)),
        colours=[_colour(at) for at in range(len(model.classes))],
        source={"test": "the test file", "cv": "cross-validation", None: ""}[split],
        metrics=card["metrics"].get(split),
        shows_matrix=len(model.classes) <= _WIDEST_MATRIX,
        search=_heat_map(card["search"], card["settings"].get("metric") == "log-loss"),
        boundary=model.picture and draw_boundary(model, model.picture),
        width=WIDTH,
        height=HEIGHT,
    )


def _colour(at: int) -> str:
    if at < len(_FIRST_COLOURS):
        return _FIRST_COLOURS[at]
    hue = at * 137.5 % 360  # the golden angle keeps hues apart
    return f"hsl({hue:.0f} 62% {32 + at % 3 * 11}%)"


def _number(value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return value or "\N{EN DASH}"
    digits = 3 if abs(value) < 100 else 6
    return f"{float(f'{value:.{digits}g}'):g}"  # twice, so that 99.99 is 100 and not 1e+02


def _heat_map(search: list[dict[str, Any]], is_loss: bool) -> dict[str, Any] | None:
    if not search:
        return None

    ranked = sorted({point["score"] for point in search}, reverse=is_loss)
    # Shaded by rank, since a few hopeless settings would otherwise flatten the rest.
    shade = {score: (at + 1) / len(ranked) for at, score in enumerate(ranked)}
    return {
        "costs": list(dict.fromkeys(point["C"] for point in search)),
        "gammas": sorted({point["gamma"] for point in search}, key=lambda gamma: -(gamma or 0)),
        "cells": {(p["gamma"], p["C"]): p | {"shade": shade[p["score"]]} for p in search},
    }
