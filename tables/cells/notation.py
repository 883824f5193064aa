"""Numbers as people write them: 1,234.5 or 1.234,5, $12, 7%, and the words for a missing one."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

Mark: TypeAlias = Literal[".", ","]

PLAIN = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"

# What programs write for a missing value. Only NA is also a usual name for something.
MISSING_MARKERS = (
    *("NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "<NA>", "?", r"\N"),
    *("#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"),
)
# Among numbers these are missing too, but elsewhere they are often meant.
_MISSING_WORDS = ("", "None", "n.a.", ".", "..", "-", "--", "\N{EN DASH}", "\N{EM DASH}")
MISSING = MISSING_MARKERS + _MISSING_WORDS

_OTHER_MARK: dict[Mark, Mark] = {".": ",", ",": "."}
_DECISIVE_LEAD = 100  # once a mark has this many more proofs, further cells are not looked at

_FOLDED_MISSING = {word.casefold() for word in MISSING}
_PLAIN = re.compile(PLAIN)
_AMBIGUOUS = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}")  # about a thousand, or about one
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9][0-9]{0,2}((,[0-9]{2})*([,' ][0-9]{3})+)(\.[0-9]*)?"),
    ",": re.compile(r"[+-]?[1-9][0-9]{0,2}([.' ][0-9]{3})+(,[0-9]*)?"),
}
_CURRENCIES = "$€£¥₹₩₽₺₪฿₫₦₱₴"
_SYMBOLS = str.maketrans("\N{MINUS SIGN}\N{RIGHT SINGLE QUOTATION MARK}", "-'", _CURRENCIES)


class DecimalMarkError(ValueError):
    """A cell is a number, but its decimal mark is in doubt or is not the file's."""


@dataclass(frozen=True, kw_only=True)
class Notation:
    """How one table writes its numbers and dates."""

    decimal: Mark = "."
    is_settled: bool = False  # by an option or by the file; if not, 1,5 and 1.5 are both read
    doubtful: str = ","  # the marks that, as in 1,234, could stand for decimals or thousands
    has_commas: bool = False  # whether any number was seen to hold one
    missing: tuple[str, ...] = ()  # the user's own words for a missing cell
    day_first: bool | None = None  # the order of a date such as 03/04/2024, if the user gave it

    @property
    def is_plain(self) -> bool:
        """Whether a cell that a programming language reads as a number means that number."""
        return self.decimal == "." and "." not in self.doubtful

    def parse(self, text: str) -> float:
        """The number, NaN for a missing one, or a ValueError that gives the cause."""
        if is_missing(text) or text.strip() in self.missing:
            return math.nan
        value = self._value(_bare(text), shown=repr(text.strip()[:40]))
        if text.rstrip().endswith("%"):
            return value / 100
        return value

    def _value(self, bare: str, shown: str) -> float:
        ambiguous = _AMBIGUOUS.fullmatch(bare)
        if ambiguous and ambiguous[1] in self.doubtful:
            raise DecimalMarkError(
                f"in {shown} the {ambiguous[1]!r} could mark decimals or thousands; "
                "give the decimal mark with --decimal"
            )
        value = _read(bare, self.decimal)
        if value is None:
            value = _read(bare, _OTHER_MARK[self.decimal])
            if value is None:
                raise ValueError(f"{shown} is not a number")
            if self.is_settled:
                raise DecimalMarkError(
                    f"{shown} is not a number with the decimal mark {self.decimal!r}; "
                    "give the file one mark, and name it with --decimal"
                )
        if not math.isfinite(value):
            raise ValueError(f"{shown} is not a finite number")
        return value


def proven_notation(cells: Iterable[str], separator: str) -> Notation:
    """The notation whose decimal mark most cells prove, as 1,5 does and 1,500 does not."""
    proofs = Counter[Mark]()
    in_doubt = set[str]()
    has_commas = False
    for cell in map(_bare, cells):
        if "." not in cell and "," not in cell:
            continue
        marks = [mark for mark in _OTHER_MARK if _read(cell, mark) is not None]
        if marks and "," in cell:
            has_commas = True
        ambiguous = _AMBIGUOUS.fullmatch(cell)
        if ambiguous:
            in_doubt.add(ambiguous[1])
        else:
            proofs.update(marks)
        if abs(proofs["."] - proofs[","]) > _DECISIVE_LEAD:
            break

    if proofs["."] > proofs[","]:
        return Notation(decimal=".", is_settled=True, doubtful="", has_commas=has_commas)
    if proofs[","] > proofs["."]:
        # Between commas, a bare 1.234 weighs as much as a quoted "1,2", which may be a list.
        if separator == "," and "." in in_doubt:
            return Notation(doubtful=".,")
        return Notation(decimal=",", is_settled=True, doubtful="", has_commas=True)
    # Semicolons suggest a country where 1.234 is over a thousand.
    if separator == ";":
        return Notation(doubtful=".,")
    return Notation()


def _bare(text: str) -> str:
    """Without spaces around it, a currency or a percent sign, and with a plain minus."""
    # NFKC mends full-width digits and no-break spaces, but would also turn 5² into 52.
    if not text.isascii() and not any(unicodedata.category(c) == "No" for c in text):
        text = unicodedata.normalize("NFKC", text)
    text = text.translate(_SYMBOLS).strip().removesuffix("%").rstrip()
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        return f"-{text[1:-1]}"
    if text.endswith("-") and text[0].isdigit():  # as SAP and mainframes write it
        return f"-{text[:-1]}"
    return text


def _read(text: str, decimal: Mark) -> float | None:
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(f"[{_OTHER_MARK[decimal]}' ]", "", text)
    if _OTHER_MARK[decimal] in text:
        return None
    text = text.replace(",", ".")
    if not _PLAIN.fullmatch(text):
        return None
    return float(text)


def loose_number(text: str, decimal: Mark = ".") -> float | None:
    """The number under this decimal mark or else the other, or None. For telling rows apart."""
    bare = _bare(text)
    value = _read(bare, decimal)
    if value is None:
        return _read(bare, _OTHER_MARK[decimal])
    return value


def looks_numeric(text: str) -> bool:
    return loose_number(text) is not None


def is_missing(text: str) -> bool:
    """Whether `text`, in a column of numbers, stands for a missing one."""
    return text.strip().casefold() in _FOLDED_MISSING
