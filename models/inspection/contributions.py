"""Each column's contribution to the margin of the winning class over its nearest rival.

The method is integrated gradients (Sundararajan, Taly and Yan, ICML 2017) along the straight line
from the basis b of the typical row to the basis x of the row: a feature contributes (x_j - b_j)
times the margin's mean gradient on that line, and a column the sum over its features. So the
contributions add up to margin(x) - margin(b).
"""

from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...compute.arrays import Floats, Ints, Matrix, Sparse, csr, dense, is_dense, stack
from ...compute.threads import parallel_map
from ..columns.rows import Rows
from ..columns.schema import Schema
from ..columns.spelling import Label
from ..svm.machines import Linear
from ..svm.scorer import Scorer
from .contests import find_contests
from .gradients import Features, LinearGradients, RbfGradients
from .typicality import Density
from .words import word_contributions

_TILE_CELLS = 1 << 17  # a tile's arrays stay in the cache
# A sparse tile is made dense on the features that any of its rows has, so it must be short.
_SPARSE_TILE_ROWS = 32
_DIRECT_TILE_ROWS = 512  # of a tile that stays sparse


Words: TypeAlias = dict[str, dict[str, float]]  # one row's contributions, by column and word


class Explanation(NamedTuple):
    rivals: Ints
    margins: Floats
    baselines: Floats  # the same margin at the typical row
    contributions: Matrix  # (rows, inputs); sparse for a model with sparse features
    typicality: Floats  # percentiles
    words: list[Words]  # empty for a model without text

    def part(self, first: int, last: int) -> "Explanation":
        """The explanation of some of the rows."""
        return Explanation._make(by_row[first:last] for by_row in self)

    def as_lists(self, schema: Schema, classes: tuple[Label, ...]) -> dict[str, list[Any]]:
        """As plain data, with each row's contributions by column name."""
        lists = {
            "rivals": [classes[rival] for rival in self.rivals.tolist()],
            "margins": self.margins.tolist(),
            "baselines": self.baselines.tolist(),
            "contributions": _by_name(self.contributions, schema),
            "typicality": self.typicality.tolist(),
        }
        if schema.text_slots:
            lists["words"] = self.words
        return lists


