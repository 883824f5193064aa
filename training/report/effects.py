"""The columns that matter, and how each moves the probabilities of the typical row."""

from dataclasses import dataclass

import numpy as np

from ...compute.arrays import Floats
from ...models.columns.schema import Schema
from ...models.model import Model
from ...models.svm.multiclass import softmax
from ...pages.axes import Scale
from .sweeps import Sweep, sweep_of, swept_rows

_DRAWN_COLUMNS = 6
_DRAWN_CLASSES = 3
_WEAKEST_DRAWN = 0.02  # of the strongest column's strength
_LEAST_STEP = 0.01  # of probability, between two ticks


@dataclass(frozen=True, kw_only=True)
class Effect:
    name: str
    sweep: Sweep
    probabilities: dict[int, list[float]]  # by class, for each of the sweep's cells


@dataclass(frozen=True, kw_only=True)
class Effects:
    strengths: dict[str, float]  # by name, as shares of the strongest column's
    drawn: list[Effect]
    scale: Scale  # one for all of the curves, so that a steeper curve is a stronger effect


def column_effects(model: Model, sought: int | None) -> Effects | None:
    importance = [each for each in model.card.get("importance", []) if each["contribution"] > 0]
    if not importance or model.calibration is None:
        return None
    strengths = {}
    drawn: list[Effect] = []
    for each in importance:
        position, name = _find_input(model.schema, each["column"])
        strengths[name] = each["contribution"] / importance[0]["contribution"]
        if len(drawn) == _DRAWN_COLUMNS or strengths[name] < _WEAKEST_DRAWN:
            continue
        sweep = sweep_of(model.schema, position, model.card.get("profile", []))
        if sweep is not None:
            _, scores = model.scorer.decide(swept_rows(model.schema, position, sweep.cells))
            probabilities = _probabilities(model, scores, sought)
            drawn.append(Effect(name=name, sweep=sweep, probabilities=probabilities))
    highest = max((max(line) for each in drawn for line in each.probabilities.values()), default=1)
    scale = Scale.around(0, highest, least_step=_LEAST_STEP)
    return Effects(strengths=strengths, drawn=drawn, scale=scale)


def _find_input(schema: Schema, name: str) -> tuple[int, str]:
    """Its position, and what to call it. A sparse feature has the number that its files give it."""
    if name in schema.names:
        return schema.names.index(name), name
    return len(schema.columns) + int(name), f"feature {int(name) + schema.first_index}"


def _probabilities(model: Model, scores: Floats, sought: int | None) -> dict[int, list[float]]:
    """Those of the sought class, or else of the classes that move most.

    Several classes start level, or the typical row might lie so deep in one that nothing moves it.
    """
    if sought is not None:
        return {sought: model.probabilities(scores)[:, sought].tolist()}
    temperature = model.check_has_probabilities().temperature
    probabilities = softmax(scores - scores.mean(axis=0), temperature)
    classes = np.sort(np.argsort(-np.ptp(probabilities, axis=0))[:_DRAWN_CLASSES]).tolist()
    return {position: probabilities[:, position].tolist() for position in classes}
