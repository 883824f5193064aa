"""The target column: its classes, with the types they were given in, and each row's class."""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ...compute.arrays import Ints
from ...models.columns.schema import Label, Spellings, cell_text, loose_spelling
from .conversion import distinct
from .guessing import tidy_texts
from .notation import is_missing

BLANK, UNKNOWN = -1, -2

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.([0-9]{0,8}[1-9]|0))?")


def learn_labels(cells: pa.Array, typed: bool, exact: bool) -> tuple[tuple[Label, ...], Ints]:
    """The sorted classes, and each row's index among them or BLANK."""
    values, places = distinct(cells)
    labels: Sequence[Any]
    if typed and all(isinstance(value, bool | int | float | None) for value in values):
        # pandas makes whole numbers floats when one is missing.
        if (places == len(values) - 1).any() and all(v is None or v % 1 == 0 for v in values):
            values = [int(value) if isinstance(value, float) else value for value in values]
        labels = values
    else:
        texts = tidy_texts(values, places, exact)
        labels = [text or None for text in texts] if typed else _with_types(texts)
    # Sorting puts 1 before 1.0, and a set keeps the first of the two.
    present = sorted((label for label in labels if label is not None), key=lambda v: len(str(v)))
    classes = tuple(sorted(set(present)))
    index = {label: at for at, label in enumerate(classes)}
    return classes, np.array([index.get(label, BLANK) for label in labels])[places]


def _with_types(texts: list[str]) -> Sequence[Label | None]:
    """Numbers or booleans if JSON would write every label back as it stands, and else text."""
    given = {text for text in texts if not is_missing(text)}
    if len(given) > 1 and (all(map(_NUMBER.fullmatch, given)) or given == {"true", "false"}):
        return [json.loads(text) if text in given else None for text in texts]
    return [text or None for text in texts]


def match_labels(cells: pa.Array, classes: Sequence[Label]) -> tuple[Ints, list[str]]:
    """Each row's index among `classes`, BLANK or UNKNOWN, and the labels that are unknown."""
    known = Spellings(map(cell_text, classes), loose_spelling)
    numeric = not any(isinstance(label, str) for label in classes)

    def index(text: str) -> int:
        at = known.find(text.strip().removeprefix("+").replace(",", ".") if numeric else text)
        if at is not None:
            return at
        return BLANK if not text.strip() or (numeric and is_missing(text)) else UNKNOWN

    values, places = distinct(cells)
    texts = ["" if value is None else cell_text(value) for value in values]
    indices = [index(text) for text in texts]
    unknown = [text.strip() for text, at in zip(texts, indices, strict=True) if at == UNKNOWN]
    return np.array(indices)[places], unknown
