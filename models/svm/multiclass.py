"""From a machine's outputs to one score per class, and from scores to probabilities."""

from collections.abc import Callable
from functools import cache
from typing import Literal, TypeAlias

import numpy as np

from ...compute.arrays import Floats, Ints
from ...compute.threads import is_small_job
from .machines import pair_outputs

# How outputs become a label. "vote" is one-vs-one that breaks ties as LIBSVM does. Under
# "sigmoids", an imported ensemble's members each have an output for every class.
Rule: TypeAlias = Literal["binary", "ovr", "ovo", "vote", "sigmoids"]

_BOTH_SIGNS: Floats = np.array([-1.0, 1.0])
_SHORT_ROW = 8  # numpy is slow to reduce many rows shorter than this, unless stored by column


def output_count(rule: Rule, classes: int) -> int:
    if rule == "binary":
        return 1
    if rule in ("ovr", "sigmoids"):  # for each member
        return classes
    return classes * (classes - 1) // 2


def class_scores(margins: Floats, rule: Rule, classes: int) -> Floats:
    """(rows, outputs) to (rows, classes). In one-vs-one, a class scores its worst pair margin."""
    if rule == "binary":
        return margins * _BOTH_SIGNS
    if rule == "ovr":
        return margins
    if rule == "sigmoids":
        return _log_mean_shares(margins.reshape(len(margins), margins.shape[1] // classes, classes))
    if is_small_job():
        return _worst_margins_by_class(margins, classes)
    return _worst_margins()(margins, classes)


def _log_mean_shares(logits: Floats) -> Floats:
    """ln mean_m (s_mc / sum_c s_mc), for the sigmoids s of `logits` (rows, members, classes)."""
    log_sigmoids = -np.logaddexp(0, -logits)
    log_shares = log_sigmoids - np.logaddexp.reduce(log_sigmoids, axis=2, keepdims=True)
    scores: Floats = np.logaddexp.reduce(log_shares, axis=1) - np.log(logits.shape[1])
    return scores


def published_scores(
    margins: Floats, rule: Rule, classes: int, shifts: tuple[float, ...] | None
) -> Floats:
    """The class scores, with the shifts of a decision rule."""
    scores = class_scores(margins, rule, classes)
    if shifts is not None:
        scores = scores + np.array(shifts)
    return scores


def vote(margins: Floats, classes: int) -> Ints:
    """LIBSVM's rule: the class that wins most pairs, the first one on a tie."""
    count = len(margins)
    first, second = np.triu_indices(classes, 1)
    winners = np.where(margins > 0, first, second)
    # Each row gets its own range of bins, so that one call counts the votes of all.
    bins = winners + classes * np.arange(count)[:, None]
    votes = np.bincount(bins.ravel(), minlength=count * classes).reshape(count, classes)
    elected: Ints = votes.argmax(axis=1)
    return elected


def margin_shifts(shifts: Floats, rule: Rule) -> Floats:
    """What shifting the class scores adds to a margin: s[a] - s[b] for class a over class b.

    One-vs-rest's margin is a difference of two scores. A pair's margin m counts in both scores, as
    m and -m, so it is half of their difference.
    """
    if rule in ("ovr", "sigmoids"):
        return shifts
    return shifts / 2


def softmax(scores: Floats, temperature: float) -> Floats:
    if scores.shape[1] < _SHORT_ROW:
        scores = np.asfortranarray(scores)
    with np.errstate(over="ignore", invalid="ignore"):
        odds = np.exp((scores - scores.max(axis=1, keepdims=True)) / temperature)
    probabilities: Floats = odds / odds.sum(axis=1, keepdims=True)
    return probabilities


def _worst_margins_by_class(margins: Floats, classes: int) -> Floats:
    """As `pairs.worst_margins`, without the compiler."""
    scores = np.empty((len(margins), classes))
    for label, pairs in enumerate(pair_outputs(classes)):
        as_second = -margins[:, pairs[:label]]
        as_first = margins[:, pairs[label + 1 :]]
        scores[:, label] = np.hstack([as_second, as_first]).min(axis=1)
    return scores


@cache
def _worst_margins() -> Callable[[Floats, int], Floats]:
    from .pairs import worst_margins  # numba is slow to import, and most linear models need none

    return worst_margins


def best_first(table: Floats, count: int) -> Ints:
    """The columns of each row's `count` largest values. Ties go to the first, as labels do."""
    return np.argsort(-table, axis=1, kind="stable")[:, :count].copy()
