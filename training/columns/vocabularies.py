"""Learning the terms of a text column, and their inverse document frequencies. No label is used."""

from collections.abc import Sequence

import numpy as np

from ...compute.arrays import Array, Ints
from ...compute.threads import parallel_map
from ...models.text.tokenizer import Tokenizer
from ...models.text.vocabulary import Vocabulary, Weighting, tiles
from ..selection.run import Run
from ..selection.training_set import TrainingSet

WORDS = Tokenizer(unit="word", shortest=1, longest=2)
CHARACTERS = Tokenizer(unit="char_wb", shortest=2, longest=5)

# A term that one row has says nothing of others, and may be a name or a password.
LEAST_ROWS = 2
# Character grams take seven times the memory of words, and add little once there is this much text.
MOST_CHARACTERS_FOR_GRAMS = 12_000_000
MOST_TERMS = 500_000  # of a model
MOST_WEIGHTS = 20_000_000  # terms times classes


def learn_vocabularies(data: TrainingSet, run: Run) -> dict[str, list[Vocabulary]]:
    """By the name of each text column. One in which no term recurs has none."""
    slots = data.schema.text_slots
    most_terms = min(MOST_TERMS, MOST_WEIGHTS // data.classes) // max(1, len(slots))
    by_name = {}
    for position, slot in slots.items():
        name = data.schema.names[position]
        texts = data.rows.texts_in(slot)
        tokenizers = [WORDS, CHARACTERS]
        if sum(map(len, texts)) * len(slots) > MOST_CHARACTERS_FOR_GRAMS:
            run.note(f"There is much text in {name!r}, so it is read by words and pairs alone.")
            tokenizers = [WORDS]
        learned = [_learn(each, texts, most_terms // len(tokenizers)) for each in tokenizers]
        by_name[name] = [vocabulary for vocabulary in learned if vocabulary is not None]
    return by_name


def _learn(tokenizer: Tokenizer, texts: Sequence[str], most_terms: int) -> Vocabulary | None:
    hashes, rows = _rows_with_each_term(tokenizer, texts)
    kept = np.flatnonzero(rows >= LEAST_ROWS)
    if not len(kept):
        return None
    if len(kept) > most_terms:
        commonest = np.argsort(-rows[kept], kind="stable")[:most_terms]
        kept = kept[np.sort(commonest)]
    return Vocabulary(
        tokenizer=tokenizer,
        weighting=Weighting(),
        hashes=hashes[kept],
        idf=1 + np.log((1 + len(texts)) / (1 + rows[kept])),
        scale=np.ones(len(kept)),
    )


def _rows_with_each_term(tokenizer: Tokenizer, texts: Sequence[str]) -> tuple[Array, Ints]:
    def of_tile(tile: slice) -> Array:
        return tokenizer.count(texts[tile]).hashes.copy()  # which frees the room for repeats

    return np.unique(np.concatenate(parallel_map(of_tile, list(tiles(texts)))), return_counts=True)
