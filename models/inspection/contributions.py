"""Each column's contribution to the margin of the winning class over its nearest rival.

The method is integrated gradients (Sundararajan, Taly and Yan, ICML 2017) along the straight line
from the typical row b to the row x: a feature contributes (x_j - b_j) times the margin's mean
gradient on that line. So the contributions add up to margin(x) - margin(b). A linear machine's
gradient is its weights. An RBF machine's mean gradient has a closed form, in `_rbf_gradients`.
"""

from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import (
    Floats,
    Ints,
    Matrix,
    canonical,
    csr,
    dense,
    is_dense,
    squared_lengths,
    stack,
)
from ...compute.threads import parallel_map
from ..columns.schema import Label, Schema
from ..svm.machines import Linear, Rbf, pair_outputs
from ..svm.scorer import Scorer
from .typicality import Density

_TILE_CELLS = 1 << 17


class Explanation(NamedTuple):
    rivals: Ints
    margins: Floats
    baselines: Floats  # the same margin at the typical row
    contributions: Matrix  # (rows, columns); sparse for a sparse model
    typicality: Floats  # percentiles

    def as_lists(self, schema: Schema, classes: tuple[Label, ...]) -> dict[str, list[Any]]:
        """As plain data, with each row's contributions by column name."""
        shares = self.contributions
        if is_dense(shares):
            by_name = [dict(zip(schema.names, row, strict=True)) for row in shares.tolist()]
        else:
            names = map(schema.name_of, shares.indices.tolist())
            pairs = list(zip(names, shares.data.tolist(), strict=True))
            by_name = [dict(pairs[first:last]) for first, last in pairwise(shares.indptr)]
        return {
            "rivals": [classes[rival] for rival in self.rivals.tolist()],
            "margins": self.margins.tolist(),
            "baselines": self.baselines.tolist(),
            "contributions": by_name,
            "typicality": self.typicality.tolist(),
        }


def _sparse_products(rows: Matrix, weights: Floats, mix: Floats) -> Matrix:
    """rows * (mix @ weights.T), at the rows' nonzeros alone. A mix names at most two outputs."""
    owners = np.arange(rows.shape[0]).repeat(np.diff(rows.indptr))
    plus, minus = mix.argmax(axis=1)[owners], mix.argmin(axis=1)[owners]
    slopes = mix[owners, plus] * weights[rows.indices, plus]
    slopes += mix[owners, minus] * weights[rows.indices, minus] * (minus != plus)
    products = csr((rows.data * slopes, rows.indices, rows.indptr), shape=rows.shape, copy=True)
    products.eliminate_zeros()
    return products


