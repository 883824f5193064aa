"""How good a model is, against guessing and against simple models."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from ...compute.intervals import Interval, share_interval

Grade = Literal["far better", "much better", "better", "ranks", "no better"]
Standing = Literal["ahead", "level", "behind"]

# The share of guessing's mistakes that a model must avoid.
_FAR_BETTER = 0.9
_MUCH_BETTER = 0.5
_USEFUL_ROC_AUC = 0.6
_NOT_SIMPLE_MODELS = ("svm", "majority_class")


@dataclass(frozen=True, kw_only=True)
class Rival:
    """The best of the simple models."""

    name: str
    accuracy: float
    standing: Standing  # of the SVM


@dataclass(frozen=True, kw_only=True)
class Verdict:
    grade: Grade
    commonest: int  # the class that a guess would always answer
    guessing: float  # the accuracy of that guess
    guessing_log_loss: float  # of stating each class's share for every row
    interval: Interval  # in which the accuracy on many more rows probably lies
    rival: Rival | None


def judge(metrics: dict[str, Any], baselines: dict[str, Any] | None) -> Verdict:
    counts = [each["rows"] for each in metrics["per_class"]]
    shares = [count / sum(counts) for count in counts if count]
    guessing = max(counts) / metrics["rows"]
    return Verdict(
        grade=_grade(metrics, guessing, rarest=min(count for count in counts if count)),
        commonest=counts.index(max(counts)),
        guessing=guessing,
        guessing_log_loss=sum(share * math.log(1 / share) for share in shares),
        interval=_interval(metrics["accuracy"], metrics["rows"]),
        rival=_best_rival(baselines),
    )


def _grade(metrics: dict[str, Any], guessing: float, rarest: int) -> Grade:
    if guessing < _interval(metrics["accuracy"], metrics["rows"])[0]:
        gain = metrics["accuracy"] - guessing
        if gain >= _FAR_BETTER * (1 - guessing):
            return "far better"
        if gain >= _MUCH_BETTER * (1 - guessing):
            return "much better"
        return "better"
    # With a rare class, guessing is hard to beat on accuracy, however well the rows are ranked.
    area = metrics["roc_auc"] or 0
    if area > max(_USEFUL_ROC_AUC, _interval(0.5, rarest)[1]):
        return "ranks"
    return "no better"


def _best_rival(baselines: dict[str, Any] | None) -> Rival | None:
    if not baselines:
        return None
    accuracy = baselines["accuracy"]
    names = [name for name in accuracy if name not in _NOT_SIMPLE_MODELS]
    if not names:
        return None
    best = max(names, key=accuracy.get)
    low, high = _interval(accuracy["svm"], baselines["rows"])
    standing: Standing = "level"
    if accuracy[best] < low:
        standing = "ahead"
    if accuracy[best] > high:
        standing = "behind"
    return Rival(name=best, accuracy=accuracy[best], standing=standing)


def _interval(share: float, rows: int) -> Interval:
    return share_interval(round(share * rows), rows)