class Explainer:
    def __init__(self, scorer: Scorer, density: Density) -> None:
        self._scorer = scorer
        self._density = density
        self._encoding = scorer.encoding
        typical = self._encoding.schema.typical_row()
        self._typical_outputs = scorer.margins(typical)[0]
        self._typical_basis = dense(self._encoding.basis(typical))[0]
        self._typical_sparse = csr(self._typical_basis[None])

        machine = scorer.machine
        self._gradients: LinearGradients | RbfGradients
        if isinstance(machine, Linear):
            self._gradients = LinearGradients(machine)
        else:
            self._gradients = RbfGradients(machine, dense(self._encoding.encode(typical))[0])

        # Where a margin is a feature times one or two weights, only the nonzeros need any work.
        self._direct_weights = None
        is_unprojected = self._encoding.projection is None
        if isinstance(machine, Linear) and is_unprojected and scorer.rule != "sigmoids":
            self._direct_weights = machine.weights

        row_cells = max(self._gradients.terms, len(machine.intercepts))
        if is_dense(self._encoding.basis(typical)):
            self._tile = _TILE_CELLS // max(row_cells, self._encoding.basis_width) + 1
        elif self._direct_weights is not None:
            self._tile = _DIRECT_TILE_ROWS
        else:
            self._tile = min(_TILE_CELLS // row_cells + 1, _SPARSE_TILE_ROWS)

    @np.errstate(over="ignore", invalid="ignore")
    def explain(self, rows: Rows, winners: Ints) -> Explanation:
        outputs = self._scorer.margins(rows)
        rivals, mix, head_starts = find_contests(self._scorer, outputs, winners)
        # The rows of one contest are brought together, since they share their vectors.
        order = np.lexsort((rivals, winners))
        contributions, words = self._contributions(rows, mix, order)
        return Explanation(
            rivals=rivals,
            margins=(outputs * mix).sum(axis=1) + head_starts,
            baselines=mix @ self._typical_outputs + head_starts,
            contributions=contributions,
            typicality=self._density.percentiles(self._encoding.plain.encode(rows)),
            words=words,
        )

    def _contributions(self, rows: Rows, mix: Floats, order: Ints) -> tuple[Matrix, list[Words]]:
        encoding = self._encoding
        if not encoding.schema.columns and self._direct_weights is not None:
            return _sparse_products(csr(encoding.basis(rows)), self._direct_weights, mix), []
        tiles = np.split(order, range(self._tile, len(order), self._tile))
        parts = parallel_map(lambda tile: self._of_tile(rows[tile], mix[tile]), tiles)
        places = np.argsort(order)
        words = [row for _, tile_words in parts for row in tile_words]
        if words:
            words = [words[place] for place in places]
        return stack([by_input for by_input, _ in parts])[places], words

    @np.errstate(over="ignore", invalid="ignore")
    def _of_tile(self, rows: Rows, mix: Floats) -> tuple[Matrix, list[Words]]:
        basis = self._encoding.basis(rows)
        if is_dense(basis):
            shares = self._shares(basis, slice(None), mix)
            by_column: Floats = np.add.reduceat(shares, self._encoding.starts[:-1], axis=1)
            return by_column + 0.0, []  # no -0

        by_feature = self._sparse_shares(basis, mix)
        words = self._words(rows, by_feature)
        inputs = self._encoding.inputs_of(by_feature.indices)
        schema = self._encoding.schema
        parts = (by_feature.data, inputs, by_feature.indptr)
        by_input = csr(parts, shape=(len(rows), schema.width))
        by_input.sum_duplicates()
        if schema.sparse_width:
            return by_input, words
        return dense(by_input), words

    def _sparse_shares(self, basis: Sparse, mix: Floats) -> Sparse:
        """The contributions of the basis features."""
        if self._direct_weights is not None:
            typical = csr(self._typical_sparse[np.zeros(len(mix), np.intp)])
            return _sparse_products(basis - typical, self._direct_weights, mix)
        features = np.union1d(basis.indices, self._typical_sparse.indices)
        narrowed = (basis.data, np.searchsorted(features, basis.indices), basis.indptr)
        values = dense(csr(narrowed, shape=(len(mix), len(features))))
        shares = csr(self._shares(values, features, mix))
        return csr((shares.data, features[shares.indices], shares.indptr), shape=basis.shape)

    def _words(self, rows: Rows, shares: Sparse) -> list[Words]:
        encoding = self._encoding
        if not encoding.term_blocks:
            return []
        words: list[Words] = [{} for _ in range(len(rows))]
        for position, block in encoding.term_blocks.items():
            by_row = word_contributions(block, rows.texts_in(block.slot), shares)
            for of_row, by_word in zip(words, by_row, strict=True):
                of_row[encoding.schema.names[position]] = by_word
        return words

    def _shares(self, basis: Floats, features: Features, mix: Floats) -> Floats:
        """The contributions of some `features` of the basis, whose values `basis` holds."""
        moves = basis - self._typical_basis[features]
        if self._encoding.projection is None:
            gradients = self._gradients.along(moves, features, mix)
        else:
            projection = self._encoding.projection[features]
            gradients = self._gradients.along(moves @ projection, slice(None), mix) @ projection.T
        shares: Floats = moves * gradients
        return shares


def _sparse_products(basis: Sparse, weights: Floats, mix: Floats) -> Sparse:
    """basis * (mix @ weights.T), at the nonzeros alone. A mix names at most two outputs."""
    row = np.arange(basis.shape[0]).repeat(np.diff(basis.indptr))
    added = mix.argmax(axis=1)[row]
    taken = mix.argmin(axis=1)[row]
    slopes = mix[row, added] * weights[basis.indices, added]
    slopes += np.where(taken == added, 0, mix[row, taken] * weights[basis.indices, taken])
    products = csr((basis.data * slopes, basis.indices, basis.indptr), shape=basis.shape, copy=True)
    products.eliminate_zeros()
    return products


def _by_name(contributions: Matrix, schema: Schema) -> list[dict[str, float]]:
    if is_dense(contributions):
        return [dict(zip(schema.names, row, strict=True)) for row in contributions.tolist()]
    names = map(schema.name_of, contributions.indices.tolist())
    named = list(zip(names, contributions.data.tolist(), strict=True))
    return [dict(named[first:last]) for first, last in pairwise(contributions.indptr)]
