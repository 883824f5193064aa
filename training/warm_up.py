"""What `svmserve compile` runs."""

import numpy as np

from ..models.arrays import WIDE, csr
from ..models.scores import class_scores
from ..tables.dataset import Roles, read_training
from ..tables.table import ReadOptions
from .pipeline import train_model
from .settings import Settings


def warm_up() -> None:
    """Fit and score a tiny problem along every compiled path."""

    rng = np.random.default_rng(0)
    data, wide = (
        read_training(rows, Roles(), ReadOptions(), rng.integers(2, size=rows.shape[0]))
        for rows in (rng.normal(size=(5000, 2)), csr(np.eye(10, WIDE + 1)))
    )
    for settings in (
        Settings("rbf", 1),
        Settings("linear", 1, loss="hinge"),
        Settings("rbf", 1, 1, budget=2),
    ):
        train_model(data, settings).warm()
    train_model(wide, Settings("linear", 1))
    train_model(wide, Settings("rbf", 1, 1)).warm()
    class_scores(np.zeros((1, 3)), "ovo", 3)
