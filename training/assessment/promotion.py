"""The check behind `promote --if-better`."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...errors import InputError
from ...models.model import Model
from ...tables.table import ReadOptions
from ..settings import Policy
from .decisions import class_index
from .evaluation import evaluate_all

_COST = "cost for each row"
_LOWER_IS_BETTER = ("log loss", _COST)

log = logging.getLogger(__name__)


def check_not_worse(
    candidate: Model,
    rival: Model,
    source: Any,
    options: ReadOptions,
    *,
    metric: str | None = None,
    cost: Mapping[Any, float] | None = None,
) -> None:
    """By default, compare by what the user asked of `rival`, since that is what they rely on."""
    models = (candidate, rival)
    is_given = bool(metric or cost)
    if not is_given:
        cost = rival.card.get("options", {}).get("cost")
    Policy(cost=cost)  # refuses a cost that is not positive
    results = evaluate_all(models, source, options)

    if cost:
        title = _COST
        values = [_mean_cost(*pair, cost) for pair in zip(models, results, strict=True)]
    else:
        key = (metric or _own_metric(rival)).replace("-", "_")
        if any(result[key] is None for result in results):
            if is_given:
                raise InputError(
                    f"{candidate.tag} and {rival.tag} cannot be compared by {metric}: one lacks "
                    "probabilities, or the file has rows of only one class."
                )
            key = "accuracy"
        title = key.replace("_", " ").replace("roc auc", "ROC AUC")
        values = [result[key] for result in results]

    ours, theirs = values
    is_worse = ours > theirs if title in _LOWER_IS_BETTER else ours < theirs
    if is_worse:
        raise InputError(
            f"{candidate.tag} was not promoted: its {title} is {ours:.4f}, "
            f"which is worse than {theirs:.4f} for {rival.tag}."
        )
    log.info("The %s of %s is %.4f, and of %s %.4f.", title, candidate.tag, ours, rival.tag, theirs)


def _own_metric(model: Model) -> str:
    options = model.card.get("options")
    if options is None:  # the version does not tell which of its settings were given
        return model.card["settings"].get("metric") or "accuracy"
    if "metric" in options:
        return str(options["metric"])
    # Accuracy would favour any version that has given up the class which these protect.
    if "min_recall" in options or "min_precision" in options or "class_weight" in options:
        return "balanced-accuracy"
    return "accuracy"


def _mean_cost(model: Model, result: dict[str, Any], cost: Mapping[Any, float]) -> float:
    """A missed row costs what its true class does, and 1 if the model lacks that class."""
    costs = np.ones(len(model.classes))
    for name, amount in cost.items():
        costs[class_index(name, model.classes)] = amount
    confusion = np.array(result["confusion"])
    missed = confusion.sum(axis=1) - confusion.diagonal()
    unknown = result["rows"] - confusion.sum()
    return float((costs @ missed + unknown) / result["rows"])
