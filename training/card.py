"""The card of a model that is being made."""

import math
import platform
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any, cast

import numpy as np

from .. import __version__
from ..models.card import Card, empty_card
from ..models.columns.spelling import cell_text

_LIBRARIES = ("numpy", "numba", "scikit-learn")


def new_card(**facts: Any) -> Card:
    """A card dated now, with the libraries' versions and `facts`, which are keys of `Card`."""
    card = empty_card()
    card["created"] = now()
    card["libraries"] = dict(_versions())
    return cast(Card, {**card, **facts})


def given_options(*groups: Any) -> dict[str, Any]:
    """The fields of these dataclasses that differ from their defaults, as JSON can hold them."""
    options = {}
    for group in groups:
        for field in fields(group):
            value = getattr(group, field.name)
            if not is_dataclass(value) and value != field.default:
                options[field.name] = _as_json(value)
    return options


def _as_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {cell_text(key): _as_json(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return [_as_json(each) for each in value]
    if isinstance(value, np.generic):
        return _as_json(value.item())
    if value == math.inf:
        return "inf"
    return value


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in _LIBRARIES}
    return {"python": platform.python_version(), "svmserve": __version__, **libraries}
