"""Labelled rows with their weights and folds: what every search and fit works on."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...compute.arrays import Floats, Ints
from ...models.columns.rows import Rows
from ...models.columns.schema import Schema
from ...tables.dataset import Dataset
from .folds import ALWAYS_TRAIN, Folds, groups_of, stratified_sample


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingSet:
    schema: Schema
    rows: Rows
    labels: Ints
    classes: int
    weights: Floats
    groups: Ints
    folds: Folds

    @classmethod
    def of(cls, data: Dataset, rng: np.random.Generator) -> Self:
        groups = groups_of(data.rows) if data.groups is None else data.groups
        if data.times is None:
            folds = Folds.stratified(data.labels, groups, rng)
        else:
            folds = Folds.in_time_order(data.labels, data.times)
        return cls(
            schema=data.schema,
            rows=data.rows,
            labels=data.labels,
            classes=len(data.classes),
            weights=np.ones(len(data.labels)) if data.weights is None else data.weights,
            groups=groups,
            folds=folds,
        )

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Ints) -> Self:
        return replace(
            self,
            rows=self.rows[rows],
            labels=self.labels[rows],
            weights=self.weights[rows],
            groups=self.groups[rows],
            folds=self.folds[rows],
        )

    def narrowed(self, names: Collection[str]) -> Self:
        """With only these columns, and the same folds."""
        schema = self.schema.narrowed(names)
        return replace(self, schema=schema, rows=self.schema.rows_for(schema, self.rows))

    def trained_on(self, fold: int) -> Self:
        return self[np.flatnonzero(self.folds.is_trained_on(fold))]

    def sample(self, size: int, rng: np.random.Generator) -> Self:
        """About `size` rows, which keep their folds."""
        if size >= len(self):
            return self
        rows = stratified_sample(self.labels, size, rng)
        sample = self[np.union1d(rows, self._one_of_each_class_for_every_fit())]
        # A sample has extra rows of the rare classes, which its weights take back.
        shares = np.bincount(self.labels) / len(self)
        shares_in_sample = np.bincount(sample.labels) / len(sample)
        return replace(sample, weights=sample.weights * (shares / shares_in_sample)[sample.labels])

    def with_new_folds(self, rng: np.random.Generator) -> Self:
        """Time allows only one way to split the rows."""
        if self.folds.follow_time:
            return self
        return replace(self, folds=Folds.stratified(self.labels, self.groups, rng))

    def balanced(self) -> Self:
        """With the same total weight for each class."""
        totals = np.bincount(self.labels, self.weights)
        return replace(self, weights=self.weights * (totals.mean() / totals)[self.labels])

    def _one_of_each_class_for_every_fit(self) -> Ints:
        always = np.flatnonzero(self.folds.of_rows == ALWAYS_TRAIN)
        _, firsts = np.unique(self.labels[always], return_index=True)
        return always[firsts]
