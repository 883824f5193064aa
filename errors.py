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


class DamagedModelError(SvmserveError):
    """A stored model fails its checksums or has a format that this release cannot read."""


class UnsupportedError(SvmserveError):
    """The model lacks what this question needs."""


def nearest(name: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    spellings = {candidate.casefold(): candidate for candidate in known}
    near = get_close_matches(name.casefold(), spellings, n=1, cutoff=likeness)
    return spellings[near[0]] if near else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A hint with the nearest known name, to append to a message; empty if none is near."""
    return f" (did you mean {near!r}?)" if (near := nearest(name, known)) else ""


def missing_cause(misspelling: str | None) -> str:
    return f"it is missing (misspelt as {misspelling!r}?)" if misspelling else "it is missing"
