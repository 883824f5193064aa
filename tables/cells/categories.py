"""Learning a category column: its values, their spellings, and whether they are of any use."""

import logging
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

_FEW_VALUES = 20  # this many are categories, however few the rows
_FEW_ROWS = 5  # in this many, every value may differ by chance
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
    if len(values) == rows and rows > _FEW_ROWS:
        return "an id"
    if len(values) > max(_FEW_VALUES, rows / 2):
        return "mostly unique"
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
