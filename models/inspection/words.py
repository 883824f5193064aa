"""A text's contribution, shared out among its words.

A term's contribution is split evenly over its occurrences, and each occurrence's over the words
that it touches. One that touches none, such as "!!", goes by its own characters. So the words of a
text add up to its column's contribution.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from ...compute.arrays import Floats, Ints, Sparse
from ..columns.text import TermBlock
from ..text.tokenizer import Letters, find_words
from ..text.vocabulary import Vocabulary, tiles


def word_contributions(
    block: TermBlock, texts: Sequence[str], shares: Sparse
) -> list[dict[str, float]]:
    """For each text, largest first. `shares` is the contributions of the basis features."""
    totals: list[dict[str, float]] = [defaultdict(float) for _ in texts]
    shares.sum_duplicates()  # which sorts each row, so that a term is found by bisection
    for tile, (vocabulary, first) in product(tiles(texts), block.placed()):
        letters = vocabulary.tokenizer.letters(texts[tile])
        spans, amounts = _occurrences(vocabulary, letters, shares[tile], first)
        for text, word, amount in _by_word(letters, spans, amounts):
            totals[tile.start + text][word] += amount
    return [dict(sorted(each.items(), key=lambda item: -abs(item[1]))) for each in totals]


def _occurrences(
    vocabulary: Vocabulary, letters: Letters, shares: Sparse, first: int
) -> tuple[Ints, Floats]:
    """The span and the contribution of each occurrence of a known term."""
    hashes, spans, starts = vocabulary.tokenizer.terms(letters)
    places = vocabulary.places_of(hashes)
    is_known = places >= 0
    if not is_known.any():
        return spans[:0], np.empty(0)
    texts = np.arange(len(starts) - 1).repeat(np.diff(starts))[is_known]
    places = places[is_known]
    keys = texts * len(vocabulary) + places
    _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return spans[is_known], shares[texts, places + first] / counts[which]


def _by_word(letters: Letters, spans: Ints, amounts: Floats) -> Iterator[tuple[int, str, float]]:
    """The text, the spelling and the contribution of each word that a term touches."""
    words = find_words(letters).spans
    firsts = np.searchsorted(words[:, 1], spans[:, 0], side="right")
    sizes = (np.searchsorted(words[:, 0], spans[:, 1]) - firsts).clip(min=0)
    touched = np.arange(sizes.sum()) + (firsts - np.cumsum(sizes) + sizes).repeat(sizes)
    by_word = np.bincount(touched, (amounts / sizes.clip(min=1)).repeat(sizes), len(words))

    is_named = by_word != 0
    is_wordless = sizes == 0
    named = np.concatenate([words[is_named], spans[is_wordless]])
    sums = np.concatenate([by_word[is_named], amounts[is_wordless]])
    texts = np.searchsorted(letters.starts, named[:, 0], side="right") - 1
    joined = letters.joined
    bounds = zip(named[:, 0].tolist(), named[:, 1].tolist(), strict=True)
    spellings = [joined[low:high].strip() for low, high in bounds]
    return zip(texts.tolist(), spellings, sums.tolist(), strict=True)
