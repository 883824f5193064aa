"""The tables that `svmserve demo` trains on: two of scikit-learn's, and one that is generated."""

from collections.abc import Callable
from typing import Any

import numpy as np

Columns = dict[str, Any]


def iris() -> Columns:
    """Fisher's iris flowers."""
    from sklearn.datasets import load_iris

    data = load_iris()
    names = ("sepal_length", "sepal_width", "petal_length", "petal_width")
    return dict(zip(names, data.data.T, strict=True)) | {"label": data.target_names[data.target]}


def digits() -> Columns:
    """Alpaydin and Kaynak's handwritten digits, 8 by 8 pixels."""
    from sklearn.datasets import load_digits

    data = load_digits()
    return dict(zip(data.feature_names, data.data.T, strict=True)) | {"label": data.target}


def subscribers(rows: int = 2000, seed: int = 0) -> Columns:
    """Made-up subscribers, with categories and blanks. The young and the old leave most."""
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 80, rows)
    months = rng.integers(0, 72, rows)
    income = rng.lognormal(10.8, 0.4, rows).round(-2)
    plan = rng.choice(["monthly", "yearly", "two-year"], rows, p=[0.55, 0.25, 0.2])
    region = rng.choice(["EU", "NA", "APAC"], rows).astype(object)
    urge = ((age - 48) / 15) ** 2 - months / 20 + 2 * (plan == "monthly") - 0.7 * (region == "EU")
    leaves = urge - np.log(income / 50_000) + rng.logistic(0, 0.4, rows) > 1
    income[rng.random(rows) < 0.06] = np.nan
    region[rng.random(rows) < 0.04] = None
    inputs = {"age": age, "income": income, "months": months, "plan": plan, "region": region}
    return inputs | {"label": np.where(leaves, "leaves", "stays")}


EXAMPLES: dict[str, Callable[[], Columns]] = {
    "iris": iris,
    "digits": digits,
    "subscribers": subscribers,
}
