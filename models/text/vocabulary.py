"""The terms that a model knows, and their TF-IDF weights in a text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from ...compute.arrays import Array, Floats, Ints
from ...compute.threads import checkpoint
from ..pickling import PickledAsFields
from .tokenizer import Tokenizer, compiled_passes

_TILE_CHARACTERS = 1 << 15  # a tile's terms stay in the cache
_NORMS = {None: 0, "l1": 1, "l2": 2}
_UNKNOWN_RARITY = 1.0  # how far an unknown term's idf counts above the highest


class Weighting(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A term's value is frequency * idf, over the norm of all such values in its text."""

    frequency: Literal["count", "log", "binary"] = "log"  # log: 1 + ln(count)
    norm: Literal["l1", "l2"] | None = "l2"


class Weighted(NamedTuple):
    """The features of some texts, in CSR form."""

    places: Array
    values: Floats
    starts: Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class Vocabulary(PickledAsFields):
    """Each term is one feature, in the order of their hashes."""

    tokenizer: Tokenizer
    weighting: Weighting
    hashes: Array  # (terms,), ascending
    idf: Floats  # (terms,)
    scale: Floats  # (terms,), applied after the norm

    def __post_init__(self) -> None:
        is_list = self.hashes.dtype == np.uint64 and self.hashes.ndim == 1 and len(self.hashes) > 0
        if not (is_list and (self.hashes[1:] > self.hashes[:-1]).all()):
            raise ValueError("the hashes of its terms are not ascending")

    def __len__(self) -> int:
        return len(self.hashes)

    def weigh(self, texts: Sequence[str]) -> Weighted:
        """Memory is some hundred times the texts' length, so pass them through `tiles`."""
        hashes, values, starts = self.tokenizer.count(texts)
        places = self.places_of(hashes)
        frequency = self.weighting.frequency
        options = (frequency == "log", frequency == "binary", _NORMS[self.weighting.norm])
        compiled_passes().weigh(places, values, starts, self.idf, self.scale, *options)
        return Weighted(places[: starts[-1]], values[: starts[-1]], starts)

    def rarity(self, texts: Sequence[str]) -> Floats:
        """The mean idf of each text's terms, in which unknown ones count as the rarest."""
        hashes, _, starts = self.tokenizer.terms(self.tokenizer.letters(texts))
        sizes = np.diff(starts)
        owners = np.arange(len(texts)).repeat(sizes)
        sums = np.bincount(owners, self._rarities[self.places_of(hashes)], len(texts))
        means: Floats = sums / sizes.clip(min=1)
        return means

    def places_of(self, hashes: Array) -> Array:
        """Each term's feature, or -1 if it is unknown."""
        places = np.empty(len(hashes), np.int32)
        compiled_passes().look_up(hashes, self.hashes, self._bucket_starts, self._shift, places)
        return places

    @cached_property
    def _shift(self) -> int:
        """Leaves one or two buckets for each term."""
        return 64 - len(self).bit_length()

    @cached_property
    def _bucket_starts(self) -> Array:
        buckets = (self.hashes >> np.uint64(self._shift)).astype(np.intp)
        sizes = np.bincount(buckets, minlength=1 << (64 - self._shift))
        return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)

    @cached_property
    def _rarities(self) -> Floats:
        return np.append(self.idf, self.idf.max() + _UNKNOWN_RARITY)


def tiles(texts: Sequence[str]) -> Iterator[slice]:
    """Runs of texts that are short enough to be tokenized at once. There is at least one."""
    first = 0
    characters = 0
    for at, text in enumerate(texts):
        if characters > _TILE_CHARACTERS:
            yield slice(first, at)
            checkpoint()
            first = at
            characters = 0
        characters += len(text) + 1
    yield slice(first, len(texts))
