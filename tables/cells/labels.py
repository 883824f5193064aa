"""The target column: its classes, with the types they were given in, and each row's class."""

import json
import logging
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from ...compute.arrays import Ints
from ...models.columns.spelling import Label, Spellings, cell_text, loose_spelling
from .categories import tidy_texts
from .conversion import distinct
from .learned import BadCellError
from .notation import MISSING_MARKERS, is_missing, looks_numeric, loose_number

BLANK = -1
UNKNOWN = -2

_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.([0-9]{0,8}[1-9]|0))?")
_SCIENTIFIC = re.compile(r"-?[0-9]\.[0-9]+[eE][+-][0-9]{2}")  # as printf and numpy write
_ABBREVIATION = re.compile(r"[A-Z]{2,5}")

log = logging.getLogger(__name__)


def learn_labels(
    cells: pa.Array, *, typed: bool, exact: bool, missing: Sequence[str]
) -> tuple[tuple[Label, ...], Ints]:
    """The sorted classes, and each row's index among them or BLANK.

    If `typed`, text was meant as text. If `exact`, every spelling is a class of its own.
    """
    values, places = distinct(cells, missing)
    labels: Sequence[Label | None]
    if typed and all(isinstance(value, bool | int | float | Decimal | None) for value in values):
        labels = _numeric_labels(values, places)
    else:
        texts = tidy_texts(values, places, exact)
        if typed:
            labels = [text or None for text in texts]
        else:
            labels = _written_labels(texts, places, exact)

    # Sorting puts 1 before 1.0, and a set keeps the first of the two.
    present = [label for label in labels if label is not None]
    present.sort(key=lambda label: len(str(label)))
    classes = tuple(sorted(set(present)))
    index_of: dict[Label | None, int] = {label: index for index, label in enumerate(classes)}
    return classes, np.array([index_of.get(label, BLANK) for label in labels])[places]


def _numeric_labels(values: list[Any], places: Ints) -> list[Any]:
    has_decimals = any(isinstance(value, Decimal) for value in values)
    has_blanks = any(values[place] is None for place in np.unique(places))
    # pandas makes whole numbers floats when one is missing.
    if has_decimals or has_blanks:
        return _simplest_numbers(values)
    return values


def _simplest_numbers(values: list[Any]) -> list[Any]:
    """With floats and decimals as integers if all are whole, and else as floats."""
    are_whole = all(value is None or float(value).is_integer() for value in values)
    simplest = int if are_whole else float
    return [simplest(value) if isinstance(value, float | Decimal) else value for value in values]


def _written_labels(texts: list[str], places: Ints, exact: bool) -> Sequence[Label | None]:
    """The labels that a text file means: numbers or booleans if all are such, and else text."""
    given = {text for text in texts if not is_missing(text)}
    are_booleans = {text.casefold() for text in given} == {"true", "false"}
    are_numbers = len(given) > 1 and all(map(looks_numeric, given))
    if not (are_booleans or are_numbers):
        if not exact:
            _check_markers(texts, places, given)
        return [text or None for text in texts]

    if all(map(_SCIENTIFIC.fullmatch, given)):
        return _simplest_numbers([float(text) if text in given else None for text in texts])
    # A label keeps its type only if JSON would write it back as it stands, unlike 01 or TRUE.
    if given == {"true", "false"} or all(map(_JSON_NUMBER.fullmatch, given)):
        return [json.loads(text) if text in given else None for text in texts]
    return [text if text in given else None for text in texts]


def _check_markers(texts: list[str], places: Ints, others: set[str]) -> None:
    """Refuse a label such as NA among words, which may be a class or the lack of one."""
    among_abbreviations = all(map(_ABBREVIATION.fullmatch, others)) and others != {"YES", "NO"}
    for place, text in enumerate(texts):
        if text not in MISSING_MARKERS:
            continue
        if text == "NA" and among_abbreviations:
            log.info("Reading the label 'NA' as a class. If it means none, use --missing NA.")
            continue
        raise BadCellError(
            int(np.argmax(places == place)),
            f"the label {text!r} could be a class or a missing label; to leave its rows out use "
            f"--missing {text!r}, and to keep it give the target to --category",
        )


def match_labels(
    cells: pa.Array, classes: Sequence[Label], missing: Sequence[str]
) -> tuple[Ints, list[str]]:
    """Each row's index among `classes`, BLANK or UNKNOWN, and the labels that are unknown."""
    known = Spellings(map(cell_text, classes), loose_spelling)
    are_numbers = not any(isinstance(label, str) for label in classes)

    def index_of(text: str) -> int:
        index = known.find(text)
        if index is None and are_numbers:
            number = loose_number(text.replace(",", "."))
            if number is not None:
                index = known.find(cell_text(number))
        if index is not None:
            return index
        if text.strip() in ("", *MISSING_MARKERS) or (are_numbers and is_missing(text)):
            return BLANK
        return UNKNOWN

    values, places = distinct(cells, missing)
    texts = ["" if value is None else cell_text(value) for value in values]
    indices = [index_of(text) for text in texts]
    unknown = [text.strip() for text, index in zip(texts, indices, strict=True) if index == UNKNOWN]
    return np.array(indices)[places], unknown
