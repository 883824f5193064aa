"""The start of the time that a user asks about."""

import re
from datetime import UTC, date, datetime, timedelta

from ..errors import InputError

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_LENGTH = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([mhdw])")


def start_of(since: str | date | timedelta | None) -> datetime | None:
    """From a length such as 7d, a date or a time. One that names no zone is in UTC."""
    if since is None:
        return None
    try:
        if isinstance(since, timedelta):
            return datetime.now(UTC) - since
        length = _LENGTH.fullmatch(str(since))
        if length:
            return start_of(timedelta(**{_UNITS[length[2]]: float(length[1])}))
        start = datetime.fromisoformat(str(since))
        return start.replace(tzinfo=start.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise InputError(
            f"{str(since)!r} is neither a length such as 30m, 12h, 7d or 2w, "
            "nor a time such as 2026-03-01 or 2026-03-01T09:00."
        ) from None
