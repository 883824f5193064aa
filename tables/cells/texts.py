"""Text columns: telling one from names and codes, and taking its cells as strings."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...models.columns.text import MAX_CHARACTERS, TOO_LONG, Text
from ...models.text.characters import UNSPACED_RANGES
from .conversion import as_text
from .learned import Learned, LeftOut, first_problem
from .notation import Notation
from .numbers import Converted

_SAMPLED_CELLS = 5000
_JUDGED_VALUES = 200
_READ_CHARACTERS = 1000  # of each value that is judged

_FEW_VALUES = 20  # this many are categories, however few the rows
_FEW_SENTENCES = 50  # this many are the set answers of a questionnaire
_FEW_WORDINGS = 5
_SHARE_OF_NEW_VALUES = 0.05  # with this many rows of their own value, later rows will have new ones
# The more the values repeat, the more words it takes to be text.
_WORDS_IN_A_CODE = 1.2
_WORDS_IN_A_NAME = 3
_WORDS_IN_A_SENTENCE = 8
_CHARACTERS_IN_A_WORD = 2  # of a script without spaces

_EXAMPLE_WORDS = 6
_SHORTEST_EXAMPLE_WORD = 4
_LEAST_ROWS_OF_A_COMMON_WORD = 5

_UNSPACED = re.compile("[{}]".format("".join(f"{a:c}-{b:c}" for a, b in UNSPACED_RANGES)))
_LETTER = re.compile(r"[^\W\d_]")
_DIGITS = re.compile(r"\d+")


def texts(cells: pa.Array, notation: Notation) -> Converted:
    """Python strings, which are empty for a blank and for a text that is too long."""
    strings = as_text(cells).fill_null("")
    is_too_long = pc.greater(pc.utf8_length(strings), MAX_CHARACTERS)
    values = strings.to_numpy(zero_copy_only=False)
    too_long = np.flatnonzero(is_too_long.to_numpy(zero_copy_only=False))
    values[too_long] = ""
    if notation.missing:
        is_missing = pc.is_in(pc.utf8_trim_whitespace(strings), pa.array(notation.missing))
        values[is_missing.to_numpy(zero_copy_only=False)] = ""
    return Converted(values, dict.fromkeys(too_long.tolist(), ValueError(TOO_LONG)))


def learn_text(name: str, cells: pa.Array, notation: Notation) -> Learned | LeftOut:
    converted = texts(cells, notation)
    if converted.problems:
        raise first_problem(converted.problems, "; shorten it, or leave the column out with --drop")
    values = converted.values
    present = values[values != ""]
    if not len(present):
        return LeftOut("empty")
    sample = present[:: len(present) // _JUDGED_VALUES + 1]
    column = Text(name=name, blanks=len(present) < len(values), common_words=_common_words(sample))
    return Learned(column, values)


def looks_like_text(cells: pa.Array) -> bool:
    """Whether the values are phrases that differ in their words, and not only in their digits."""
    sample = cells.take(np.arange(0, len(cells), len(cells) // _SAMPLED_CELLS + 1))
    values = list(filter(None, as_text(sample).unique().to_pylist()))
    judged = [value[:_READ_CHARACTERS] for value in values[:: len(values) // _JUDGED_VALUES + 1]]
    wordings = {_DIGITS.sub("", value) for value in judged}
    if len(wordings) <= max(_FEW_WORDINGS, len(judged) / 10):
        return False
    words = np.mean([_count_words(value) for value in judged])
    if words <= _WORDS_IN_A_CODE:
        return False

    strings = as_text(cells)
    uses = strings.filter(pc.not_equal(strings, "")).value_counts().field("counts").to_numpy()
    is_mostly_unique = len(uses) > max(_FEW_VALUES, uses.sum() / 2)
    if is_mostly_unique or len(uses) == uses.sum():
        return True
    if len(uses) <= _FEW_SENTENCES:
        return False
    keeps_growing = np.count_nonzero(uses == 1) > _SHARE_OF_NEW_VALUES * uses.sum()
    return bool(words > _WORDS_IN_A_SENTENCE or (keeps_growing and words > _WORDS_IN_A_NAME))


def _count_words(text: str) -> float:
    spaced, unspaced_characters = _UNSPACED.subn(" ", text)
    words = sum(1 for part in spaced.split() if _LETTER.search(part))
    return words + unspaced_characters / _CHARACTERS_IN_A_WORD


def _common_words(sample: Iterable[str]) -> tuple[str, ...]:
    """For an example that is like the training rows, and is none of them."""
    rows = Counter[str]()
    for text in dict.fromkeys(sample):
        text = text[:_READ_CHARACTERS].lower()
        words = [word for word in text.split() if len(word) >= _SHORTEST_EXAMPLE_WORD]
        rows.update(dict.fromkeys([*filter(str.isalpha, words), *_UNSPACED.findall(text)], 1))
    commonest = rows.most_common(_EXAMPLE_WORDS)
    return tuple(word for word, count in commonest if count >= _LEAST_ROWS_OF_A_COMMON_WORD)
