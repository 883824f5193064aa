"""Columns of free text. An `Encoding` holds the vocabularies that turn them into features.

A text stands in `Rows.texts`. Its one cell is its length, so that blanks show as they do elsewhere.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...compute.arrays import Array, Floats, Ints, Sparse, csr
from ...compute.threads import parallel_map
from ..text.tokenizer import compiled_passes
from ..text.vocabulary import Vocabulary, Weighted, tiles
from .blocks import DenseBlock, Entries, Product
from .column import BaseColumn
from .rows import Rows

MAX_CHARACTERS = 100_000
TOO_LONG = f"it is over {MAX_CHARACTERS:,} characters long"

_MOST_32_BIT_ENTRIES = np.iinfo(np.int32).max


class Text(BaseColumn, frozen=True, tag="text"):
    """A blank is a text with no terms, and so is the typical row's text."""

    kind: ClassVar[str] = "text"
    unusual_kind: ClassVar[str] = "out_of_range"
    first_format: ClassVar[int] = 2
    is_long: ClassVar[bool] = True

    blanks: bool = False  # whether training had blanks here
    common_words: tuple[str, ...] = ()  # a few that many rows have

    @property
    def width(self) -> int:
        return 2  # its length and the rarity of its words, for typicality and drift

    @property
    def is_optional(self) -> bool:
        return self.blanks

    @property
    def typical(self) -> float:
        return 0

    @property
    def example(self) -> str:
        return " ".join(self.common_words) or "some text"

    @property
    def summary(self) -> str:
        return "free text"

    @property
    def usual_range(self) -> tuple[float, float]:
        return 0, math.inf

    @property
    def unusual_message(self) -> str:
        return TOO_LONG

    def decode(self, cells: Array, originals: Callable[[Ints], Sequence[object]]) -> Array:
        return np.array([text or None for text in cells.tolist()], dtype=object)


@dataclass(frozen=True, kw_only=True)
class TermBlock:
    """The features of one text column's vocabularies, one after another."""

    vocabularies: Sequence[Vocabulary]
    slot: int  # the column of `Rows.texts`
    first: int  # its first feature in the basis
    basis_width: int

    def placed(self) -> list[tuple[Vocabulary, int]]:
        """Each vocabulary, with its first feature in the basis."""
        firsts = self.first + np.cumsum([0, *map(len, self.vocabularies)])
        return list(zip(self.vocabularies, firsts.tolist(), strict=False))

    def encode(self, rows: Rows) -> Sparse:
        """(rows, basis features), with nothing in the other blocks' features."""
        texts = rows.texts_in(self.slot)
        parts = parallel_map(lambda tile: self._of_tile(texts[tile]), list(tiles(texts)))
        sizes = np.concatenate([np.diff(part.starts) for part in parts])
        starts = np.concatenate([[0], np.cumsum(sizes)])
        if starts[-1] <= _MOST_32_BIT_ENTRIES:  # or scipy would widen the places to match
            starts = starts.astype(np.int32)
        places = np.concatenate([part.places for part in parts])
        values = np.concatenate([part.values for part in parts])
        return csr((values, places, starts), shape=(len(rows), self.basis_width))

    def fold(self, weights: Floats, intercepts: Floats) -> Product:
        own_weights = [
            (vocabulary, np.ascontiguousarray(weights[first : first + len(vocabulary)]))
            for vocabulary, first in self.placed()
        ]
        add_products = compiled_passes().add_products

        def product(rows: Rows) -> Floats:
            texts = rows.texts_in(self.slot)
            sums = np.empty((len(texts), len(intercepts)))
            sums[:] = intercepts
            for tile in tiles(texts):
                for vocabulary, own in own_weights:
                    add_products(*vocabulary.weigh(texts[tile]), own, sums[tile])
            return sums

        return product

    def _of_tile(self, texts: Sequence[str]) -> Weighted:
        """Each text's entries from the first vocabulary, then those from the next, and so on."""
        found = [vocabulary.weigh(texts) for vocabulary in self.vocabularies]
        starts = np.sum([each.starts for each in found], axis=0)
        places = np.empty(starts[-1], np.int32)
        values = np.empty(starts[-1])
        next_free = starts[:-1].copy()
        for each, (_, first) in zip(found, self.placed(), strict=True):
            sizes = np.diff(each.starts)
            entries = np.arange(len(each.places)) + (next_free - each.starts[:-1]).repeat(sizes)
            places[entries] = each.places + first
            values[entries] = each.values
            next_free += sizes
        return Weighted(places, values, starts)


class OutlineBlock(DenseBlock):
    """A text's plain features: the logarithm of its length, and the rarity of its words."""

    entries_per_row = 2

    def __init__(self, *, vocabulary: Vocabulary | None, slot: int, cell: int, first: int) -> None:
        self._vocabulary = vocabulary
        self._slot = slot
        self._cell = cell
        self._features = first + np.arange(self.entries_per_row)

    def entries(self, rows: Rows) -> Entries:
        values = np.zeros((len(rows), self.entries_per_row))
        values[:, 0] = np.log1p(np.nan_to_num(rows.cells[:, self._cell]))
        if self._vocabulary is not None:
            texts = rows.texts_in(self._slot)
            for tile in tiles(texts):
                values[tile, 1] = self._vocabulary.rarity(texts[tile])
        return Entries(self._features, values)
