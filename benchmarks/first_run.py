"""The first commands after an install, each with an empty cache of compiled code."""

import os
import sys
import tempfile
import time

from breadth import as_table, clusters
from harness import SVMSERVE, Row, run

SCRIPT = """
import sys
import pandas as pd
from sklearn.svm import SVC

table = pd.read_csv(sys.argv[1])
SVC().fit(table.drop(columns="label"), table["label"])
"""


def suite(data, folder):
    store = ("--store", folder / "store")
    for name, parts in (
        ("600 rows of 10 columns", clusters(600, 10)),
        ("600 rows of 30 columns, 4 classes", clusters(600, 30, 4)),
    ):
        path = folder / "table.csv"
        as_table(parts).to_csv(path, index=False)
        script = {"a script that fits one SVC": _cold(sys.executable, "-c", SCRIPT, path)}
        train = _cold(SVMSERVE, "train", path, "--target", "label", *store)
        yield Row(f"first train, {name}", train, script, "the target is 0.2x or more")
        options = ("--probabilities", "-o", folder / "scored.csv")
        score = _cold(SVMSERVE, "score", "table:latest", path, *options, *store)
        yield Row(f"first score, {name}", score, script, "the target is 0.5x or more")


def _cold(*command):
    """The better of two runs, since the very first also writes Python's bytecode."""
    times = []
    for _ in range(2):
        with tempfile.TemporaryDirectory() as cache:
            started = time.perf_counter()
            run(*command, env=os.environ | {"NUMBA_CACHE_DIR": cache})
            times.append(time.perf_counter() - started)
    return min(times)
