"""What the search for the default model minimises: a loss, and a price for size and complexity.

The loss is on a logarithmic scale, so a price of 0.01 means that a model must lower it by 1%.
"""

import math
from dataclasses import dataclass

from ...compute.arrays import Floats, Ints
from ...models.svm.scorer import Scorer
from ...models.svm.tiles import kernel_work
from ..assessment.calibration import fit_calibration
from ..assessment.decisions import costs_for_metric
from ..assessment.metrics import brier_score, log_loss, metric_of
from ..settings import Metric
from .candidates import Design

# Added to a loss, so that halving one that is already tiny is not worth any price.
_LOG_LOSS_FLOOR = 0.01
_ERROR_FLOOR = 0.005
_TIE_BREAK = 0.01  # the weight of the log loss beside a metric that a user asked for

# An RBF kernel and learned features are each a refinement. Each has more settings to try, of which
# the best owes about this much of its summed log loss to luck.
_LUCK_OF_A_REFINEMENT = 1.0
_PRICE_OF_A_REFINEMENT = 0.004
_PRICE_OF_A_MULTIPLICATION = 4e-7
_HIGHEST_PRICE_OF_COLUMNS = 0.03  # any model of a wide table has to read it
_FAR_TOO_SLOW = 400_000  # multiplications
_MOST_BIASED_CLASSES = 64  # the time to fit biases grows with the square of their number


@dataclass(frozen=True, kw_only=True)
class Verdict:
    objective: float  # lower is better
    score: float = math.nan  # the metric itself
    error: float = math.nan
    price_of_work: float = 0.0


def judge(
    design: Design,
    *,
    labels: Ints,
    scores: Floats,
    weights: Floats,
    price_of_work: float,
    metric: Metric | None,
) -> Verdict:
    classes = scores.shape[1]
    calibration = fit_calibration(labels, scores, weights, biased=classes <= _MOST_BIASED_CLASSES)
    probabilities = calibration.probabilities(scores)
    refinements = (not design.is_linear) + (design.features == "learned")
    luck = _LUCK_OF_A_REFINEMENT * refinements / len(labels)

    score = log_loss(labels, probabilities, weights)
    loss = math.log(score + luck + _LOG_LOSS_FLOOR)
    if metric is None:
        # The log loss minds a few confident mistakes most, and Brier's score the close calls.
        brier = brier_score(labels, probabilities, weights)
        loss = (loss + math.log(brier + luck / 2 + _ERROR_FLOOR)) / 2
    elif metric != "log-loss":
        costs = costs_for_metric(metric, labels, probabilities, weights)
        answers = (probabilities * costs).argmax(axis=1)
        score = metric_of(metric, labels, answers, probabilities, weights)
        loss = math.log(1 - score + _ERROR_FLOOR) + _TIE_BREAK * loss

    return Verdict(
        objective=loss + price_of_work + _PRICE_OF_A_REFINEMENT * refinements,
        score=score,
        error=float((probabilities.argmax(axis=1) != labels).mean()),
        price_of_work=price_of_work,
    )


def price_of_work(scorer: Scorer) -> float:
    """A kernel's price is low at first, and soars past the work of boosted trees.

    Trees are grown for each class, so the work is counted for each too.
    """
    outputs = 1 if scorer.classes == 2 else scorer.classes
    of_kernel = kernel_work(scorer.encoding, scorer.machine) / outputs
    of_columns = scorer.work / outputs - of_kernel
    price = _PRICE_OF_A_MULTIPLICATION * of_kernel + (of_kernel / _FAR_TOO_SLOW) ** 2
    return price + min(_PRICE_OF_A_MULTIPLICATION * of_columns, _HIGHEST_PRICE_OF_COLUMNS)
