"""A model's card: the record of how it was made. docs/format.md describes its keys.

Nothing on a card affects an answer, so keys that this release does not know are kept and ignored.
This module loads no numpy, so that listing a store stays quick.
"""

from typing import Any, NamedTuple, NotRequired, TypedDict, cast

import msgspec


class Importance(TypedDict):
    column: str
    contribution: float  # the mean of its absolute contributions


class Histogram(TypedDict):
    """Of one column in training. inspection/profile.py makes and reads it."""

    column: str
    lows: list[float]  # each bin's lowest value
    highs: list[float]
    counts: list[int]


class Vectors(NamedTuple):
    name: str
    number: int


class Card(TypedDict):
    created: str  # ISO 8601
    data: dict[str, Any]  # the file, its checksum, its rows, and the columns left out
    settings: dict[str, Any]
    support_vectors: int | None
    margin: float | None
    metrics: dict[str, dict[str, Any]]  # by where they were measured: "cv" or "test"
    search: list[dict[str, Any]]  # each setting that was tried, with its score
    notes: list[str]  # what training decided by itself
    warnings: list[str]  # why the model may mislead
    libraries: dict[str, str]
    options: NotRequired[dict[str, Any]]  # those of `svmserve.train` that were given
    baselines: NotRequired[dict[str, Any] | None]
    curves: NotRequired[Any]
    importance: NotRequired[list[Importance]]
    words: NotRequired[dict[str, list[list[str]]]]  # the strongest, by text column and class
    profile: NotRequired[list[Histogram]]


def empty_card() -> Card:
    return Card(
        created="",
        data={},
        settings={},
        support_vectors=None,
        margin=None,
        metrics={},
        search=[],
        notes=[],
        warnings=[],
        libraries={},
    )


def read_card(stored: object) -> Card:
    """The stored card, with any key that it predates. Raises `msgspec.ValidationError`."""
    card = {**empty_card(), **msgspec.convert(stored, dict[str, Any])}
    msgspec.convert(card, Card)  # only as a check, since the result lacks the unknown keys
    return cast(Card, card)


def is_imported(card: Card) -> bool:
    """Its `data` is then the file of the estimator, which has no rows."""
    return "file" in card["data"] and "rows" not in card["data"]


def kept_vectors(card: Card) -> Vectors | None:
    """The points on which a machine rests.

    Landmarks are placed before the fit. A linear machine with a smooth loss rests on every row.
    """
    count = card["support_vectors"]
    if count and card["settings"].get("budget"):
        return Vectors("landmarks", count)
    if count and card["settings"].get("loss") != "smooth-hinge":
        return Vectors("support vectors", count)
    return None
