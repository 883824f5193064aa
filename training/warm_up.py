"""What `svmserve compile` runs."""

from typing import Any

import numpy as np

from ..compute.arrays import WIDE, csr
from ..models.svm.multiclass import class_scores
from ..tables.dataset import Dataset, Roles, read_training
from ..tables.table import ReadOptions
from .pipeline import train_model
from .settings import Policy, Settings


def warm_up() -> None:
    """Fit and score a tiny problem along every compiled path."""
    rng = np.random.default_rng(0)
    many = _dataset(rng.normal(size=(5000, 2)), 5000)
    few = _dataset(np.eye(20), 20)
    wide = _dataset(rng.normal(size=(300, 200)), 300)
    sparse = _dataset(csr(np.eye(10, WIDE + 1)), 10)
    notes = [{"note": f"note number {row % 5} of {row % 2}"} for row in range(20)]
    texts = _dataset(notes, 20, Roles(text=["note"]))
    for data, settings in (
        (many, Settings(kernel="rbf", C=1)),
        (many, Settings(C=1, loss="hinge")),
        (many, Settings(C=1, gamma=1, budget=2)),
        (many, Settings(features="learned", kernel="rbf", budget=2)),
        (few, Settings(gamma=1e6)),  # so narrow a kernel is solved in float64
        (few, Settings(C=1, multiclass="joint")),
        (few, Settings(C=1, gamma=1, policy=Policy(cost={1: 2.0}))),
        (wide, Settings(C=1, gamma=0.01)),
        (sparse, Settings(kernel="linear", C=1)),
        (sparse, Settings(C=1, gamma=1)),
        (texts, Settings(kernel="linear", C=1)),
    ):
        train_model(data, settings).warm()
    class_scores(np.zeros((1, 3)), "ovo", 3)


def _dataset(rows: Any, count: int, roles: Roles | None = None) -> Dataset:
    return read_training(rows, roles or Roles(), ReadOptions(), np.arange(count) % 2)
