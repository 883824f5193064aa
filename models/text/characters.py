"""Tables that say, for every code point, what part it can play in a word."""

import sys
import unicodedata
from functools import cache

import numpy as np

from ...compute.arrays import Array

SEPARATOR = 0
LETTER = 1  # joins the letters beside it
SINGLE = 2  # is a word by itself
MARK = 3  # joins whatever word comes before it, as a vowel sign does

# Scripts that put no space between words. A character is the only word that needs no dictionary.
UNSPACED_RANGES = (
    (0x0E00, 0x0FFF),  # Thai, Lao, Tibetan
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3040, 0x30FF),  # Hiragana, Katakana
    (0x3400, 0x9FFF),  # Han
    (0xF900, 0xFAFF),
    (0x20000, 0x3FFFF),
)
_END_OF_SIGNS = 0x20000  # later planes hold ideographs, tags and private characters
_SYMBOLS = ("Sc", "So")  # currency signs, emoji and the like


@cache
def any_script() -> Array:
    """Unlike a regular expression's words, these keep Hindi whole and take Chinese apart."""
    classes = word_characters().copy()
    for first, last in UNSPACED_RANGES:
        own = classes[first : last + 1]
        own[own == LETTER] = SINGLE
    signs = map(chr, range(_END_OF_SIGNS))
    class_of = dict.fromkeys(_SYMBOLS, SINGLE) | dict.fromkeys(("Mn", "Mc", "Me"), MARK)
    for code, category in enumerate(map(unicodedata.category, signs)):
        if category in class_of:
            classes[code] = class_of[category]
    return classes


@cache
def word_characters() -> Array:
    r"""What `\w` matches is a letter."""
    is_letter = np.strings.isalnum(_all_characters())
    is_letter[ord("_")] = True
    return np.where(is_letter, LETTER, SEPARATOR).astype(np.uint8)


@cache
def all_but_spaces() -> Array:
    r"""What `\S` matches is a letter."""
    is_space = np.strings.isspace(_all_characters())
    return np.where(is_space, SEPARATOR, LETTER).astype(np.uint8)


def _all_characters() -> Array:
    return np.arange(sys.maxunicode + 1, dtype=np.uint32).view("U1")
