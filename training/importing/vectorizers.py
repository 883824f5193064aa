"""`CountVectorizer` and `TfidfVectorizer` as vocabularies.

A text's features are not affine in anything that a row holds, so they cannot be measured as other
columns are. Instead a vectorizer is read from its attributes, and while the steps after it are
measured, a stand-in gives one of its features at a time.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ...compute.arrays import Array, Ints, Sparse, csr
from ...models.text.tokenizer import LONGEST_GRAM, Tokenizer, hashes_of
from ...models.text.vocabulary import Vocabulary, Weighting


@dataclass(eq=False)
class Vectorizer:
    counter: Any
    weigher: Any = None  # its own TfidfTransformer, or one that follows it

    @cached_property
    def terms(self) -> list[str]:
        """In the order of the original's features."""
        places = self.counter.vocabulary_
        return sorted(places, key=places.get)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        idf = np.ones(len(self.terms))
        if self.weigher is not None and self.weigher.use_idf:
            idf = np.asarray(self.weigher.idf_, dtype=np.float64)
        return Vocabulary(
            tokenizer=self._tokenizer(),
            weighting=self._weighting(),
            hashes=self._hashes[self.order],
            idf=idf[self.order],
            scale=np.ones(len(idf)),
        )

    @cached_property
    def order(self) -> Ints:
        """The original's feature for each of the vocabulary's."""
        return np.argsort(self._hashes)

    def probes(self) -> list[Any]:
        """For each of the vocabulary's features, the "text" for which the stand-in gives it."""
        return [_Probe(self, feature) for feature in self.order.tolist()]

    @contextmanager
    def standing_in(self) -> Iterator[None]:
        stand_ins: list[tuple[Any, Any]] = [(self.counter, self._one_feature_each)]
        if self.weigher is not None:
            stand_ins.append((self.weigher, lambda features: features))
        for step, transform in stand_ins:
            step.transform = transform
        try:
            yield
        finally:
            for step, _ in stand_ins:
                del step.transform

    def _one_feature_each(self, texts: Any) -> Sparse:
        probes = {
            row: text.feature
            for row, text in enumerate(texts)
            if isinstance(text, _Probe) and text.vectorizer is self
        }
        places = np.array([list(probes), list(probes.values())], dtype=np.int32)
        return csr((np.ones(len(probes)), places), shape=(len(texts), len(self.terms)))

    @cached_property
    def _hashes(self) -> Array:
        return hashes_of(self.terms)

    def _tokenizer(self) -> Tokenizer:
        counter = self.counter
        pattern = None
        stop_words: tuple[str, ...] = ()
        if counter.analyzer == "word":
            pattern = counter.token_pattern.removeprefix("(?u)")
            stop_words = tuple(sorted(counter.get_stop_words() or ()))
        return Tokenizer(
            unit=counter.analyzer,
            shortest=int(counter.ngram_range[0]),
            longest=int(counter.ngram_range[1]),
            case="lower" if counter.lowercase else "keep",
            strip_accents=counter.strip_accents or None,
            pattern=pattern,
            stop_words=stop_words,
        )

    def _weighting(self) -> Weighting:
        frequency: Literal["count", "log", "binary"] = "count"
        if self.counter.binary:
            frequency = "binary"
        elif self.weigher is not None and self.weigher.sublinear_tf:
            frequency = "log"
        return Weighting(frequency=frequency, norm=getattr(self.weigher, "norm", None))


@dataclass(frozen=True)
class _Probe:
    vectorizer: Vectorizer
    feature: int


def why_not_convertible(counter: Any) -> str | None:
    if not hasattr(counter, "vocabulary_"):
        return "it has not been fitted"
    for option in ("analyzer", "tokenizer", "preprocessor", "strip_accents"):
        if not isinstance(getattr(counter, option), str | bool | None):
            return f"its {option} is a function, and a model holds no code"
    if counter.input != "content":
        return "it reads files, and not texts"
    if counter.ngram_range[0] < 1 or counter.ngram_range[1] > LONGEST_GRAM:
        return f"its ngram_range is not within 1 to {LONGEST_GRAM}"
    return None
