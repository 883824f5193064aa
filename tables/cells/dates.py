"""Date columns: their cells as seconds since 1970, and what training settles about them."""

import math
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs

from ...compute.arrays import Floats
from ...models.columns.date import DAY, PARTS, Date, PartName
from ...models.columns.spelling import cell_text
from ...models.text.dates import (
    AmbiguousDateError,
    DateSpelling,
    Fields,
    fields_of,
    has_zone,
    order_of,
)
from .conversion import as_text, distinct
from .learned import BadCellError, Learned, LeftOut, first_problem
from .notation import Notation, is_missing
from .numbers import Converted, numbers, parse_spellings

# Arrow reads these by itself, a hundred times as fast.
_ISO_DAY = r"[12]\d{3}-\d\d-\d\d"
_ISO_CLOCK = r"[T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"
_ISO_LOCAL = rf"^{_ISO_DAY}({_ISO_CLOCK})?$"
_ISO_ZONED = rf"^{_ISO_DAY}{_ISO_CLOCK}(Z|[+-]\d\d:\d\d)$"
_TICKS_IN_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

_SAMPLED_CELLS = 500
_SHARE_OF_DATES = 0.9
_OUTLYING_SHARE = 0.005  # at each end, where stand-ins such as 9999-12-31 lie
# A part is used only if training went round it, or else it would merely mark the period.
_LEAST_SPANS: dict[PartName, int] = {
    "period": 0,
    "month": 330 * DAY,
    "day": 55 * DAY,
    "weekday": 6 * DAY,
    "hour": DAY // 2,
}
_DAYS_IN_A_MONTH = range(28, 32)
_MONTHS_IN_A_YEAR = 12
_ORDER_HINT = ": say which with --day-first or --month-first"
_YEAR_FIRST = "its years seem to come first: write them with four digits, or else give --day-first"


def is_typed_as_date(cells: pa.Array) -> bool:
    return bool(pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type))


