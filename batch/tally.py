"""What a job has seen, counted piece by piece."""

from collections import Counter
from typing import Any

import msgspec

from ..models.inspection.drift import Drift
from ..models.model import Model

# What the summary calls each kind of unusual cell.
_TITLES = {"blank": "blanks", "unseen": "unseen_categories", "out_of_range": "out_of_range"}


class Tally(msgspec.Struct, kw_only=True):
    rows: int = 0
    errors: int = 0
    first_error: str | None = None
    passed_over: int = 0  # lines that are not data, such as totals, and get no row
    unsure: int = 0
    classes: dict[int, int] = {}  # rows, by the index of their class
    unusual_cells: dict[str, dict[str, int]] = {}  # by kind and then by column
    drift: Drift = msgspec.field(default_factory=Drift)

    def add(self, other: "Tally") -> None:
        self.rows += other.rows
        self.errors += other.errors
        self.first_error = self.first_error or other.first_error
        self.passed_over += other.passed_over
        self.unsure += other.unsure
        self.classes = Counter(self.classes) + Counter(other.classes)
        for kind, cells in other.unusual_cells.items():
            self.unusual_cells[kind] = Counter(self.unusual_cells.get(kind)) + Counter(cells)
        self.drift.add(other.drift)

    @property
    def scored(self) -> int:
        return self.rows - self.errors

    def summary(self, model: Model, resumed_rows: int) -> dict[str, Any]:
        summary: dict[str, Any] = {
            "model": model.name,
            "version": model.version,
            "rows": self.rows,
            "scored": self.scored,
            "errors": self.errors,
            "first_error": self.first_error,
            "passed_over": self.passed_over,
            "resumed": resumed_rows,
            "classes": self._class_shares(model),
        }
        if model.decision.unsure_below is not None:
            summary["unsure"] = self.unsure
        by_column = {}
        for kind, title in _TITLES.items():
            by_column[title] = dict(self.unusual_cells.get(kind, {}))
            summary[title] = sum(by_column[title].values())
        return {**summary, "by_column": by_column, **self.drift.summary(model)}

    def _class_shares(self, model: Model) -> list[dict[str, Any]]:
        shares = []
        for index, label in enumerate(model.classes):
            rows = self.classes.get(index, 0)
            share = None
            if self.scored:
                share = rows / self.scored
            shares.append({"class": label, "rows": rows, "share": share})
        return shares
