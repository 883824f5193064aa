"""From what a user wants of a model to the shifts of its scores.

With probabilities p = softmax((scores + biases) / T), the answer with the least expected cost has
the largest p * cost. That is the largest of scores + biases + T log cost, so a cost is a shift.
A target for recall or precision is the shift of one class that just reaches it.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...compute.arrays import Bools, Floats, Ints
from ...errors import InputError
from ...models.columns.spelling import Label, Spellings, cell_text
from ...models.held_out import HeldOut
from ...models.svm.decisions import Calibration
from ..settings import Metric, Policy, Target
from .metrics import metric_of

# Costs of (share of the class) ** -power, from the most probable class to balanced classes.
_POWERS = {"balanced-accuracy": (1.0,), "f1": (0.0, 0.2, 0.4, 0.6, 0.8)}
_CLEARANCE = 1e-6  # past the last row, where no other lies beyond it
_LISTED_CLASSES = 10


def check_classes(policy: Policy, classes: Sequence[Label]) -> None:
    """Refuse a policy that names no class of the model, before any time is spent."""
    targets = [target for target in (policy.min_recall, policy.min_precision) if target]
    for name in [*(policy.cost or {}), *(target[0] for target in targets)]:
        class_index(name, classes)


def class_index(name: Any, classes: Sequence[Label]) -> int:
    index = Spellings(map(cell_text, classes)).find(cell_text(name))
    if index is None:
        known = ", ".join(map(repr, classes[:_LISTED_CLASSES]))
        raise InputError(f"{name!r} is not a class; the model knows {known}.")
    return index


def described(policy: Policy) -> dict[str, Any]:
    """The boundary's part of a policy as the card states it: in the command's own words."""

    def written(*targets: Target | None) -> str | None:
        parts = [f"{cell_text(target[0])}={target[1]:g}" for target in targets if target]
        return ", ".join(parts) or None

    return {
        "cost": written(*(policy.cost or {}).items()),
        "min_recall": written(policy.min_recall),
        "min_precision": written(policy.min_precision),
    }


def shifts_for(
    policy: Policy, classes: Sequence[Label], calibration: Calibration, held_out: HeldOut | None
) -> Floats:
    """For a policy that moves the boundary."""
    if policy.cost:
        costs = np.ones(len(classes))
        for name, cost in policy.cost.items():
            costs[class_index(name, classes)] = cost
        return shifts_for_costs(costs, calibration)

    target = policy.min_recall or policy.min_precision
    assert target is not None
    name, share = target
    wanted = class_index(name, classes)
    if held_out is None or wanted not in held_out.labels:
        raise InputError(f"A target for {name!r} needs held-out rows of that class.")
    shifts = shifts_for_costs(np.ones(len(classes)), calibration)
    is_wanted = held_out.labels == wanted
    leads = _leads(held_out.scores + shifts, wanted)
    own_leads = _leads(held_out.own_scores + shifts, wanted)
    # The stored model's scores may lie apart from the folds', so it must meet the target too.
    if policy.min_recall:
        bar = min(0, *(_bar_for_recall(each[is_wanted], share) for each in (leads, own_leads)))
    else:
        bar = _bar_for_precision(leads, own_leads, is_wanted, share, name)
    shifts[wanted] -= bar
    shifts -= shifts.mean()
    return shifts


def shifts_for_costs(costs: Floats, calibration: Calibration) -> Floats:
    shifts = calibration.temperature * np.log(costs) + (calibration.biases or np.zeros(1))
    centred: Floats = shifts - shifts.mean()
    return centred


def costs_for_metric(metric: Metric, truth: Ints, probabilities: Floats, weights: Floats) -> Floats:
    """The costs under which the answers do best by `metric`."""
    totals = np.bincount(truth, weights, minlength=probabilities.shape[1])
    totals = np.maximum(totals, totals[totals > 0].min())
    choices: list[Floats] = [totals**-power for power in _POWERS.get(metric, (0.0,))]

    def value(costs: Floats) -> float:
        answers = (probabilities * costs).argmax(axis=1)
        return metric_of(metric, truth, answers, probabilities, weights)

    if len(choices) == 1:
        return choices[0]
    return max(choices, key=value)


def _leads(scores: Floats, wanted: int) -> Floats:
    """By how much a class is ahead of its best rival in each row. It is answered above the bar."""
    leads: Floats = scores[:, wanted] - np.delete(scores, wanted, axis=1).max(axis=1)
    return leads


def _bar_for_recall(leads: Floats, recall: float) -> float:
    """The highest bar that this share of the class's own rows pass."""
    needed = math.ceil(recall * len(leads) - 1e-9)
    return float(np.sort(leads)[-needed]) - _CLEARANCE


def _bar_for_precision(
    leads: Floats, own_leads: Floats, is_wanted: Bools, precision: float, name: Any
) -> float:
    """The lowest bar above which this share of the rows are of the class, by both sets of leads.

    Precision does not rise steadily with the bar, so each bar is tried on both.
    """
    bars = np.union1d(leads, own_leads) - _CLEARANCE
    precisions = np.minimum(
        _precisions(leads, is_wanted, bars), _precisions(own_leads, is_wanted, bars)
    )
    reaching = bars[precisions >= precision]
    if not len(reaching):
        raise InputError(
            f"No threshold gives {name!r} a precision of {precision:g}: "
            f"the best on held-out rows is {precisions.max():.2f}."
        )
    return float(reaching[0])


def _precisions(leads: Floats, is_wanted: Bools, bars: Floats) -> Floats:
    """At each bar. It is 0 where no row passes."""
    passing = len(leads) - np.sort(leads).searchsorted(bars)
    hits = np.count_nonzero(is_wanted) - np.sort(leads[is_wanted]).searchsorted(bars)
    precisions: Floats = hits / np.maximum(passing, 1)
    return precisions
