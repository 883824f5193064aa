"""Which classes a model gets wrong, and what it takes them for."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, kw_only=True)
class ClassResult:
    position: int
    rows: int
    recall: float | None
    precision: float | None
    taken_for: int  # the class that its rows are most often mistaken for
    taken_rows: int


def find_mistakes(metrics: dict[str, Any]) -> list[ClassResult]:
    """Each class, the hardest first. Those that had no rows come last."""
    wrong = np.array(metrics["confusion"])
    np.fill_diagonal(wrong, 0)
    results = [
        ClassResult(
            position=position,
            rows=found["rows"],
            recall=found["recall"],
            precision=found["precision"],
            taken_for=int(wrong[position].argmax()),
            taken_rows=int(wrong[position].max()),
        )
        for position, found in enumerate(metrics["per_class"])
    ]
    return sorted(results, key=lambda result: (result.recall is None, result.recall))
