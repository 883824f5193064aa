"""The search's scores as a table, with each kind of model down and C across."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from ...models.card import Card


class Design(NamedTuple):
    """Everything about a model but its C. A zero stands for what it does not have."""

    is_learned: bool
    gamma: float
    landmarks: int


@dataclass(frozen=True, kw_only=True)
class Cell:
    score: float
    rank: float  # from near 0 for the worst to 1 for the best
    is_chosen: bool
    is_partial: bool  # whether it was dropped before its last fold


@dataclass(frozen=True, kw_only=True)
class SearchTable:
    costs: list[float | str]
    rows: dict[Design, dict[float | str, Cell]]


def search_table(card: Card) -> SearchTable | None:
    search = card["search"]
    if not search:
        return None
    is_loss = card["settings"].get("metric") == "log-loss"
    # Cells are shaded by rank, since a few hopeless settings would otherwise flatten the rest.
    ranked = sorted({tried["score"] for tried in search}, reverse=is_loss)
    most_folds = max(tried["folds"] for tried in search)
    chosen = _chosen(search, card["settings"])
    rows: dict[Design, dict[float | str, Cell]] = {}
    for tried in sorted(search, key=_design):
        rows.setdefault(_design(tried), {})[tried["C"]] = Cell(
            score=tried["score"],
            rank=(ranked.index(tried["score"]) + 1) / len(ranked),
            is_chosen=tried is chosen,
            is_partial=tried["folds"] < most_folds,
        )
    return SearchTable(costs=sorted({tried["C"] for tried in search}, key=float), rows=rows)


def _design(tried: dict[str, Any]) -> Design:
    return Design(
        is_learned=tried.get("features") == "learned",
        gamma=tried.get("gamma") or 0,
        landmarks=tried.get("landmarks") or 0,
    )


def _chosen(search: list[dict[str, Any]], settings: dict[str, Any]) -> dict[str, Any] | None:
    """A table with few distinct rows gives a model fewer landmarks than the search asked for."""
    kept = _design(settings | {"landmarks": settings.get("budget")})
    alike = [
        tried
        for tried in search
        if tried["C"] == settings["C"] and _design(tried)._replace(landmarks=kept.landmarks) == kept
    ]
    return min(
        alike, key=lambda tried: abs(_design(tried).landmarks - kept.landmarks), default=None
    )
