"""Reading a date as people and their programs write it.

General parsers take 5 for a date, and swap day and month when one order fails. This reads a closed
list of forms, in one order, and says so when a date could be either of two.
"""

import math
import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import NamedTuple

_EPOCH = datetime(1970, 1, 1)
_SECOND = timedelta(seconds=1)
_LONGEST = 80  # characters
_SHOWN_CHARACTERS = 40
_FIRST_YEAR_OF_1900S = 69  # a year of two digits is read as POSIX does

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES, 1)
    for length in (3, 4, len(name))
}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_MONTH_NAME = r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_CLOCK = (
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?|(?= ?[ap]))"
    r" ?(?:(?P<half>[ap])\.?m\.?)?"
)
# Java, JavaScript and Go write the zone's name after its offset, which says all that is needed.
_ZONE_NAME = r"(?:\[[\w/+-]+\]| \([a-z ]+\)| [a-z]{3,4})?"
_ZONE = rf"(?: ?(?P<zone>z|utc|gmt)? ?(?:(?P<offset>[+-]\d\d(?::?\d\d)?){_ZONE_NAME})?)"
_TIME = rf"(?:(?:t|:|,? (?:at )?){_CLOCK}{_ZONE})?"

# `first` and `other` are a day and a month in an order that the text does not give.
_FORMS = (
    rf"(?P<year>\d{{4}})[-/.] ?(?P<month>\d\d?|[a-z]{{3}})[-/.] ?{_DAY}{_TIME}",
    rf"{_WEEKDAY}(?P<first>\d\d?)[-/](?P<other>\d\d?)[-/]{_YEAR}{_TIME}",
    rf"{_WEEKDAY}(?P<first>\d\d?)(?P<dots>\.) ?(?P<other>\d\d?)\. ?{_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_DAY}(?:[-/ ]| of )?{_MONTH_NAME},?[-/ ]?{_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_MONTH_NAME}[-/ ]{_DAY},?[-/ ]{_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_MONTH_NAME} {_DAY} {_CLOCK}{_ZONE} (?P<year>\d{{4}})",
    rf"(?P<year>\d{{4}})[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]{_TIME}",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)"
    rf"(?:t?(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d){_ZONE})?",
    r"(?P<year>\d{4})[-/](?P<month>\d\d?)",
    rf"{_MONTH_NAME},?[- ](?P<year>\d{{4}})",
)
_UNIX_SECONDS = re.compile(r"(\d{9,10})(?:\.\d+|\d{3})?", re.ASCII)  # or milliseconds
_VALID_CLOCK = re.compile(
    r"[T ]([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:[.,]\d+)?)?(?![\d:])", re.ASCII
)
_REMEMBERED_DAYS = 1 << 14

Fields = dict[str, str]


class AmbiguousDateError(ValueError):
    """The text is one date if the day comes first, and another if the month does."""


@dataclass(frozen=True, kw_only=True)
class DateSpelling:
    day_first: bool | None = None
    utc: bool = False  # whether a time with an offset is moved to UTC, or read as it stands

    def seconds(self, text: str) -> float:
        """Whole seconds since 1970, or NaN for a blank. Raises ValueError with the cause.

        A column has many moments but few days, so the clock is cut out and each day is read once.
        """
        if len(text) > _LONGEST:
            return self._read(text)
        clock = _VALID_CLOCK.search(text)
        hours = minutes = seconds = 0
        without_clock = text
        if clock:
            hours, minutes, seconds = map(int, clock.groups("0"))
            without_clock = f"{text[: clock.start(1)]}0:00{text[clock.end() :]}"
        day = _day(self, without_clock)
        if day is None or (day.has_half and hours >= 12):
            return self._read(text)
        return day.start + 3600 * hours + 60 * minutes + seconds

    def _read(self, text: str) -> float:
        if not text or text.isspace():
            return math.nan
        unix = _UNIX_SECONDS.fullmatch(text)
        if unix:
            return int(unix[1])
        fields = fields_of(text)
        shown = repr(text[:_SHOWN_CHARACTERS])
        if fields is None:
            raise ValueError(f"{shown} is not a date such as 2024-03-31 or 2024-03-31 18:30")
        day_first = self.day_first
        if day_first is None:
            day_first = order_of(fields)
        if day_first is None and "first" in fields and int(fields["first"]) != int(fields["other"]):
            raise AmbiguousDateError(f"{shown} may have the day or the month first")
        try:
            return self.seconds_of(_moment(fields, bool(day_first)), _offset(fields))
        except ValueError:
            raise ValueError(f"{shown} is not a date{self._order_for(fields)}") from None

    def seconds_of(self, clock: datetime, offset: timedelta | None) -> int:
        elapsed = clock.replace(tzinfo=None) - _EPOCH
        if offset and self.utc:
            elapsed -= offset
        return elapsed // _SECOND

    def _order_for(self, fields: Fields) -> str:
        if self.day_first is None or "first" not in fields:
            return ""
        if self.day_first:
            return " with the day first, as this column has it"
        return " with the month first, as this column has it"


class _Day(NamedTuple):
    start: float  # midnight, or noon if it says pm
    has_half: bool  # whether it says am or pm


@lru_cache(_REMEMBERED_DAYS)
def _day(spelling: DateSpelling, text: str) -> _Day | None:
    try:
        return _Day(spelling._read(text), "half" in (fields_of(text) or {}))
    except ValueError:
        return None


@cache
def _compiled_forms() -> list[re.Pattern[str]]:
    """Compiled on first use, since that would slow the start of every command."""
    return [re.compile(form, re.ASCII) for form in _FORMS]


def fields_of(text: str) -> Fields | None:
    """The parts that the text spells out, or None if it has the form of no date."""
    if len(text) > _LONGEST:
        return None
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    for form in _compiled_forms():
        match = form.fullmatch(text)
        if match:
            fields = {name: value for name, value in match.groupdict().items() if value}
            month = fields.get("month", "1")
            if month.isdigit() or month in _MONTHS:
                return fields
    return None


def order_of(fields: Fields) -> bool | None:
    """Whether the day comes first, if the date's own digits show it."""
    if "first" not in fields:
        return None
    if int(fields["first"]) > 12:
        return True
    if int(fields["other"]) > 12:
        return False
    if "dots" in fields:  # as in most of Europe, and hardly ever with the month first
        return True
    return None


def has_zone(fields: Fields) -> bool:
    return "zone" in fields or "offset" in fields


def _moment(fields: Fields, day_first: bool) -> datetime:
    year = int(fields["year"])
    if len(fields["year"]) == 2:
        year = 1900 + _FIRST_YEAR_OF_1900S + (year - _FIRST_YEAR_OF_1900S) % 100
    if "first" not in fields:
        month = _MONTHS.get(fields["month"]) or int(fields["month"])
        day = int(fields.get("day", 1))
    elif day_first:
        month = int(fields["other"])
        day = int(fields["first"])
    else:
        month = int(fields["first"])
        day = int(fields["other"])

    hour = int(fields.get("hour", 0))
    if "half" in fields:
        if hour > 12:
            raise ValueError
        hour %= 12
        if fields["half"] == "p":
            hour += 12
    minute = int(fields.get("minute", 0))
    return datetime(year, month, day, hour, minute, int(fields.get("second", 0)))


def _offset(fields: Fields) -> timedelta | None:
    if "offset" not in fields:
        return None
    digits = fields["offset"].replace(":", "")
    offset = timedelta(hours=int(digits[1:3]), minutes=int(digits[3:] or 0))
    if digits.startswith("-"):
        return -offset
    return offset
