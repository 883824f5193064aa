"""Numbers as people write them: 1,234.5 or 1.234,5, $12, 7%, and the words for a missing one."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

MISSING = ("", "?", "NA", "N/A", "#N/A", "n/a", "na", "null", "NULL", "None", "nan", "NaN")
PLAIN = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"

_MISSING = {word.casefold() for word in MISSING}
_PLAIN = re.compile(PLAIN)
_EITHER = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}")  # a thousand and more, or one and a bit
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9][0-9]{0,2}((,[0-9]{2})*([,' ][0-9]{3})+)(\.[0-9]*)?"),
    ",": re.compile(r"[+-]?[1-9][0-9]{0,2}([.' ][0-9]{3})+(,[0-9]*)?"),
}
_SYMBOLS = str.maketrans("\N{MINUS SIGN}\N{RIGHT SINGLE QUOTATION MARK}", "-'", "$€£¥")


class AmbiguousNumberError(ValueError):
    pass


@dataclass(frozen=True)
class Notation:
    decimal: str = "."
    unsure: str = ""  # the marks that, for all that the file shows, could be either kind

    @classmethod
    def given(cls, decimal: str | None = None) -> Self:
        return cls(decimal) if decimal else cls(".", ",")

    @classmethod
    def of(cls, cells: Iterable[str], separator: str) -> Self:
        """The decimal mark that most cells prove."""
        proofs, doubts = {".": 0, ",": 0}, set()
        for cell in map(_tidy, cells):
            if either := _EITHER.fullmatch(cell):
                doubts.add(either[1])
            elif "." in cell or "," in cell:
                for mark in proofs:
                    proofs[mark] += _read(cell, mark) is not None
                if abs(proofs["."] - proofs[","]) > 100:
                    break
        decimal = max(proofs, key=proofs.__getitem__)
        # Between commas, a bare 1.234 outweighs a quoted "1,2", which may as well be a list.
        is_disputed = separator == "," and decimal == "," and "." in doubts
        if proofs["."] != proofs[","] and not is_disputed:
            return cls(decimal)
        # Semicolons suggest a country where 1.234 is a thousand and more.
        return cls(".", ".," if separator == ";" or is_disputed else ",")

    @property
    def is_plain(self) -> bool:
        """Whether a cell that a programming language reads as a number means that number."""
        return self.decimal == "." and "." not in self.unsure

    def parse(self, text: str) -> float:
        """The number, NaN for a missing one, or a ValueError that gives the cause."""
        tidy = _tidy(text)
        if is_missing(text):
            return math.nan
        if (either := _EITHER.fullmatch(tidy)) and either[1] in self.unsure:
            raise AmbiguousNumberError(
                f"in {text.strip()!r} the {either[1]!r} could mark decimals or thousands; "
                "give the decimal mark with --decimal"
            )
        value = _read(tidy, self.decimal)
        if value is None and self.unsure:
            value = _read(tidy, ",")
        if value is None or not math.isfinite(value):
            kind = "a number" if value is None else "a finite number"
            raise ValueError(f"{text.strip()[:40]!r} is not {kind}")
        return value / 100 if text.rstrip().endswith("%") else value


def _tidy(text: str) -> str:
    # NFKC mends full-width digits and no-break spaces, but would also turn 5² into 52.
    if not text.isascii() and not any(unicodedata.category(c) == "No" for c in text):
        text = unicodedata.normalize("NFKC", text)
    text = text.translate(_SYMBOLS).strip().removesuffix("%").rstrip()
    return f"-{text[1:-1]}" if text[:1] + text[-1:] == "()" else text  # an accountant's minus


def _read(text: str, decimal: str) -> float | None:
    if _GROUPED[decimal].fullmatch(text):
        text = "".join(c for c in text if c == decimal or c not in ".,' ")
    if decimal == ",":
        text = "" if "." in text else text.replace(",", ".")
    return float(text) if _PLAIN.fullmatch(text) else None


def looks_numeric(text: str) -> bool:
    """Whether `text` is a number under either decimal mark."""
    tidy = _tidy(text)
    return _read(tidy, ".") is not None or _read(tidy, ",") is not None


def is_missing(text: str) -> bool:
    return text.strip().casefold() in _MISSING
