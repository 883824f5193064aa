"""The report's HTML. Jinja escapes every value, and the page loads nothing and runs no script."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...models.card import Card
from ...models.columns.spelling import cell_text
from ...models.model import Model
from .boundary import HEIGHT, WIDTH, draw_boundary

_FIRST_COLOURS = (
    "#2563c9", "#e07b14", "#1a936f", "#c93a6b", "#7a52c7", "#8a6d1f", "#0e9bb5", "#66707f",
)  # fmt: skip
_GOLDEN_ANGLE = 137.5  # degrees; it keeps any number of hues apart
_LIGHTNESSES = (32, 43, 54)  # percent

_WIDEST_MATRIX = 40  # classes
_NO_VALUE = "\N{EN DASH}"
_SOURCES = {"test": "the test file", "cv": "cross-validation"}  # of metrics, the best first


def render(model: Model) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": _percent, "number": _number, "count": "{:,}".format}
    card = model.card
    split = next((split for split in _SOURCES if split in card["metrics"]), "")
    boundary = None
    if model.picture is not None:
        boundary = draw_boundary(model, model.picture)
    return templates.get_template("page.html").render(
        model=model,
        card=card,
        classes=[cell_text(label) for label in model.classes],
        colours=[_colour(position) for position in range(len(model.classes))],
        source=_SOURCES.get(split),
        metrics=card["metrics"].get(split),
        shows_matrix=len(model.classes) <= _WIDEST_MATRIX,
        search=_heat_map(card),
        boundary=boundary,
        width=WIDTH,
        height=HEIGHT,
    )


def _colour(position: int) -> str:
    if position < len(_FIRST_COLOURS):
        return _FIRST_COLOURS[position]
    hue = position * _GOLDEN_ANGLE % 360
    lightness = _LIGHTNESSES[position % len(_LIGHTNESSES)]
    return f"hsl({hue:.0f} 62% {lightness}%)"


def _percent(share: float | None) -> str:
    if share is None:
        return _NO_VALUE
    return f"{share:.1%}"


def _number(value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return value or _NO_VALUE
    digits = 3 if abs(value) < 100 else 6
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:g}"  # formatted again, so that 99.99 is 100 and not 1e+02


def _heat_map(card: Card) -> dict[str, Any] | None:
    """The search's scores, with gamma down and C across."""
    search = card["search"]
    if not search:
        return None
    is_loss = card["settings"].get("metric") == "log-loss"
    ranked = sorted({point["score"] for point in search}, reverse=is_loss)
    # Shaded by rank, since a few hopeless settings would otherwise flatten the rest.
    shades = {score: rank / len(ranked) for rank, score in enumerate(ranked, start=1)}
    cells = {}
    for point in search:
        cells[point["gamma"], point["C"]] = point | {"shade": shades[point["score"]]}
    gammas = {point["gamma"] for point in search}
    return {
        "costs": list(dict.fromkeys(point["C"] for point in search)),
        "gammas": sorted(gammas, key=lambda gamma: gamma or 0, reverse=True),  # linear comes last
        "cells": cells,
    }
