"""When two cells name the same thing, however a file or a client happened to spell it."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np

Label: TypeAlias = bool | int | float | str

_IDLE_ENDING = re.compile(r"(?<=\d)\.0+$|\.$")
_LEADING_ZEROS = re.compile(r"^0+(?=\d+$)")
_TRUTH_VALUES = {"true": "1", "false": "0"}
_PANDAS_BLANKS = ("NAType", "NaTType")  # by name, since pandas need not be installed


def normal_spelling(text: str) -> str:
    """The spelling of `text` that ignores case, spacing and Unicode form."""
    words = unicodedata.normalize("NFKC", text).casefold().split()
    return " ".join(words)


def loose_spelling(text: str) -> str:
    """As `normal_spelling`, and blind to a final full stop and to forms such as 2.0 or true."""
    text = _IDLE_ENDING.sub("", normal_spelling(text))
    return _TRUTH_VALUES.get(text, text)


def unpadded_spelling(text: str) -> str:
    """As `loose_spelling`, and blind to the leading zeros that a spreadsheet drops from a code."""
    return _LEADING_ZEROS.sub("", loose_spelling(text))


def is_blank(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in _PANDAS_BLANKS


def cell_text(value: object) -> str:
    """The text that a CSV file would hold for a typed value, so that 2, 2.0 and "2" agree."""
    if type(value) is str:  # the usual case, as of each id that a server logs
        return value
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value)


class Spellings:
    """Finds a text among known ones: exactly, or else by a folded spelling that only one has."""

    def __init__(self, known: Iterable[str], key: Callable[[str], str] = normal_spelling) -> None:
        self.key = key
        self.exact = {text: index for index, text in enumerate(known)}
        folded = [key(text) for text in self.exact]
        uses = Counter(folded)
        self.folded = {text: index for index, text in enumerate(folded) if uses[text] == 1}

    def find(self, text: str) -> int | None:
        for spelling in (text, text.strip()):
            if spelling in self.exact:
                return self.exact[spelling]
        return self.folded.get(self.key(text))
