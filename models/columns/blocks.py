"""Blocks: each turns some of a model's columns into their features of the *basis*.

A dense block gives every row the same number of entries, and a sparse block any number. Both can
also be *folded* with a matrix of weights, to give basis @ weights without building the basis.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from ...compute.arrays import Array, Floats, Ints, Sparse, canonical, csr
from .rows import Rows

Kind = TypeVar("Kind")

# Gives basis @ weights + intercepts, as a new (rows, outputs) array.
Product: TypeAlias = Callable[[Rows], Floats]


@dataclass(frozen=True, kw_only=True)
class Placement(Generic[Kind]):
    """Some columns of one kind, with where they lie in a row and in the basis."""

    columns: Sequence[Kind]
    cells: Ints  # the positions of their cells in a row
    features: Ints  # the positions of their features in the basis
    offset: Floats  # one for each of `cells`
    scale: Floats  # one for each of their plain features


class Entries(NamedTuple):
    """A dense block's part of the basis. No row names a feature twice."""

    features: Ints  # (rows, entries), or (entries,) if every row has the same
    values: Floats  # (rows, entries)


class DenseBlock(ABC):
    entries_per_row: int

    @abstractmethod
    def entries(self, rows: Rows) -> Entries: ...

    def fold(self, weights: Floats, intercepts: Floats) -> Product:
        """`weights` is (basis features, outputs). A block may know a quicker way than this."""

        def product(rows: Rows) -> Floats:
            features, values = self.entries(rows)
            sums: Floats = (values[:, None, :] @ weights[features])[:, 0] + intercepts
            return sums

        return product


class SparseBlock:
    """The scaled features of `Rows.sparse`, which come last in the basis."""

    def __init__(self, *, scale: Floats, basis_width: int) -> None:
        self._scale = scale
        self._basis_width = basis_width
        self._first = basis_width - len(scale)

    def encode(self, rows: Rows) -> Sparse:
        """(rows, basis features), with nothing in the other blocks' features."""
        assert rows.sparse is not None
        given = canonical(rows.sparse)
        values = given.data * self._scale[given.indices]
        features = given.indices
        if self._first:
            features = features + self._first
        return csr((values, features, given.indptr), shape=(len(rows), self._basis_width))

    def fold(self, weights: Floats, intercepts: Floats) -> Product:
        scaled = np.ascontiguousarray(weights[self._first :] * self._scale[:, None])

        def product(rows: Rows) -> Floats:
            assert rows.sparse is not None
            sums: Floats = rows.sparse @ scaled
            sums += intercepts
            return sums

        return product


def fill_blanks(cells: Array, fills: Floats) -> Array:
    """The result is `cells` itself if none is blank."""
    is_blank = np.isnan(cells)
    if np.count_nonzero(is_blank):  # for one row, several times quicker than `any`
        return np.where(is_blank, fills, cells)
    return cells


def dense_basis(parts: Sequence[Entries], width: int) -> Floats:
    count = len(parts[0].values)
    basis = np.zeros((count, width))
    row_starts = np.arange(0, count * width, width)[:, None]
    for features, values in parts:
        basis.ravel()[row_starts + features] = values
    return basis


def sparse_basis(parts: Sequence[Entries], width: int) -> Sparse:
    """A row's features need not be in order."""
    values = np.concatenate([part.values for part in parts], axis=1)
    features = np.empty(values.shape, np.intp)
    first = 0
    for part in parts:
        last = first + part.values.shape[1]
        features[:, first:last] = part.features
        first = last
    count, entries = values.shape
    starts = np.arange(0, values.size + 1, entries)
    return csr((values.ravel(), features.ravel(), starts), shape=(count, width))


def sum_of(products: Sequence[Product]) -> Product:
    first, *others = products
    if not others:
        return first

    def product(rows: Rows) -> Floats:
        sums = first(rows)
        for other in others:
            sums += other(rows)
        return sums

    return product
