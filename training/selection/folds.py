"""Stratified folds and samples, in which a group of rows is never split."""

import numpy as np

from ...compute.arrays import Ints, Matrix
from ..solvers.duplicates import distinct_rows

FOLDS = 5
ALWAYS_TRAIN = -1


def groups_of(rows: Matrix) -> Ints:
    """Identical rows as groups, so that none is validated on a copy of itself."""
    firsts, groups = distinct_rows(rows)
    # A table of a few categories repeats its rows by nature, and so will the rows to come.
    if len(firsts) < min(100, len(groups) / 3):
        return np.arange(len(groups))
    return groups


def assign_folds(labels: Ints, groups: Ints, rng: np.random.Generator) -> Ints:
    """Each row's fold. A class that one fold would take whole is ALWAYS_TRAIN instead."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rarity = np.bincount(labels).argsort(kind="stable").argsort()
    rarest = np.full(len(sizes), len(rarity))
    np.minimum.at(rarest, groups, rarity[labels])
    # Dealing groups out by class, and then by size, balances both.
    order = np.lexsort((rng.random(len(sizes)), -sizes, rarest))
    fold_of = np.empty(len(sizes), np.intp)
    fold_of[order] = np.arange(len(sizes)) % FOLDS

    seen = np.zeros((len(rarity), FOLDS), bool)
    seen[labels, fold_of[groups]] = True
    fold_of[groups[(seen.sum(axis=1) < 2)[labels]]] = ALWAYS_TRAIN
    return fold_of[groups]


def stratified_sample(labels: Ints, size: int, rng: np.random.Generator) -> Ints:
    """About `size` row indices in order, with enough of each rare class for every fold."""
    counts = np.bincount(labels)
    quota = np.maximum(np.round(counts * size / len(labels)), 2 * FOLDS)
    order = np.lexsort((rng.random(len(labels)), labels))
    rank = np.arange(len(labels)) - (np.cumsum(counts) - counts)[labels[order]]
    return np.sort(order[rank < quota[labels[order]]])
