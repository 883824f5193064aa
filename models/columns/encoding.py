"""From rows to the features that a machine reads: features = basis(rows) @ projection."""

import operator
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from ...compute.arrays import WIDE, Floats, Ints, Matrix
from ...compute.threads import is_small_job
from ..pickling import PickledAsFields
from ..text.vocabulary import Vocabulary
from .blocks import DenseBlock, Placement, Product, SparseBlock, dense_basis, sparse_basis, sum_of
from .number import Number, NumberBlock
from .rows import Rows
from .schema import Column, Schema
from .splines import SplineBlock, check_knots, spline_width
from .text import OutlineBlock, TermBlock

# A wide basis is built sparse if it has over this many features for each entry of a row.
_SPARSE_FROM_FEATURES_PER_ENTRY = 4


@dataclass(frozen=True, eq=False)
class Encoding(PickledAsFields):
    """The basis holds each column's features in the schema's order, then any sparse features.

    A column's *plain* features are those of its kind: (number - offset) * scale, or one-hot
    features times their scale. A number column with knots has a spline's features instead, and a
    text has the terms of its vocabularies. Sparse features have no offset: an SVM is unmoved by a
    shift, so zeros can stay zeros.
    """

    schema: Schema
    offset: Floats  # (cells,)
    scale: Floats  # (plain features,)
    projection: Floats | None = None  # (basis features, components)
    knots: Mapping[int, Floats] = field(default_factory=dict)  # by the position of the column
    vocabularies: Mapping[int, Sequence[Vocabulary]] = field(default_factory=dict)  # likewise
    reads_terms: bool = True  # or else a text has its plain features, whatever its vocabularies

    def __post_init__(self) -> None:
        for position, knots in self.knots.items():
            check_knots(self._number(position).name, knots)

    @classmethod
    def identity(cls, width: int, sparse: bool = False) -> Self:
        """The encoding that leaves a matrix as it is."""
        if sparse:
            schema = Schema(sparse_width=width)
        else:
            schema = Schema(columns=tuple(Number(name=str(at), fill=0.0) for at in range(width)))
        return cls(schema=schema, offset=np.zeros(schema.cells), scale=np.ones(width))

    @cached_property
    def plain(self) -> "Encoding":
        """Without splines, terms or a projection. Typicality and drift use its features."""
        return replace(self, projection=None, knots={}, reads_terms=False)

    @cached_property
    def starts(self) -> Ints:
        """Each column's first feature in the basis, then the end of the last."""
        widths = np.diff(self.schema.starts)
        for position, knots in self.knots.items():
            widths[position] = spline_width(self._number(position), knots)
        for position in self._read_texts:
            widths[position] = sum(map(len, self.vocabularies[position]))
        return np.concatenate([[0], np.cumsum(widths)])

    @cached_property
    def term_blocks(self) -> dict[int, TermBlock]:
        """By the position of their column."""
        return {
            position: TermBlock(
                vocabularies=self.vocabularies[position],
                slot=self.schema.text_slots[position],
                first=int(self.starts[position]),
                basis_width=self.basis_width,
            )
            for position in self._read_texts
        }

    @cached_property
    def basis_width(self) -> int:
        return int(self.starts[-1]) + (self.schema.sparse_width or 0)

    @property
    def features(self) -> int:
        if self.projection is None:
            return self.basis_width
        return int(self.projection.shape[1])

    def inputs_of(self, features: Ints) -> Ints:
        """The input, as `Schema.name_of` counts them, that each basis feature comes from."""
        columns = np.searchsorted(self.starts, features, side="right") - 1
        inputs: Ints = columns + (features - self.starts[-1]).clip(min=0)
        return inputs

    def encode(self, rows: Rows) -> Matrix:
        """(rows, features). The result may share memory with `rows`."""
        if self.projection is None:
            return self.basis(rows)
        if self.knots and not is_small_job():
            return self._projected(rows)
        features: Floats = self.basis(rows) @ self.projection
        return features

    def basis(self, rows: Rows) -> Matrix:
        """(rows, basis features): sparse if it is wide and mostly zeros."""
        if self._only_numbers:
            return self._only_numbers.encode(rows)
        parts = [block.entries(rows) for block in self._dense_blocks]
        if not self._is_sparse:
            return dense_basis(parts, self.basis_width)
        matrices = [block.encode(rows) for block in self._sparse_blocks]
        if parts:
            matrices.append(sparse_basis(parts, self.basis_width))
        return reduce(operator.add, matrices)

    def fold(self, weights: Floats, intercepts: Floats) -> Product:
        """What gives features @ weights + intercepts for any rows, without building features."""
        if self.projection is not None:
            weights = self.projection @ weights
        return self._fold_basis(weights, intercepts)

    def _fold_basis(self, weights: Floats, intercepts: Floats) -> Product:
        products = []
        blocks = self._dense_blocks
        if self.knots:
            # numba is slow to import, and a linear model without splines needs none.
            from .spline_pass import SplinePass

            spline_pass = SplinePass(weights, intercepts)
            blocks = [block for block in blocks if not spline_pass.add(block)]
            products.append(spline_pass.fold())
        others: list[DenseBlock | SparseBlock | TermBlock] = [*blocks, *self._sparse_blocks]
        for block in others:
            if products:
                intercepts = np.zeros_like(intercepts)  # the first product has added them
            products.append(block.fold(weights, intercepts))
        return sum_of(products)

    @cached_property
    def _projected(self) -> Product:
        assert self.projection is not None
        return self._fold_basis(self.projection, np.zeros(self.features))

    @cached_property
    def _dense_blocks(self) -> list[DenseBlock]:
        by_kind: dict[type[Column], list[int]] = defaultdict(list)
        for position, column in enumerate(self.schema.columns):
            if position not in self.knots and position not in self.schema.text_slots:
                by_kind[type(column)].append(position)
        blocks: list[DenseBlock] = [kind.block(self._place(own)) for kind, own in by_kind.items()]
        if self.knots:
            positions = sorted(self.knots)
            blocks.append(SplineBlock(self._place(positions), [self.knots[at] for at in positions]))
        unread = [at for at in self.schema.text_slots if at not in self._read_texts]
        return blocks + [self._outline(position) for position in unread]

    @cached_property
    def _sparse_blocks(self) -> list[SparseBlock | TermBlock]:
        blocks: list[SparseBlock | TermBlock] = list(self.term_blocks.values())
        if self.schema.sparse_width:
            scale = self.scale[self.schema.starts[-1] :]
            blocks.append(SparseBlock(scale=scale, basis_width=self.basis_width))
        return blocks

    @cached_property
    def _read_texts(self) -> list[int]:
        if not self.reads_terms:
            return []
        return sorted(self.vocabularies)

    def _outline(self, position: int) -> OutlineBlock:
        return OutlineBlock(
            vocabulary=next(iter(self.vocabularies.get(position, ())), None),
            slot=self.schema.text_slots[position],
            cell=int(self.schema.cell_starts[position]),
            first=int(self.starts[position]),
        )

    @cached_property
    def _only_numbers(self) -> NumberBlock | None:
        """The block whose features are the whole basis, in the commonest of models."""
        blocks = [*self._dense_blocks, *self._sparse_blocks]
        if len(blocks) == 1 and isinstance(blocks[0], NumberBlock):
            return blocks[0]
        return None

    @cached_property
    def _is_sparse(self) -> bool:
        entries = sum(block.entries_per_row for block in self._dense_blocks)
        is_wide = self.basis_width > max(WIDE, _SPARSE_FROM_FEATURES_PER_ENTRY * entries)
        return is_wide or bool(self._sparse_blocks)

    def _place(self, positions: Sequence[int]) -> Placement[Any]:
        schema = self.schema
        is_chosen = np.zeros(len(schema.columns), dtype=bool)
        is_chosen[positions] = True

        def chosen(starts: Ints) -> Ints:
            return np.flatnonzero(is_chosen.repeat(np.diff(starts)))

        cells = chosen(schema.cell_starts)
        return Placement(
            columns=[schema.columns[at] for at in positions],
            cells=cells,
            features=chosen(self.starts),
            offset=self.offset[cells],
            scale=self.scale[chosen(schema.starts)],
        )

    def _number(self, position: int) -> Number:
        columns = self.schema.columns
        if 0 <= position < len(columns):
            column = columns[position]
            if isinstance(column, Number):
                return column
        raise ValueError(f"there are knots for column {position}, which is no number column")
