"""From texts to their terms: runs of words, or of characters.

The options follow scikit-learn's `CountVectorizer`, so that an imported one finds the same terms.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, partial
from itertools import accumulate
from types import ModuleType
from typing import Annotated, Literal, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from ...compute.arrays import Array, Floats, Ints
from . import characters

LONGEST_GRAM = 16  # memory grows with the length of a text times this

GramLength = Annotated[int, Meta(ge=1, le=LONGEST_GRAM)]

_SPACES = re.compile(r"\s\s+")
_SLOTS_PER_TERM = 4

# The patterns that need no regular expression: their letters, and their shortest word.
_SIMPLE_PATTERNS: dict[str | None, tuple[Callable[[], Array], int]] = {
    None: (characters.any_script, 1),
    r"\b\w\w+\b": (characters.word_characters, 2),
    r"\b\w+\b": (characters.word_characters, 1),
    r"\w+": (characters.word_characters, 1),
    r"\w{1,}": (characters.word_characters, 1),
    r"\S+": (characters.all_but_spaces, 1),
}


class Letters(NamedTuple):
    """Some texts, end to end."""

    joined: str
    codes: Array  # its code points
    starts: Ints  # each text's first, then the end of the last


class Words(NamedTuple):
    spans: Ints  # (words, 2): the first code point of each, and its end
    starts: Ints  # each text's first word, then the end of the last


class Terms(NamedTuple):
    """Every occurrence of a term."""

    hashes: Array
    spans: Ints
    starts: Ints


class Counts(NamedTuple):
    """Each text's different terms."""

    hashes: Array
    counts: Floats
    starts: Ints


class Tokenizer(Struct, frozen=True, dict=True, kw_only=True, forbid_unknown_fields=True):
    unit: Literal["word", "char", "char_wb"]  # char_wb: within a word that has a space at each end
    shortest: GramLength
    longest: GramLength
    case: Literal["fold", "lower", "keep"] = "fold"  # to fold is also to take the form NFKC
    strip_accents: Literal["unicode", "ascii"] | None = None
    pattern: str | None = None  # of a word; without one, the words of any script
    stop_words: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.shortest > self.longest:
            raise ValueError("its shortest terms are longer than its longest")
        try:
            re.compile(self.pattern or "")
        except re.error as error:
            raise ValueError(f"its pattern of a word is not valid: {error}") from None

    def count(self, texts: Sequence[str]) -> Counts:
        hashes, _, starts = self.terms(self.letters(texts))
        most_terms = len(hashes)
        if len(texts) > 1:
            most_terms = int(np.diff(starts).max())
        slots = np.full(1 << (_SLOTS_PER_TERM * most_terms).bit_length(), -1)
        counts = np.empty(len(hashes))
        compiled_passes().tally(hashes, starts, slots, counts)
        return Counts(hashes[: starts[-1]], counts[: starts[-1]], starts)

    def letters(self, texts: Iterable[str]) -> Letters:
        """The texts as the tokenizer reads them."""
        for step in self._steps:
            texts = map(step, texts)
        return end_to_end(list(texts))

    def terms(self, letters: Letters) -> Terms:
        lengths = (self.shortest, self.longest)
        if self.unit == "word":
            return _word_grams(letters, self._words(letters), *lengths)
        if self.unit == "char":
            return _character_grams(letters, _whole_texts(letters), 0, *lengths)
        return _character_grams(letters, find_words(letters, r"\S+"), 1, *lengths)

    def _words(self, letters: Letters) -> Words:
        words = find_words(letters, self.pattern)
        if not self.stop_words:
            return words
        hashes = _word_grams(letters, words, 1, 1).hashes
        is_kept = ~np.isin(hashes, self._stop_hashes)
        kept_before = np.concatenate([[0], np.cumsum(is_kept)])
        return Words(words.spans[is_kept], kept_before[words.starts])

    @cached_property
    def _stop_hashes(self) -> Array:
        return hashes_of(self.stop_words)

    @cached_property
    def _steps(self) -> list[Callable[[str], str]]:
        steps: list[Callable[[str], str]] = []
        if self.case == "fold":
            steps += [partial(unicodedata.normalize, "NFKC"), str.casefold]
        if self.case == "lower":
            steps.append(str.lower)
        if self.strip_accents == "unicode":
            steps.append(_without_accents)
        if self.strip_accents == "ascii":
            steps.append(_as_ascii)
        if self.unit == "char":
            steps.append(partial(_SPACES.sub, " "))
        return steps


@cache
def compiled_passes() -> ModuleType:
    from . import passes  # numba is slow to import, and a model without text needs none

    return passes


def end_to_end(texts: Sequence[str]) -> Letters:
    joined = "".join(texts)
    codes = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
    starts = np.fromiter(accumulate(map(len, texts), initial=0), np.intp, len(texts) + 1)
    return Letters(joined, codes, starts)


def hashes_of(terms: Sequence[str]) -> Array:
    letters = end_to_end(terms)
    return _word_grams(letters, _whole_texts(letters), 1, 1).hashes


def find_words(letters: Letters, pattern: str | None = None) -> Words:
    if pattern not in _SIMPLE_PATTERNS:
        return _matches(letters, re.compile(str(pattern)))
    classes, shortest = _SIMPLE_PATTERNS[pattern]
    spans = np.empty((len(letters.codes), 2), np.intp)
    starts = np.empty_like(letters.starts)
    compiled_passes().find_words(letters.codes, letters.starts, classes(), shortest, spans, starts)
    return Words(spans[: starts[-1]], starts)


def _matches(letters: Letters, pattern: re.Pattern[str]) -> Words:
    """If the pattern has a group, that is the word."""
    spans: list[tuple[int, int]] = []
    starts = [0]
    for first, end in _whole_texts(letters).spans.tolist():
        for match in pattern.finditer(letters.joined[first:end]):
            low, high = match.span(pattern.groups)
            spans.append((first + low, first + high))
        starts.append(len(spans))
    return Words(np.array(spans, np.intp).reshape(-1, 2), np.array(starts, np.intp))


def _whole_texts(letters: Letters) -> Words:
    starts = letters.starts
    return Words(np.column_stack([starts[:-1], starts[1:]]), np.arange(len(starts)))


def _word_grams(letters: Letters, words: Words, shortest: int, longest: int) -> Terms:
    terms = _room_for(len(words.spans) * (longest - shortest + 1), words)
    compiled_passes().hash_word_grams(letters.codes, *words, shortest, longest, *terms)
    return _filled(terms)


def _character_grams(
    letters: Letters, words: Words, padding: int, shortest: int, longest: int
) -> Terms:
    padded_length = len(letters.codes) + 2 * padding * len(words.spans)
    terms = _room_for(padded_length * (longest - shortest + 1), words)
    compiled_passes().hash_character_grams(
        letters.codes, *words, padding, shortest, longest, *terms
    )
    return _filled(terms)


def _room_for(count: int, words: Words) -> Terms:
    hashes = np.empty(count, np.uint64)
    return Terms(hashes, np.empty((count, 2), np.intp), np.empty_like(words.starts))


def _filled(terms: Terms) -> Terms:
    count = terms.starts[-1]
    return Terms(terms.hashes[:count], terms.spans[:count], terms.starts)


def _without_accents(text: str) -> str:
    if text.isascii():
        return text
    parts = unicodedata.normalize("NFKD", text)
    return "".join(part for part in parts if not unicodedata.combining(part))


def _as_ascii(text: str) -> str:
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
