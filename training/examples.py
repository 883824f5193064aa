"""The tables that `svmserve demo` trains on, and those that `svmserve examples` writes."""

from collections.abc import Callable
from typing import Any

import numpy as np

Columns = dict[str, Any]

# For each team, what a customer may write about, and what may be wrong with it.
_COMPLAINTS = {
    "billing": (
        ("my invoice", "the last payment", "my refund", "the monthly fee", "the receipt"),
        ("was charged twice", "shows the wrong amount", "is higher than agreed", "lacks the tax"),
    ),
    "delivery": (
        ("my parcel", "the order", "the package", "the shipment", "the replacement"),
        ("has not arrived", "went to the wrong address", "came damaged", "is stuck at the depot"),
    ),
    "account": (
        ("my password", "the login", "my profile", "the security code", "my username"),
        ("is not accepted", "got locked", "cannot be reset", "was changed by someone else"),
    ),
    "app": (
        ("the app", "the new update", "the search page", "the upload", "the dashboard"),
        ("keeps crashing", "freezes on my phone", "shows an error", "takes ages to load"),
    ),
}
_VAGUE_SUBJECTS = ("it", "something", "that thing")
_VAGUE_FAULTS = ("is not right", "needs a look", "is a problem again", "makes no sense")
_OPENINGS = ("", "", "Hello, ", "Hi team, ", "Good morning, ", "Sorry to bother you, but ")
_ENDINGS = (".", "!", ". Can you help?", ". Please call me.", " since Monday.", ". Thanks.")

_RISE_IN_INCOME = 1.5  # from the manual's training table to its new rows: a drift to be found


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


def tickets(rows: int = 1500, seed: int = 0) -> Columns:
    """Made-up messages to a help desk, some vague or mistyped, and the team that each is for."""
    rng = np.random.default_rng(seed)

    def one_of(options: tuple[str, ...]) -> str:
        return options[rng.integers(len(options))]

    def message_for(team: str) -> str:
        subjects, faults = _COMPLAINTS[team]
        subject = one_of(subjects + _VAGUE_SUBJECTS[: rng.integers(4)])
        fault = one_of(faults + _VAGUE_FAULTS[: rng.integers(5)])
        message = f"{one_of(_OPENINGS)}{subject} {fault}{one_of(_ENDINGS)}"
        slip = rng.integers(1, 3 * len(message))  # one message in three loses a letter
        return message[0].upper() + message[1:slip] + message[slip + 1 :]

    teams = [one_of(tuple(_COMPLAINTS)) for _ in range(rows)]
    return {"message": [message_for(team) for team in teams], "label": teams}


def manual_tables() -> dict[str, Columns]:
    """The files of the manual's examples, by name."""
    new = _customers(first_id=4001, rows=1000, seed=2)
    new["income"] = new["income"] * _RISE_IN_INCOME
    labels = {"id": new["id"], "Churn": new.pop("Churn")}
    messages = tickets()
    return {
        "churn.csv": _customers(first_id=1, rows=2000, seed=0),
        "holdout.csv": _customers(first_id=3001, rows=1000, seed=1),
        "new.csv": new,
        "labels.csv": labels,
        "tickets.csv": {"message": messages["message"], "team": messages["label"]},
    }


def _customers(*, first_id: int, rows: int, seed: int) -> Columns:
    """Subscribers as a company might export them, with an id and whether they left."""
    inputs = subscribers(rows, seed)
    churn = np.where(inputs.pop("label") == "leaves", "yes", "no")
    ids = [f"C{number:04}" for number in range(first_id, first_id + rows)]
    return {"id": ids, **inputs, "Churn": churn}


EXAMPLES: dict[str, Callable[[], Columns]] = {
    "iris": iris,
    "digits": digits,
    "subscribers": subscribers,
    "tickets": tickets,
}
