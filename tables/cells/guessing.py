"""What each column of a training table is: which kind of column, or of no use to a model."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from ...compute.arrays import Floats
from ...models.columns.number import Number
from ...models.columns.spelling import cell_text
from .categories import learn_category
from .conversion import distinct, is_numeric
from .dates import guess_date, is_typed_as_date, learn_date, looks_like_dates
from .identifiers import ROW_COUNTER, is_named_id, is_row_counter
from .learned import Learned, LeftOut, first_problem
from .notation import DecimalMarkError, Notation, looks_numeric
from .numbers import Converted, numbers, without_unit
from .texts import learn_text, looks_like_text
from .vectors import guess_vector, learn_vector, looks_like_vectors

_WITH_UNIT = re.compile(r"(.{1,30})\s(°?[^\W\d_](?:[^\W\d_]|[/²³]){0,9})")
_SAMPLED_CELLS = 500
_FEW_AMOUNTS = 20  # up to this many different numbers may be the names of categories
_FEW_WORDS = 5
# Words among numbers are typos up to these shares. A word that recurs is more likely meant.
_SHARE_OF_TYPOS = 0.1
_SHARE_OF_RECURRING_TYPOS = 0.02
_REMEDIES = "; if the column holds categories, use --category, and if it means a blank, --missing"


def guess_column(
    name: str, cells: pa.Array, notation: Notation, in_array: bool
) -> Learned | LeftOut:
    """Learn a column of whatever kind its cells show. An array's columns count no rows."""
    if is_typed_as_date(cells):
        return guess_date(name, cells, notation)
    if pa.types.is_temporal(cells.type):
        return LeftOut("a time of day or a duration")
    if looks_like_vectors(cells):
        return guess_vector(name, cells, notation)
    if pa.types.is_nested(cells.type):
        return LeftOut("a nested value but no vector, whose parts need a column each")
    if not pa.types.is_dictionary(cells.type):  # as a categorical of pandas is
        guess = _guess_number(name, cells, notation, in_array)
        if guess:
            return guess
    if looks_like_dates(cells, notation):
        return guess_date(name, cells, notation)
    if looks_like_text(cells):
        return learn_text(name, cells, notation)
    return learn_category(name, cells, notation, forced=False)


def _guess_number(
    name: str, cells: pa.Array, notation: Notation, in_array: bool
) -> Learned | LeftOut | None:
    """None if the cells are better taken as categories."""
    unit = _unit(cells, forced=False)
    amounts = without_unit(cells, unit)
    if not _could_be_numbers(amounts, notation):
        return None
    converted = numbers(amounts, notation)
    if converted.problems:
        if is_numeric(cells) or _are_typos(converted):
            raise first_problem(converted.problems, _REMEDIES)
        return None

    present = converted.values[~np.isnan(converted.values)]
    if not len(present):
        words = set(distinct(cells)[0]) - {None, ""}
        return None if len(words) > 1 else LeftOut("empty")
    if present.min() == present.max():
        is_flag = len(present) < len(cells)  # one number among blanks
        return None if is_flag else LeftOut("constant")
    if is_named_id(name, present):
        return LeftOut("an id")
    if not in_array and len(present) == len(cells) and is_row_counter(present):
        return LeftOut(ROW_COUNTER)
    return _number(name, converted.values, unit)


def _given_number(name: str, cells: pa.Array, notation: Notation) -> Learned | LeftOut:
    unit = _unit(cells, forced=True)
    converted = numbers(without_unit(cells, unit), notation)
    if converted.problems:
        raise first_problem(converted.problems)
    if np.isnan(converted.values).all():
        return LeftOut("empty")
    return _number(name, converted.values, unit)


def _given_category(name: str, cells: pa.Array, notation: Notation) -> Learned | LeftOut:
    return learn_category(name, cells, notation, forced=True)


# How to learn a column whose kind the user gave, by the name of its field in `Roles`.
LEARNERS: dict[str, Callable[[str, pa.Array, Notation], Learned | LeftOut]] = {
    "number": _given_number,
    "category": _given_category,
    "text": learn_text,
    "date": learn_date,
    "vector": learn_vector,
}


def _number(name: str, values: Floats, unit: str) -> Learned:
    present = values[~np.isnan(values)]
    middle = [(len(present) - 1) // 2, len(present) // 2]
    # Halved before the sum, which np.median would let overflow.
    median = np.sum(np.partition(present, middle)[middle] / 2)
    column = Number(
        name=name,
        fill=float(median),
        low=float(present.min()),
        high=float(present.max()),
        blanks=len(present) < len(values),
        unit=unit,
    )
    return Learned(column, values)


def _unit(cells: pa.Array, forced: bool) -> str:
    """The word after nearly every number, as in "18 kg". A few such values are categories."""
    if is_numeric(cells):
        return ""
    values, _ = distinct(_sample(cells))
    texts = {cell_text(value).strip() for value in values if value is not None}
    matches = filter(None, map(_WITH_UNIT.fullmatch, texts))
    units = Counter(match[2] for match in matches if looks_numeric(match[1]))
    for unit, count in units.most_common(1):
        if forced or count > max(_FEW_AMOUNTS, 0.9 * len(texts)):
            return unit
    return ""


def _sample(cells: pa.Array) -> pa.Array:
    return cells.take(np.arange(0, len(cells), len(cells) // _SAMPLED_CELLS + 1))


def _could_be_numbers(cells: pa.Array, notation: Notation) -> bool:
    """A look at a sample, which spares text columns from being parsed cell by cell."""
    if is_numeric(cells):
        return True
    values, problems = numbers(_sample(cells), notation)
    if not problems or np.isfinite(values).any():
        return True
    return any(isinstance(problem, DecimalMarkError) for problem in problems.values())


def _are_typos(converted: Converted) -> bool:
    """Whether the cells that are not numbers are slips among numbers, rather than categories."""
    problems = converted.problems.values()
    if all(isinstance(problem, DecimalMarkError) for problem in problems):
        return True
    good = converted.values[np.isfinite(converted.values)]
    amounts = len(np.unique(good))
    words = len(set(map(str, problems)))
    share = _SHARE_OF_TYPOS if words == len(problems) else _SHARE_OF_RECURRING_TYPOS
    if len(problems) <= max(1, share * len(good)):
        return len(good) >= _FEW_WORDS or amounts > 2
    return amounts > _FEW_AMOUNTS and words <= max(_FEW_WORDS, _SHARE_OF_TYPOS * amounts)
