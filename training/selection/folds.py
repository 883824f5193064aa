"""Folds and samples. Folds are stratified and never split a group, or else they follow time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...compute.arrays import Bools, Floats, Ints
from ...errors import InputError
from ...models.columns.rows import Rows
from ..solvers.duplicates import distinct_rows

FOLDS = 5
ALWAYS_TRAIN = -1

_FEW_DISTINCT_ROWS = 100
_REPEATS_BY_NATURE = 3
_EARLY_SHARE = 0.5  # of the rows in time order, which no fold holds out


@dataclass(frozen=True, eq=False)
class Folds:
    of_rows: Ints  # the fold that holds each row out, or ALWAYS_TRAIN
    follow_time: bool = False  # then fold 0 is the latest, and each learns from earlier rows only

    @classmethod
    def stratified(cls, labels: Ints, groups: Ints, rng: np.random.Generator) -> Self:
        """A class that one fold would take whole is ALWAYS_TRAIN instead."""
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
        is_in_one_fold = seen.sum(axis=1) < 2
        fold_of[groups[is_in_one_fold[labels]]] = ALWAYS_TRAIN
        return cls(_unless_of_one_class(fold_of[groups], labels))

    @classmethod
    def in_time_order(cls, labels: Ints, times: Floats) -> Self:
        """The later half of the rows in equal periods. Rows of one time stay together."""
        if times.min() == times.max():
            raise InputError("Every row has the same time, so there are no later rows to test on.")
        shares = np.linspace(_EARLY_SHARE, 1, FOLDS, endpoint=False)
        ends = np.quantile(times, shares, method="lower")
        ends = ends.clip(max=times[times < times.max()].max())
        periods = np.searchsorted(ends, times)
        of_rows = np.where(periods == 0, ALWAYS_TRAIN, FOLDS - periods)
        # Every fit needs a row of each class, even of one that appears late.
        by_time = np.argsort(times, kind="stable")
        _, firsts = np.unique(labels[by_time], return_index=True)
        of_rows[by_time[firsts]] = ALWAYS_TRAIN
        return cls(_unless_of_one_class(of_rows, labels), follow_time=True)

    def __getitem__(self, rows: Ints) -> "Folds":
        return Folds(self.of_rows[rows], self.follow_time)

    def first(self, rows: float = np.inf) -> list[int]:
        """As many of the folds as it takes to hold out this many rows."""
        sizes = np.bincount(self.of_rows[self.of_rows != ALWAYS_TRAIN])
        held_out_before = np.cumsum(sizes) - sizes
        folds: list[int] = np.flatnonzero((sizes > 0) & (held_out_before < rows)).tolist()
        return folds

    def held_out(self, fold: int) -> Ints:
        return np.flatnonzero(self.of_rows == fold)

    def is_trained_on(self, fold: int) -> Bools:
        if self.follow_time:
            return np.asarray((self.of_rows > fold) | (self.of_rows == ALWAYS_TRAIN))
        return np.asarray(self.of_rows != fold)


def _unless_of_one_class(of_rows: Ints, labels: Ints) -> Ints:
    """Held-out rows of one class would reward a model that always answers it, so none is held."""
    if len(np.unique(labels[of_rows != ALWAYS_TRAIN])) < 2:
        return np.full_like(of_rows, ALWAYS_TRAIN)
    return of_rows


def groups_of(rows: Rows) -> Ints:
    """Identical rows as groups, so that none is validated on a copy of itself."""
    groups = np.zeros(len(rows), np.intp)
    for part in (rows.cells, rows.sparse):
        if part is not None and part.shape[1]:
            _, groups = distinct_rows(part, groups)
    if rows.texts is not None:
        numbering: dict[str, int] = {}
        numbers = [numbering.setdefault(text, len(numbering)) for text in rows.texts.flat]
        _, groups = distinct_rows(np.reshape(numbers, rows.texts.shape), groups)
    # A table of a few categories repeats its rows by nature, and so will the rows to come.
    if groups.max() + 1 < min(_FEW_DISTINCT_ROWS, len(groups) / _REPEATS_BY_NATURE):
        return np.arange(len(groups))
    return groups


def stratified_sample(labels: Ints, size: int, rng: np.random.Generator) -> Ints:
    """About `size` row indices in order, with enough of each rare class for every fold."""
    counts = np.bincount(labels)
    quota = np.maximum(np.round(counts * size / len(labels)), 2 * FOLDS)
    order = np.lexsort((rng.random(len(labels)), labels))
    rank = np.arange(len(labels)) - (np.cumsum(counts) - counts)[labels[order]]
    return np.sort(order[rank < quota[labels[order]]])
