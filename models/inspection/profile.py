"""Each column's histogram in training, against which later rows are compared.

A *gauge* is one number that stands for a column in a row, and is NaN for a blank: a number, a
category's index, a text's length. A vector has several: its first number and a few projections.
A text also has a few min-hashes of its words, which change when its subject does.
"""

from collections.abc import Iterator

import numpy as np

from ...compute.arrays import Floats, Ints, Sparse, csr
from ..card import Histogram
from ..columns.category import UNSEEN
from ..columns.rows import Rows
from ..columns.schema import Schema
from ..text.tokenizer import Tokenizer
from ..text.vocabulary import tiles

SPARSE_FEATURES = "sparse features"  # which count as one column

# A histogram's counts are of blanks, of values under its bins, of each bin, and of values over.
BLANKS = 0
UNDER = 1
FIRST_BIN = 2

_BINS = 10
# A profile is made of as many rows as this many cells allow, within these bounds.
_PROFILED_CELLS = 1_000_000
_PROFILED_ROWS = (2000, 10_000)
_PROJECTIONS = 8
_WORDS = Tokenizer(unit="word", shortest=1, longest=1)
_MIN_HASHES = 4  # each is 16 bits of a word's hash, which are too few to tell the word
_ROUNDING = 1e-6  # a value that was sent as float32 still lies within the range that it was in


def profile_of(schema: Schema, rows: Rows, rng: "np.random.Generator") -> list[Histogram]:
    size = np.clip(_PROFILED_CELLS // max(schema.cells, 1), *_PROFILED_ROWS)
    sampled = rng.permutation(len(rows))[:size]
    lone = _lone_categories(schema, rows)
    profile = []
    for column, values in gauges(schema, rows[sampled]):
        histogram = _bins(column, values)
        if column in lone:
            values = np.where(np.isin(values, lone[column]), UNSEEN, values)
        histogram["counts"] = count(histogram, values).tolist()
        profile.append(histogram)
    return profile


def gauges(schema: Schema, rows: Rows) -> Iterator[tuple[str, Floats]]:
    """Each gauge's column and values, in the order of a profile."""
    for column, first in zip(schema.columns, schema.cell_starts.tolist(), strict=False):
        values = np.asarray(rows.cells[:, first], dtype=np.float64)
        if column.advances:  # a date is expected to move on, so only its blanks count
            values = np.where(np.isnan(values), np.nan, 0.0)
        yield column.name, values
        if column.cells > 1:
            cells = rows.cells[:, first : first + column.cells]
            for projected in (cells @ _directions(np.arange(column.cells))).T:
                yield column.name, projected
    for position, slot in schema.text_slots.items():
        for values in _min_hashes(rows.texts_in(slot)).T:
            yield schema.names[position], values
    if schema.sparse_width and rows.sparse is not None:
        for values in _sparse_gauges(rows.sparse):
            yield SPARSE_FEATURES, values


def count(histogram: Histogram, values: Floats) -> Ints:
    """How many of a gauge's values fall in each of the histogram's counts."""
    lows = np.array(histogram["lows"])
    highs = np.array(histogram["highs"])
    under = lows[:1] - _ROUNDING * np.abs(lows[:1])
    between = highs[:-1] / 2 + lows[1:] / 2
    over = np.nextafter(highs[-1:] + _ROUNDING * np.abs(highs[-1:]), np.inf)
    places = UNDER + np.concatenate([under, between, over]).searchsorted(values, side="right")
    places[np.isnan(values)] = BLANKS
    return np.bincount(places, minlength=FIRST_BIN + len(lows) + 1)


def _bins(column: str, values: Floats) -> Histogram:
    """Bins of about equal counts, which never split a value. A common value has its own."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(distinct) <= 2 * _BINS:
        return Histogram(column=column, lows=distinct.tolist(), highs=distinct.tolist(), counts=[])
    shares = counts / counts.sum()
    deciles = np.floor((np.cumsum(shares) - shares / 2) * _BINS)
    is_common = shares >= 0.5 / _BINS
    is_last = (deciles[:-1] != deciles[1:]) | is_common[:-1] | is_common[1:]
    lasts = np.flatnonzero(is_last)
    return Histogram(
        column=column,
        lows=distinct[[0, *(lasts + 1)]].tolist(),
        highs=distinct[[*lasts, -1]].tolist(),
        counts=[],
    )


def _lone_categories(schema: Schema, rows: Rows) -> dict[str, Ints]:
    """The values that only one row has, by column.

    Fresh rows have unseen values about as often as training had these (Good, 1953), so they are
    counted as unseen.
    """
    lone = {}
    for position, column in schema.categories.items():
        codes = rows.cells[:, schema.cell_starts[position]]
        lone[column.name] = np.flatnonzero(np.bincount(codes[codes >= 0].astype(np.intp)) == 1)
    return lone


def _min_hashes(texts: list[str]) -> Floats:
    """(texts, min-hashes), NaN without words. Each picks a word as if at random (Broder, 1997)."""
    least = np.full((len(texts), _MIN_HASHES), np.nan)
    for tile in tiles(texts):
        hashes, _, starts = _WORDS.terms(_WORDS.letters(texts[tile]))
        has_words = np.diff(starts) > 0
        parts = hashes.view(np.uint16).reshape(-1, _MIN_HASHES)
        least[tile][has_words] = np.minimum.reduceat(parts, starts[:-1][has_words])
    return least


def _sparse_gauges(features: Sparse) -> Iterator[Floats]:
    nonzeros_before = np.concatenate([[0.0], np.cumsum(features.data != 0)])
    yield np.diff(nonzeros_before[features.indptr])
    used, places = np.unique(features.indices, return_inverse=True)
    narrow = csr((features.data, places, features.indptr), shape=(features.shape[0], len(used)))
    yield from (narrow @ _directions(used)).T


def _directions(indices: Ints) -> Floats:
    """(indices, projections). As good as random, and the same in every release of numpy."""
    directions: Floats = np.sin(np.outer((indices + 1.0) ** 1.5, np.arange(1, _PROJECTIONS + 1)))
    return directions
