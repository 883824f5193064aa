"""For two classes: what each threshold would catch and cost, and the option that sets it.

If missing a class costs W times as much as a false alarm, it is answered from a probability of
1 / (1 + W). So `--cost` sets a threshold exactly, and the table shows what that version would do.
"""

import shlex
from dataclasses import dataclass

import numpy as np

from ...compute.arrays import Floats
from ...models.columns.spelling import cell_text
from ...models.model import Model
from ..assessment.decisions import shifts_for_costs

_COSTS = (1.5, 2, 3, 4, 6, 9, 14, 19, 29, 49, 99, 199, 499, 999)
_LEAST_DISTANCE = 0.13  # between two listed thresholds, which leaves about ten
_LEAST_RECALL = 0.1
_MOST_FALSE_ALARMS = 0.9  # of the other class's rows


@dataclass(frozen=True, kw_only=True)
class Threshold:
    probability: float  # from which the sought class is answered
    caught: int
    missed: int
    false_alarms: int
    others: int  # the rows of the other class
    option: str | None  # None for the model's own rule

    @property
    def recall(self) -> float:
        return self.caught / (self.caught + self.missed)

    @property
    def precision(self) -> float | None:
        if not self.caught + self.false_alarms:
            return None
        return self.caught / (self.caught + self.false_alarms)

    @property
    def false_alarm_share(self) -> float:
        return self.false_alarms / self.others


def threshold_table(model: Model, sought: int | None) -> list[Threshold]:
    """The strictest first. It is empty without held-out scores of both of two classes."""
    if sought is None or model.held_out is None or len(np.unique(model.held_out.labels)) < 2:
        return []
    own_shifts = np.array(model.decision.shifts or (0, 0))
    listed = [_outcome(model, sought, own_shifts, option=None)]
    choices = [(sought, 1.0)]
    choices += [(favoured, cost) for favoured in (sought, 1 - sought) for cost in _COSTS]
    for favoured, cost in choices:
        costs = np.where(np.arange(2) == favoured, cost, 1)
        shifts = shifts_for_costs(costs, model.check_has_probabilities())
        argument = shlex.quote(f"{cell_text(model.classes[favoured])}={cost:g}")
        threshold = _outcome(model, sought, shifts, option=f"--cost {argument}")
        if threshold.recall < _LEAST_RECALL or threshold.false_alarm_share > _MOST_FALSE_ALARMS:
            continue
        if all(_differ(threshold, other) for other in listed):
            listed.append(threshold)
    return sorted(listed, key=lambda threshold: -threshold.probability)


def _outcome(model: Model, sought: int, shifts: Floats, option: str | None) -> Threshold:
    assert model.held_out is not None
    is_sought = model.held_out.labels == sought
    is_flagged = (model.held_out.scores + shifts).argmax(axis=1) == sought
    at_a_tie = model.check_has_probabilities().probabilities(-shifts[None])
    return Threshold(
        probability=float(at_a_tie[0, sought]),
        caught=int(np.sum(is_sought & is_flagged)),
        missed=int(np.sum(is_sought & ~is_flagged)),
        false_alarms=int(np.sum(~is_sought & is_flagged)),
        others=int(np.sum(~is_sought)),
        option=option,
    )


def _differ(one: Threshold, other: Threshold) -> bool:
    """Shares are compared by their angles, which stretches the ends: 98% is far from 99.5%."""
    if one.caught == other.caught or one.false_alarms == other.false_alarms:
        return False  # one of them gains nothing
    shares = [[each.recall, each.false_alarm_share] for each in (one, other)]
    return bool(np.ptp(np.arcsin(np.sqrt(shares)), axis=0).sum() >= _LEAST_DISTANCE)
