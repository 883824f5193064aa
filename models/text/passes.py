"""The compiled loops over texts. Each fills arrays that its caller has made large enough.

Texts lie end to end in one array of code points. A *span* is a first position and an end among
them. `starts` gives each text's first item, be it a code point, a word or a term, and then the end
of the last. A term is known by a 64-bit hash of its code points, so no string is ever built.
"""

import math

import numpy as np

from ...compute.arrays import Array, Floats, Ints
from ...compute.compiler import compiled, inlined
from .characters import LETTER, MARK, SEPARATOR

_SEED = np.uint64(0xCBF29CE484222325)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_SPACE = np.uint32(ord(" "))


@inlined
def _extended(state: np.uint64, code: np.uint32) -> np.uint64:
    """The hash of a term with one more character. docs/format.md gives the formula."""
    state = (state ^ np.uint64(code)) * _MULTIPLIER
    return state ^ (state >> _HALF)


@compiled
def find_words(
    codes: Array, starts: Ints, classes: Array, shortest: int, words: Ints, word_starts: Ints
) -> None:
    """The spans of the words of at least `shortest` characters. `classes` is by code point."""
    count = 0
    for text in range(len(starts) - 1):
        word_starts[text] = count
        at = starts[text]
        while at < starts[text + 1]:
            first = at
            first_class = classes[codes[at]]
            at += 1
            if first_class in (SEPARATOR, MARK):
                continue
            while at < starts[text + 1]:
                next_class = classes[codes[at]]
                if not (next_class == MARK or next_class == first_class == LETTER):
                    break
                at += 1
            if at - first >= shortest:
                words[count, 0] = first
                words[count, 1] = at
                count += 1
    word_starts[-1] = count


@compiled
def hash_word_grams(
    codes: Array,
    words: Ints,
    word_starts: Ints,
    shortest: int,
    longest: int,
    hashes: Array,
    spans: Ints,
    term_starts: Ints,
) -> None:
    """Each run of `shortest` to `longest` words of a text, with one space between them."""
    count = 0
    for text in range(len(word_starts) - 1):
        term_starts[text] = count
        end = word_starts[text + 1]
        for first in range(word_starts[text], end):
            state = _SEED
            for last in range(first, min(first + longest, end)):
                for at in range(words[last, 0], words[last, 1]):
                    state = _extended(state, codes[at])
                if last - first + 1 >= shortest:
                    hashes[count] = state
                    spans[count, 0] = words[first, 0]
                    spans[count, 1] = words[last, 1]
                    count += 1
                state = _extended(state, _SPACE)
    term_starts[-1] = count


@compiled
def hash_character_grams(
    codes: Array,
    words: Ints,
    word_starts: Ints,
    padding: int,
    shortest: int,
    longest: int,
    hashes: Array,
    spans: Ints,
    term_starts: Ints,
) -> None:
    """Each run of `shortest` to `longest` characters of a word with `padding` spaces around it.

    A padded word that is shorter than that is one term.
    """
    count = 0
    for text in range(len(word_starts) - 1):
        term_starts[text] = count
        for word in range(word_starts[text], word_starts[text + 1]):
            low = words[word, 0]
            high = words[word, 1]
            least = shortest
            if padding > 0:
                least = min(shortest, high - low + 2 * padding)
            for first in range(low - padding, high + padding):
                state = _SEED
                for last in range(first, min(first + longest, high + padding)):
                    code = _SPACE
                    if low <= last < high:
                        code = codes[last]
                    state = _extended(state, code)
                    if last - first + 1 >= least:
                        hashes[count] = state
                        spans[count, 0] = min(max(first, low), high - 1)
                        spans[count, 1] = max(min(last + 1, high), low + 1)
                        count += 1
    term_starts[-1] = count


@compiled
def tally(hashes: Array, starts: Ints, slots: Ints, counts: Floats) -> None:
    """Leave each text's different hashes in `hashes` and `starts`, and count each.

    `slots` is a hash table of positions, all -1, whose size is a power of 2 above any text's terms.
    A position that an earlier text left there counts as free, so the table is never cleared.
    """
    mask = len(slots) - 1
    kept = 0
    for text in range(len(starts) - 1):
        first = starts[text]
        first_kept = kept
        starts[text] = kept
        for at in range(first, starts[text + 1]):
            term = hashes[at]
            slot = np.intp(term >> _HALF) & mask
            while slots[slot] >= first_kept and hashes[slots[slot]] != term:
                slot = (slot + 1) & mask
            if slots[slot] >= first_kept:
                counts[slots[slot]] += 1
            else:
                slots[slot] = kept
                hashes[kept] = term
                counts[kept] = 1
                kept += 1
    starts[-1] = kept


@compiled
def look_up(hashes: Array, known: Array, bucket_starts: Array, shift: int, places: Array) -> None:
    """Each hash's place among the sorted `known` ones, or -1. Its top bits name its bucket."""
    for at in range(len(hashes)):
        bucket = np.intp(hashes[at] >> np.uint64(shift))
        found = -1
        for place in range(bucket_starts[bucket], bucket_starts[bucket + 1]):
            if known[place] == hashes[at]:
                found = place
        places[at] = found


@compiled
def weigh(
    places: Array,
    values: Floats,
    starts: Ints,
    idf: Floats,
    scale: Floats,
    takes_logarithm: bool,
    is_binary: bool,
    norm: int,
) -> None:
    """Drop the unknown terms, and turn the counts in `values` into scale * tf * idf / length.

    `norm` is 2 for the Euclidean length, 1 for the sum, and 0 for none.
    """
    kept = 0
    for text in range(len(starts) - 1):
        first = starts[text]
        starts[text] = kept
        total = 0.0
        squares = 0.0
        for at in range(first, starts[text + 1]):
            if places[at] < 0:
                continue
            frequency = values[at]
            if is_binary:
                frequency = 1.0
            if takes_logarithm and frequency > 1:
                frequency = 1 + math.log(frequency)
            value = frequency * idf[places[at]]
            total += value
            squares += value * value
            places[kept] = places[at]
            values[kept] = value
            kept += 1
        factor = 1.0
        if norm == 1 and total > 0:
            factor = 1 / total
        if norm == 2 and squares > 0:
            factor = 1 / math.sqrt(squares)
        for at in range(starts[text], kept):
            values[at] *= factor * scale[places[at]]
    starts[-1] = kept


@compiled
def add_products(
    places: Array, values: Floats, starts: Ints, weights: Floats, sums: Floats
) -> None:
    """sums += features @ weights, for features in CSR form."""
    for text in range(len(starts) - 1):
        for at in range(starts[text], starts[text + 1]):
            place = np.uintp(places[at])
            value = values[at]
            for output in range(np.uintp(weights.shape[1])):
                sums[text, output] += value * weights[place, output]