def looks_like_dates(cells: pa.Array, notation: Notation) -> bool:
    """Months alone, such as 2024-03, are taken as dates only on request."""
    if is_typed_as_date(cells):
        return True
    sample = cells.take(np.arange(0, len(cells), len(cells) // _SAMPLED_CELLS + 1))
    texts = [cell_text(value) for value in distinct(sample, notation.missing)[0][:-1] if value]
    found = [fields_of(text) or {} for text in texts if not _is_blank(text)]
    dates = [fields for fields in found if "day" in fields or "first" in fields]
    return len(dates) > _SHARE_OF_DATES * len(found)


def dates(cells: pa.Array, spelling: DateSpelling, notation: Notation) -> Converted:
    if is_typed_as_date(cells):
        return Converted(_seconds(cells, spelling.utc), {})
    if notation.day_first is not None:
        spelling = replace(spelling, day_first=notation.day_first)
    text = pc.utf8_trim_whitespace(as_text(cells)).fill_null("")
    if notation.missing:
        text = pc.if_else(pc.is_in(text, pa.array(notation.missing)), "", text)
    values = _iso_seconds(text, _ISO_LOCAL, zone=None)
    if spelling.utc:
        values = np.fmax(values, _iso_seconds(text, _ISO_ZONED, zone="UTC"))

    def parse(cell: str) -> float:
        return math.nan if _is_blank(cell) else spelling.seconds(cell)

    other_rows = np.flatnonzero(np.isnan(values))
    others = parse_spellings(text.take(other_rows), parse)
    values[other_rows] = others.values
    return Converted(values, {int(other_rows[at]): why for at, why in others.problems.items()})


def learn_date(name: str, cells: pa.Array, notation: Notation) -> Learned | LeftOut:
    spelling = _settle_spelling(cells, notation)
    values = _all_seconds(cells, spelling, notation)
    present = values[~np.isnan(values)].astype(np.int64)
    if not len(present):
        return LeftOut("empty")
    shares = [_OUTLYING_SHARE, 0.5, 1 - _OUTLYING_SHARE]
    low, median, high = np.quantile(present, shares, method="nearest").tolist()
    column = Date(
        name=name,
        parts=(),
        fill=median,
        low=low,
        high=high,
        day_first=spelling.day_first,
        utc=spelling.utc,
        blanks=len(present) < len(values),
    )
    parts = tuple(
        part
        for part, least_span in _LEAST_SPANS.items()
        if high - low >= least_span and np.ptp(PARTS[part].of(present, column))
    )
    if not parts and not column.blanks:
        return LeftOut("constant")
    return Learned(structs.replace(column, parts=parts or ("period",)), values)


def guess_date(name: str, cells: pa.Array, notation: Notation) -> Learned | LeftOut:
    """A column that nobody asked for does not stop training."""
    try:
        return learn_date(name, cells, notation)
    except BadCellError as error:
        return LeftOut(f"a date, but {error}")


def moments(cells: pa.Array, notation: Notation) -> Floats:
    """What puts rows in time order: a column's numbers, or its dates. Blanks are NaN."""
    if not looks_like_dates(cells, notation):
        converted = numbers(cells, notation)
        if not converted.problems:
            return converted.values
    return _all_seconds(cells, _settle_spelling(cells, notation), notation)


def _all_seconds(cells: pa.Array, spelling: DateSpelling, notation: Notation) -> Floats:
    values, problems = dates(cells, spelling, notation)
    if not problems:
        return values
    is_ambiguous = isinstance(problems[min(problems)], AmbiguousDateError)
    raise first_problem(problems, _ORDER_HINT if is_ambiguous else "")


def _settle_spelling(cells: pa.Array, notation: Notation) -> DateSpelling:
    """The order is the one given, or else the one that most of the telling dates have."""
    if is_typed_as_date(cells):
        return DateSpelling(day_first=notation.day_first, utc=bool(getattr(cells.type, "tz", None)))
    text = as_text(cells).drop_null()
    is_zoned = pc.match_substring_regex(text, _ISO_ZONED)
    is_iso = pc.or_(is_zoned, pc.match_substring_regex(text, _ISO_LOCAL))
    others = text.filter(pc.invert(is_iso)).unique().to_pylist()
    found = list(filter(None, map(fields_of, others)))
    utc = bool(is_zoned.true_count) or any(map(has_zone, found))

    orders = list(map(order_of, found))
    day_first = notation.day_first
    if day_first is None and _has_days_for_years(found):
        raise BadCellError(0, _YEAR_FIRST)
    if day_first is None and (True in orders or False in orders):
        day_first = orders.count(True) >= orders.count(False)
    if day_first is None and any("dots" in fields for fields in found):
        day_first = True
    return DateSpelling(day_first=day_first, utc=utc)


def _has_days_for_years(found: list[Fields]) -> bool:
    """Whether it is a column like 24-03-31, which would pass for 24 March 2031."""
    unordered = [fields for fields in found if "first" in fields]
    years = {int(fields["year"]) for fields in unordered}
    firsts = {int(fields["first"]) for fields in unordered}
    if len(years) not in _DAYS_IN_A_MONTH or len(firsts) >= len(years):
        return False
    return min(years) >= 1 and max(years) in _DAYS_IN_A_MONTH and max(firsts) > _MONTHS_IN_A_YEAR


def _is_blank(text: str) -> bool:
    return is_missing(text) or text == "NaT"


def _iso_seconds(text: pa.Array, pattern: str, zone: str | None) -> Floats:
    """NaN for the cells that do not match, and for all if one that does is no date."""
    matching = pc.if_else(pc.match_substring_regex(text, pattern), text, None)
    try:
        return _seconds(matching.cast(pa.timestamp("us", zone)), utc=True)
    except pa.ArrowInvalid:
        return np.full(len(text), np.nan)


def _seconds(cells: pa.Array, utc: bool) -> Floats:
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("s"), safe=False)
    if cells.type.tz and not utc:
        cells = pc.local_timestamp(cells)
    ticks = cells.cast(pa.int64()).fill_null(0).to_numpy()
    is_blank = cells.is_null().to_numpy(zero_copy_only=False)
    return np.where(is_blank, np.nan, ticks // _TICKS_IN_A_SECOND[cells.type.unit])
