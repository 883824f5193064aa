"""The tokenizer of trained models. tests/training/importing holds it equal to scikit-learn's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svmserve.models.text.tokenizer import Tokenizer, find_words, hashes_of
from svmserve.models.text.vocabulary import Vocabulary, Weighting, tiles

WORDS = Tokenizer(unit="word", shortest=1, longest=2)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Where's my CARD?!", ["where", "s", "my", "card"]),
        ("Ｓｔｒａße £5 👍", ["strasse", "£", "5", "👍"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("我的card丢了", ["我", "的", "card", "丢", "了"]),
        ("บัตร", ["บั", "ต", "ร"]),
        ("Где карта", ["где", "карта"]),
        (" \n", []),
    ],
)
def test_words_are_found_in_any_script(text, words):
    letters = WORDS.letters([text])
    assert [letters.joined[first:end] for first, end in find_words(letters).spans] == words


@given(st.text())
def test_a_hash_is_the_one_that_the_format_documents(term):
    state = 0xCBF29CE484222325
    for character in term:
        state = (state ^ ord(character)) * 0x9E3779B97F4A7C15 % 2**64
        state ^= state >> 32
    assert hashes_of([term]).tolist() == [state]


@given(st.lists(st.text("ab c\ud800", max_size=12), min_size=1, max_size=6))
def test_a_text_is_weighed_alike_alone_and_among_others(texts):
    hashes = np.sort(hashes_of(["a", "b", "ab", "a b", "c a"]))
    vocabulary = Vocabulary(
        tokenizer=WORDS,
        weighting=Weighting(),
        hashes=hashes,
        idf=np.arange(1.0, 6),
        scale=np.ones(5),
    )
    together = vocabulary.weigh(texts)
    for at, text in enumerate(texts):
        alone = vocabulary.weigh([text])
        own = slice(together.starts[at], together.starts[at + 1])
        assert together.places[own].tolist() == alone.places.tolist()
        assert together.values[own].tolist() == alone.values.tolist()


def test_tiles_cover_the_texts_in_short_runs():
    texts = ["x" * 1000] * 200
    runs = [texts[tile] for tile in tiles(texts)]
    assert sum(map(len, runs)) == 200
    assert max(map(len, runs)) < 50
