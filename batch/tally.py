"""What a job has seen, counted piece by piece."""

from collections import Counter
from typing import Any

import msgspec

from ..models.inspection.drift import Drift
from ..models.model import Model


class Tally(msgspec.Struct):
    rows: int = 0
    errors: int = 0
    first_error: str | None = None
    classes: dict[int, int] = {}
    oddities: dict[str, dict[str, int]] = {}  # cells, by kind and then by column
    drift: Drift = msgspec.field(default_factory=Drift)

    def add(self, other: "Tally") -> None:
        self.rows += other.rows
        self.errors += other.errors
        self.drift.add(other.drift)
        self.first_error = self.first_error or other.first_error
        self.classes = Counter(self.classes) + Counter(other.classes)
        for kind, cells in other.oddities.items():
            self.oddities[kind] = Counter(self.oddities.get(kind)) + Counter(cells)

    def summary(self, model: Model, resumed: int) -> dict[str, Any]:
        scored = self.rows - self.errors
        counts = [self.classes.get(at, 0) for at in range(len(model.classes))]
        kinds = {"blanks": "blank", "unseen_categories": "unseen", "out_of_range": "out_of_range"}
        by_column = {title: dict(self.oddities.get(kind, {})) for title, kind in kinds.items()}
        return {
            "model": model.name,
            "version": model.version,
            "rows": self.rows,
            "scored": scored,
            "errors": self.errors,
            "first_error": self.first_error,
            "resumed": resumed,
            "classes": [
                {"class": label, "rows": count, "share": count / scored if scored else None}
                for label, count in zip(model.classes, counts, strict=True)
            ],
            **{title: sum(cells.values()) for title, cells in by_column.items()},
            "by_column": by_column,
            **self.drift.summary(model),
        }
