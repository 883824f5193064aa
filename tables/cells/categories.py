"""Learning a category column: its values, their spellings, and whether they are of any use."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ...compute.arrays import Ints
from ...models.columns.category import Category
from ...models.columns.spelling import cell_text, loose_spelling
from .conversion import distinct
from .learned import Learned, LeftOut
from .notation import Notation

_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ](\d\d){1,2}|[A-Za-z]{3,9}\.? \d\d?,? \d{4})([T ,].*)?"
)
_SAMPLED_VALUES = 200
_FEW_VALUES = 20  # this many are categories, however few the rows
_FEW_ROWS = 5  # in this many, every value may differ by chance
_WORDS_IN_A_NAME = 2
_WORDS_IN_A_SENTENCE = 8
_FEW_SENTENCES = 50  # this many are the set answers of a questionnaire
_LOGGED_MERGES = 5

log = logging.getLogger(__name__)


def learn_category(
    name: str, cells: pa.Array, notation: Notation, forced: bool
) -> Learned | LeftOut:
    found, places = distinct(cells, notation.missing)
    texts = tidy_texts(found, places, exact=forced)
    values = sorted(set(texts) - {""})
    if not values:
        return LeftOut("empty")
    code_of = {text: code for code, text in enumerate(values)}
    codes = np.array([code_of.get(text, np.nan) for text in texts], dtype=np.float64)[places]
    present = codes[~np.isnan(codes)].astype(np.intp)
    has_blanks = len(present) < len(codes)
    if not forced:
        reason = _why_useless(values, len(present), has_blanks)
        if reason:
            return LeftOut(reason)

    commonest = int(np.bincount(present).argmax())
    # That a cell was blank is often telling, so blanks in training become a value of their own.
    fill = len(values) if has_blanks else commonest
    column = Category(
        name=name, values=tuple(values), fill=fill, blanks=has_blanks, common=commonest
    )
    return Learned(column, codes)


def _why_useless(values: list[str], rows: int, has_blanks: bool) -> str | None:
    if len(values) == 1 and not has_blanks:
        return "constant"
    sample = values[:: len(values) // _SAMPLED_VALUES + 1]
    dates = [text for text in sample if _DATE.fullmatch(text)]
    if len(dates) > 0.9 * len(sample):
        return "a date"

    words = np.mean([len(text.split()) for text in sample])
    all_differ = len(values) == rows and rows > _FEW_ROWS
    if all_differ or len(values) > max(_FEW_VALUES, rows / 2):
        if words > _WORDS_IN_A_NAME:
            return "free text"
        return "an id" if all_differ else "mostly unique"
    if words > _WORDS_IN_A_SENTENCE and len(values) > _FEW_SENTENCES:
        return "free text"
    return None


def tidy_texts(values: Sequence[Any], places: Ints, exact: bool) -> list[str]:
    """Each value's text, "" for a blank. Unless `exact`, a word takes its commonest spelling."""
    texts = [_trimmed_text(value) for value in values]
    if exact:
        return texts
    words = [_word_of(text) for text in texts]
    uses = np.bincount(places, minlength=len(texts)).tolist()
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for text, word, count in zip(texts, words, uses, strict=True):
        spellings[word][text] += count
    if len(spellings.keys() - {""}) < 2:  # then the spellings are all that tells rows apart
        return texts

    merged = [group for group in spellings.values() if len(group) > 1]
    for group in merged[:_LOGGED_MERGES]:
        usual, *others = (repr(text) for text, _ in group.most_common())
        log.info("Reading %s as %s. To keep them apart, use --category.", ", ".join(others), usual)
    return [spellings[word].most_common(1)[0][0] for word in words]


def _trimmed_text(value: Any) -> str:
    if value is None:
        return ""
    return unicodedata.normalize("NFC", cell_text(value).strip())


def _word_of(text: str) -> str:
    if len(text) == 1 and text.isalpha():  # in a single letter, case is the meaning
        return text
    return loose_spelling(text) or text
