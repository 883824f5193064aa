"""What `svmserve compile` runs."""

import numpy as np

from ..compute.arrays import WIDE, csr
from ..models.svm.multiclass import class_scores
from ..tables.dataset import Roles, read_training
from ..tables.table import ReadOptions
from .pipeline import train_model
from .settings import Settings


def warm_up() -> None:
    """Fit and score a tiny problem along every compiled path."""
    rng = np.random.default_rng(0)
    large, small, wide = (
        read_training(rows, Roles(), ReadOptions(), rng.integers(2, size=rows.shape[0]))
        for rows in (rng.normal(size=(5000, 2)), np.eye(20), csr(np.eye(10, WIDE + 1)))
    )
    for data, settings in (
        (large, Settings(kernel="rbf", C=1)),
        (large, Settings(C=1, loss="hinge")),
        (large, Settings(C=1, gamma=1, budget=2)),
        (large, Settings(features="learned", kernel="rbf", budget=2)),
        (small, Settings(gamma=1e6)),  # so narrow a kernel is solved in float64
        (wide, Settings(kernel="linear", C=1)),
        (wide, Settings(C=1, gamma=1)),
    ):
        train_model(data, settings).warm()
    class_scores(np.zeros((1, 3)), "ovo", 3)