class Explainer:
    def __init__(self, scorer: Scorer, density: Density, typical: Matrix) -> None:
        self.scorer, self.density, machine = scorer, density, scorer.machine
        self.schema, self.one_hot = (
            scorer.encoding.schema,
            replace(scorer.encoding, projection=None),
        )
        self.base_margins = scorer.margins(typical)[0]
        self.base = dense(self.one_hot.encode(typical))[0]
        self.widest = max(len(self.base), len(machine.intercepts))
        if isinstance(machine, Rbf):
            # With the typical row at the origin no digits are lost, but sparse vectors must stay.
            origin = dense(scorer.encoding.encode(typical))[0]
            is_centred = is_dense(machine.vectors)
            self.vectors = machine.vectors - origin if is_centred else machine.vectors
            self.origin = origin * (not is_centred)
            squares = squared_lengths(self.vectors)
            self.far = squares - 2 * self.vectors @ self.origin + self.origin @ self.origin
            self.targets = machine.targets.repeat(machine.groups, axis=0).T
            self.widest = max(self.widest, len(self.far))

    @np.errstate(over="ignore", invalid="ignore")
    def explain(self, rows: Matrix, winners: Ints) -> Explanation:
        margins = self.scorer.margins(rows)
        rivals, mix = self._contest(margins, winners)
        return Explanation(
            rivals,
            (margins * mix).sum(axis=1),
            mix @ self.base_margins,
            self._by_tile(rows, mix, np.lexsort((rivals, winners))),
            self.density.percentiles(self.one_hot.encode(rows)),
        )

    def _by_tile(self, rows: Matrix, mix: Floats, order: Ints) -> Matrix:
        """`order` brings the rows of one contest together, since they share their vectors."""
        if self.schema.sparse_width and (linear := self.scorer.linear):
            return _sparse_products(canonical(rows), linear.weights, mix)
        step = _TILE_CELLS // self.widest + 1
        tiles = np.split(order, range(step, len(order), step))
        parts = parallel_map(lambda tile: self._contributions(rows[tile], mix[tile]), tiles)
        return stack(parts)[np.argsort(order)]

    def _contest(self, margins: Floats, winners: Ints) -> tuple[Ints, Floats]:
        """Each row's nearest rival, and the mix of outputs that is the winner's margin over it."""
        classes, rule, every = self.scorer.classes, self.scorer.rule, np.arange(len(winners))
        mix = np.zeros(margins.shape)
        if rule == "ovr":
            scores = margins.copy()
            scores[every, winners] = -np.inf
            rivals = scores.argmax(axis=1)
            mix[every, winners], mix[every, rivals] = 1, -1
            return rivals, mix
        outputs = pair_outputs(classes)[winners]
        signs = np.sign(np.arange(classes) - winners[:, None]) * (-1 if rule == "binary" else 1)
        over = np.where(signs, signs * np.take_along_axis(margins, outputs, axis=1), np.inf)
        rivals = over.argmin(axis=1)
        mix[every, outputs[every, rivals]] = signs[every, rivals]
        return rivals, mix

    @np.errstate(over="ignore", invalid="ignore")
    def _contributions(self, rows: Matrix, mix: Floats) -> Matrix:
        schema, machine = self.schema, self.scorer.machine
        projection = self.scorer.encoding.projection
        moves = dense(self.one_hot.encode(rows)) - self.base
        if isinstance(machine, Linear):
            used = np.flatnonzero(mix.any(axis=0))
            gradients = mix[:, used] @ machine.weights[:, used].T
        else:
            steps = moves if projection is None else moves @ projection
            gradients = self._rbf_gradients(machine, steps, mix)
        moves *= gradients if projection is None else gradients @ projection.T
        if schema.sparse_width:
            return csr(moves)
        return np.add.reduceat(moves, schema.starts[:-1], axis=1) + 0.0  # no -0

    def _rbf_gradients(self, machine: Rbf, steps: Floats, mix: Floats) -> Floats:
        """The mean gradient over b + t step, for t from 0 to 1.

        There, a vector's kernel value is k(t) = exp(-(A t² + 2 B t + C)). The integral of k is a
        difference of error functions, and that of t k follows from k(1) - k(0).
        """
        from scipy.special import erf

        weights = np.zeros((len(steps), len(self.far)))
        for output in np.flatnonzero(mix.any(axis=0)):
            column = (machine.coefficients * (self.targets == output)).sum(axis=0)
            weights += np.outer(mix[:, output], column)
        used = np.flatnonzero(weights.any(axis=0))
        vectors = self.vectors if len(used) == len(self.far) else self.vectors[used]
        weights, gamma = weights[:, used], machine.gamma

        A = gamma * (steps**2).sum(axis=1, keepdims=True).clip(min=1e-100)
        B = gamma * ((steps @ self.origin)[:, None] - steps @ vectors.T)
        C, root = gamma * self.far[used], np.sqrt(A)
        height = np.exp((B * B / A - C).clip(max=0)) * np.sqrt(np.pi) / (2 * root)
        of_k = height * (erf(root + B / root) - erf(B / root))
        of_tk = ((np.exp(-C) - np.exp(-(A + 2 * B + C).clip(min=0))) / 2 - B * of_k) / A
        pull, push = weights * of_k, (weights * of_tk).sum(axis=1, keepdims=True)
        drift = np.outer(pull.sum(axis=1), self.origin) + steps * push
        gradients: Floats = 2 * gamma * (pull @ vectors - drift)
        return gradients
