"""Plain sentences on why a model may mislead."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ...compute.arrays import Floats, Ints
from ...models.columns.spelling import Label, cell_text
from ..selection.run import OutOfFold
from ..selection.training_set import TrainingSet

Metrics = dict[str, Any]

_STANDARD_ERRORS = 2.5  # more than the usual two, since the best of many models was kept
_PROMISING_AREA = 0.7  # if even this could be luck, the fault lies with the number of rows
_SELDOM = 0.25  # answers of a class for each of its rows
_LISTED_CLASSES = 10

# A leak is looked for only where the model is suspiciously good.
_SUSPICIOUS_BALANCED_ACCURACY = 0.9
_LEAK_ROWS = 5000
_FEWEST_LEAK_ROWS = 50
_LEAKING_DISAGREEMENT = 0.05  # as a share of what chance gives
_MOST_LEAKS = 3  # where more columns tell the classes apart, the classes are just far apart
_MOST_PAIRED_DATES = 20


def unvalidated_warning(data: TrainingSet) -> str:
    remedy = "more distinct rows of each class, in more than one group if there are groups"
    if data.folds.follow_time:
        remedy = "two or more classes among the later half of the rows"
    return (
        "The model is neither tuned nor validated, and its probabilities are guesses: rows of two "
        f"classes could not be held out. It needs {remedy}."
    )


def chance_warnings(metrics: Metrics) -> list[str]:
    area = metrics["roc_auc"]
    if area is None or area > 0.5 + _STANDARD_ERRORS * _error_of_chance(metrics):
        return []
    if area >= _PROMISING_AREA:
        return [
            f"The model may be no better than chance: its ROC AUC is {area:.2f}, but luck could "
            f"give that on these {metrics['rows']:,} held-out rows. It needs more of each class."
        ]
    return [
        f"The model is no better than chance: its ROC AUC on {metrics['rows']:,} held-out rows is "
        f"{area:.2f}, and guessing gives 0.50. It needs more rows, or columns that say more."
    ]


def misjudged_class_warnings(out_of_fold: OutOfFold, classes: Sequence[Label]) -> list[str]:
    names = [classes[at] for at in out_of_fold.misjudged_classes()]
    if not names:
        return []
    cause = "lie in one group, or are copies of one row"
    if out_of_fold.data.folds.follow_time:
        cause = "come late"
    return [
        f"The figures say little about {_listed(names)}: most such rows {cause}, so the folds "
        "could not both learn from them and test on them. The model itself learned from them all."
    ]


def silent_class_warnings(metrics: Metrics) -> list[str]:
    answered = np.sum(metrics["confusion"], axis=0)
    never = []
    seldom = []
    for of_class, answers in zip(metrics["per_class"], answered, strict=True):
        if of_class["rows"] and not answers:
            never.append(of_class["class"])
        elif answers < _SELDOM * of_class["rows"]:
            seldom.append(of_class["class"])
    warnings = []
    if never:
        warnings.append(
            f"The model will never predict {_listed(never)}: no row will be flagged as such, "
            f"since another class is always likelier. {_remedy(never[0])}"
        )
    if seldom:
        warnings.append(
            f"The model will almost never predict {_listed(seldom)}: next to no row will be "
            f"flagged as such, since another class is nearly always likelier. {_remedy(seldom[0])}"
        )
    return warnings


def leak_warnings(data: TrainingSet, metrics: Metrics, rng: np.random.Generator) -> list[str]:
    is_suspicious = metrics["balanced_accuracy"] > _SUSPICIOUS_BALANCED_ACCURACY
    if not is_suspicious or len(data) < _FEWEST_LEAK_ROWS:
        return []
    sample = data.sample(_LEAK_ROWS, rng)
    sample = sample[rng.permutation(len(sample))]  # so that ties are in no telling order
    shares = np.bincount(sample.labels) / len(sample)
    limit = _LEAKING_DISAGREEMENT * float(1 - shares @ shares)
    leaks = [
        column.name
        for column, cell in zip(data.schema.columns, data.schema.cell_starts, strict=False)
        if column.cells == 1 and _disagreement(sample.rows.cells[:, cell], sample.labels) < limit
    ]
    if len(leaks) > _MOST_LEAKS:
        return []
    if not leaks:
        return _leaking_period_warnings(sample, limit)
    return [
        f"The column {name!r} alone gives the label away. If it is only known once the label is, "
        "leave it out with --drop, or the model will fail on new rows."
        for name in leaks
    ]


def _leaking_period_warnings(sample: TrainingSet, limit: float) -> list[str]:
    """The date on which a case was closed often tells how it ended, once another is taken off."""
    dates = {
        column.name: sample.schema.cells_of(sample.rows, at)[:, 0]
        for at, column in enumerate(sample.schema.columns)
        if column.advances
    }
    for first, second in combinations(list(dates)[:_MOST_PAIRED_DATES], 2):
        if _disagreement(dates[second] - dates[first], sample.labels) < limit:
            return [
                f"The time between {first!r} and {second!r} gives the label away. If one of them "
                "is only known once the label is, leave it out with --drop, or the model will "
                "fail on new rows."
            ]
    return []


def _error_of_chance(metrics: Metrics) -> float:
    """The standard error of the mean ROC AUC of random scores (Mann and Whitney)."""
    counts = np.array([each["rows"] for each in metrics["per_class"] if each["rows"]])
    variances = (1 / counts + 1 / (counts.sum() - counts)) / 12
    return math.sqrt(variances.mean() / (len(counts) - 1))


def _disagreement(values: Floats, labels: Ints) -> float:
    """How often two rows that are neighbours by this column have different labels."""
    in_order = labels[np.argsort(values, kind="stable")]
    # A perfect column still changes class between one class's rows and the next's.
    changes = np.count_nonzero(np.diff(in_order)) - (len(np.unique(labels)) - 1)
    return changes / len(labels)


def _listed(classes: list[Any]) -> str:
    names = ", ".join(map(repr, classes[:_LISTED_CLASSES]))
    if len(classes) > _LISTED_CLASSES:
        return f"{names} and {len(classes) - _LISTED_CLASSES:,} more"
    return names


def _remedy(label: Any) -> str:
    name = cell_text(label)
    return (
        f"Rank rows by its probability, or give `svmserve threshold` a rule such as "
        f"--min-recall {name}=0.8 or --cost {name}=10."
    )
