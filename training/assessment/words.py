"""The words that speak most for each class. A vocabulary keeps only hashes, so rows must tell."""

from collections import Counter
from itertools import pairwise

import numpy as np

from ...compute.arrays import Floats
from ...models.columns.rows import Rows
from ...models.model import Model
from ...models.text.tokenizer import end_to_end, find_words

_READ_CHARACTERS = 500_000  # of one column
_TRIED_WORDS = 1500
_FEWEST_TEXTS = 3  # a rarer word says little, and may be one person's name
_LISTED_WORDS = 8


def strongest_words(model: Model, rows: Rows) -> dict[str, list[list[str]]]:
    """By text column and then by class, the strongest first."""
    strongest = {}
    for position, slot in model.schema.text_slots.items():
        words = _common_words(rows.texts_in(slot))
        pulls = _pulls(model, slot, words)
        favoured = pulls.argmax(axis=1)
        strengths = pulls.max(axis=1)
        by_class: list[list[str]] = [[] for _ in model.classes]
        for at in np.argsort(-strengths, kind="stable").tolist():
            if strengths[at] > 0 and len(by_class[favoured[at]]) < _LISTED_WORDS:
                by_class[favoured[at]].append(words[at])
        strongest[model.schema.names[position]] = by_class
    return strongest


def _common_words(texts: list[str]) -> list[str]:
    fitting = np.cumsum([len(text) for text in texts]).searchsorted(_READ_CHARACTERS)
    letters = end_to_end([text.casefold() for text in texts[: fitting + 1]])
    found = find_words(letters)
    words = [letters.joined[first:last] for first, last in found.spans.tolist()]
    texts_with: Counter[str] = Counter()
    for first, last in pairwise(found.starts.tolist()):
        texts_with.update(dict.fromkeys(words[first:last], 1))
    return [word for word, count in texts_with.most_common(_TRIED_WORDS) if count >= _FEWEST_TEXTS]


def _pulls(model: Model, slot: int, words: list[str]) -> Floats:
    """What each word, as the whole text of the typical row, adds to each class's score."""
    rows = model.schema.typical_row()[np.zeros(1 + len(words), np.intp)]
    assert rows.texts is not None
    rows.texts[1:, slot] = words
    _, scores = model.scorer.decide(rows)
    pulls: Floats = scores[1:] - scores[0]
    return pulls
