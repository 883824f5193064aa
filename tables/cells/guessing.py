"""What each column of a training table is: numbers, categories, or of no use to a model."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...compute.arrays import Floats, Ints
from ...models.columns.schema import (
    Category,
    Column,
    Number,
    cell_text,
    loose_spelling,
    normal_spelling,
)
from ..formats.header import unnamed
from .conversion import distinct, is_numeric, numbers, without_unit
from .notation import AmbiguousNumberError, Notation, looks_numeric

_ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|guid|key)|index|row[ _]?(number|num|no)?|unnamed: 0|#)"
    r"|.*[a-z](Id|ID)|__index_level_0__"
)
_WITH_UNIT = re.compile(r"(.{1,30})\s(°?[^\W\d_](?:[^\W\d_]|[/²³]){0,9})")
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ](\d\d){1,2}|[A-Za-z]{3,9}\.? \d\d?,? \d{4})([T ,].*)?"
)

log = logging.getLogger(__name__)


class Learned(NamedTuple):
    column: Column
    values: Floats


class BadCellError(ValueError):
    def __init__(self, row: int, cause: str) -> None:
        super().__init__(cause)
        self.row = row


def learn_column(name: str, cells: pa.Array, notation: Notation, kind: str | None) -> Learned | str:
    """The column and its values, or why it is left out. `kind` overrules the guess."""
    if kind is None and pa.types.is_temporal(cells.type):
        return "a date"
    unit = "" if kind == "category" or is_numeric(cells) else _unit(cells, forced=kind is not None)
    amounts = without_unit(cells, unit)
    if kind == "number" or (kind is None and _could_be_numbers(amounts, notation)):
        values, problems = numbers(amounts, notation)
        if not problems:
            learned = _number(name, values, unit, forced=kind is not None)
            # One number among blanks is a flag.
            if learned != "constant" or not np.isnan(values).any():
                return learned
        elif kind == "number" or is_numeric(cells) or _are_typos(values, problems):
            row = min(problems)
            hint = "" if kind else "; if the column holds categories, use --category"
            if normal_spelling(cell_text(cells[row].as_py())) == normal_spelling(name):
                raise BadCellError(row, "the header is repeated here")
            raise BadCellError(row, f"{problems[row]}{hint}")
    return _category(name, cells, forced=kind is not None)


def _unit(cells: pa.Array, forced: bool) -> str:
    """The word after nearly every number, as in "18 kg". A few such values are categories."""
    texts = {cell_text(cell).strip() for cell in distinct(_sample(cells))[0] if cell is not None}
    found = filter(None, map(_WITH_UNIT.fullmatch, texts))
    units = Counter(match[2] for match in found if looks_numeric(match[1]))
    unit, count = units.most_common(1)[0] if units else ("", 0)
    return unit if forced or count > max(20, 0.9 * len(texts)) else ""


def _sample(cells: pa.Array) -> pa.Array:
    return cells.take(np.arange(0, len(cells), len(cells) // 500 + 1))


def _could_be_numbers(cells: pa.Array, notation: Notation) -> bool:
    """A look at a sample, which spares text columns from being parsed cell by cell."""
    if is_numeric(cells):
        return True
    values, problems = numbers(_sample(cells), notation)
    return not problems or bool(np.isfinite(values).any()) or _any_ambiguous(problems)


def _any_ambiguous(problems: dict[int, ValueError]) -> bool:
    return any(isinstance(problem, AmbiguousNumberError) for problem in problems.values())


def _are_typos(values: Floats, problems: dict[int, ValueError]) -> bool:
    """Whether the cells that are not numbers are slips among numbers, rather than categories."""
    if all(isinstance(problem, AmbiguousNumberError) for problem in problems.values()):
        return True
    good = values[np.isfinite(values)]
    kinds, words = len(np.unique(good)), len(set(map(str, problems.values())))
    if len(problems) <= max(1, len(good) / (10 if words == len(problems) else 50)):
        return len(good) >= 5 or kinds > 2
    return kinds > 20 and words <= max(5, kinds / 10)


def _number(name: str, values: Floats, unit: str, forced: bool) -> Learned | str:
    present = values[~np.isnan(values)]
    if not len(present):
        return "empty"
    low, high = float(present.min()), float(present.max())
    if low == high and not forced:
        return "constant"
    if not forced and _is_numeric_id(name, present):
        return "an id"
    middle = [(len(present) - 1) // 2, len(present) // 2]
    median = float(np.sum(np.partition(present, middle)[middle] / 2))
    return Learned(Number(name, median, low, high, len(present) < len(values), unit), values)


def _is_numeric_id(name: str, values: Floats) -> bool:
    # Unique whole numbers alone prove nothing: timestamps and prices are such too.
    if name == unnamed(0) and len(values) > 10 and values[0] in (0, 1):
        return bool((np.diff(values) == 1).all())
    if not _ID_NAME.fullmatch(name) or (values % 1).any():
        return False
    return len(np.unique(values)) > len(values) / 2


def _category(name: str, cells: pa.Array, forced: bool) -> Learned | str:
    found, places = distinct(cells)
    texts = tidy_texts(found, places, exact=forced)
    values = sorted(set(texts) - {""})
    index = {text: at for at, text in enumerate(values)}
    codes = np.array([index.get(text, np.nan) for text in texts], dtype=np.float64)[places]
    present = codes[~np.isnan(codes)].astype(np.intp)
    blanks = len(present) < len(codes)
    if not values:
        return "empty"
    if not forced and (reason := _why_useless(values, len(present), blanks)):
        return reason
    # That a cell was blank is often telling, so blanks in training become a value of their own.
    common = int(np.bincount(present).argmax())
    fill = len(values) if blanks else common
    return Learned(Category(name, tuple(values), fill, blanks, common), codes)


def _why_useless(values: list[str], rows: int, blanks: bool) -> str | None:
    if len(values) == 1 and not blanks:
        return "constant"
    sample = values[:: len(values) // 200 + 1]
    if sum(bool(_DATE.fullmatch(text)) for text in sample) > 0.9 * len(sample):
        return "a date"
    words = sum(len(text.split()) for text in sample) / len(sample)
    if len(values) > max(20, rows / 2) or len(values) == rows > 5:
        return "free text" if words > 2 else "an id" if len(values) == rows else "mostly unique"
    return "free text" if words > 8 and len(values) > 50 else None


def tidy_texts(values: Sequence[Any], places: Ints, exact: bool = False) -> list[str]:
    """Each value's text, "" for a blank. Spellings of one word become the commonest of them."""
    texts = [
        "" if v is None else unicodedata.normalize("NFC", cell_text(v).strip()) for v in values
    ]
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    # In a single letter, case is the meaning.
    keys = [
        text if len(text) == 1 and text.isalpha() else loose_spelling(text) or text
        for text in texts
    ]
    counts = np.bincount(places, minlength=len(texts)).tolist()
    for text, key, count in zip(texts, keys, counts, strict=True):
        groups[key][text] += count
    if exact or len(groups.keys() - {""}) < 2:
        return texts
    for spellings in [group for group in groups.values() if len(group) > 1][:5]:
        usual, *others = (repr(text) for text, _ in spellings.most_common())
        log.info("Reading %s as %s. To keep them apart, use --category.", ", ".join(others), usual)
    return [groups[key].most_common(1)[0][0] for key in keys]
