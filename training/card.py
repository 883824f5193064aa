"""The card of a model that is being made."""

import platform
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any, cast

from .. import __version__
from ..models.card import Card, empty_card

_LIBRARIES = ("numpy", "numba", "scikit-learn")


def new_card(**facts: Any) -> Card:
    """A card dated now, with the libraries' versions and `facts`, which are keys of `Card`."""
    card = empty_card()
    card["created"] = datetime.now(UTC).isoformat(timespec="seconds")
    card["libraries"] = dict(_versions())
    return cast(Card, {**card, **facts})


@cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in _LIBRARIES}
    return {"python": platform.python_version(), "svmserve": __version__, **libraries}
