"""A table with every kind of column, each of which says something about the label."""

import numpy as np
import pandas as pd

WORDS = {
    "no": ("fine", "thanks", "great", "happy", "smooth"),
    "yes": ("cancel", "refund", "broken", "angry", "leaving"),
}
FILLERS = ("the", "order", "today", "please", "about", "service", "again", "phone", "my")


def notes(labels, rng, truthfulness=1.0):
    """Sentences of fillers, with one word that is the label's this often and else any."""
    texts = []
    for label in labels:
        side = label if rng.random() < truthfulness else rng.choice(list(WORDS))
        texts.append(" ".join(rng.permutation([*rng.choice(FILLERS, 5), rng.choice(WORDS[side])])))
    return texts


def visits(rows=400, seed=0):
    """Those who say yes are older, come at weekends, and have vectors that lean one way."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(list(WORDS), rows)
    is_yes = labels == "yes"
    weekdays = np.where(is_yes & (rng.random(rows) < 0.7), 5, rng.integers(0, 5, rows))
    hours = (rng.integers(0, 60, rows) * 7 + weekdays) * 24 + rng.integers(0, 24, rows)
    vectors = rng.normal(size=(rows, 4)) + 0.8 * is_yes[:, None]
    return pd.DataFrame(
        {
            "age": rng.normal(40, 10, rows).round() + 12 * is_yes,
            "note": notes(labels, rng, 0.7),
            "vector": list(vectors.round(3)),
            "came": pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h"),
            "shop": rng.choice(["north", "south"], rows),
            "label": labels,
        }
    )
