"""The failures that a user can cause and mend. Anything else that is raised is our bug."""

from collections.abc import Iterable
from difflib import get_close_matches


class SvmserveError(Exception):
    """A failure whose message names its cause in one sentence."""


class InputError(SvmserveError, ValueError):
    """The data or the settings cannot be used as they are."""


class NotConvergedError(InputError):
    """A solver stopped short of its tolerance, so there is no model to keep."""


class NotFoundError(SvmserveError, LookupError):
    """The store has no such model, version or alias."""


class StoreUnavailableError(SvmserveError):
    """The store cannot be reached, read or written, so nothing is known about its models."""


class DamagedModelError(SvmserveError):
    """A stored model fails its checksums or has a format that this release cannot read."""


class UnsupportedError(SvmserveError):
    """The model lacks what this question needs."""


class DataWarning(UserWarning):
    """A row was answered, but it has a cell that training did not prepare the model for."""


def nearest(name: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    """The known name that is most like `name`, if their similarity reaches `likeness`."""
    spellings = {candidate.casefold(): candidate for candidate in known}
    matches = get_close_matches(name.casefold(), spellings, n=1, cutoff=likeness)
    if not matches:
        return None
    return spellings[matches[0]]


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A hint with the nearest known name, to append to a message; empty if none is near."""
    match = nearest(name, known)
    if not match:
        return ""
    return f" (did you mean {match!r}?)"


def missing_cause(misspelling: str | None) -> str:
    if misspelling:
        return f"it is missing (misspelt as {misspelling!r}?)"
    return "it is missing"
