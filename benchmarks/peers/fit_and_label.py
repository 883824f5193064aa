"""`fit_and_label.py LIBRARY TASKS` times one library's SVC on some tables, and prints JSON."""

import json
import pickle
import sys
import warnings
from functools import partial
from importlib import import_module
from pathlib import Path

from timing import best_time

MODULES = {"svmserve": "svmserve", "scikit-learn": "sklearn.svm", "intelex": "sklearnex.svm"}
SECONDS = 0.4  # of repeats, for each figure


def measure(library, *, data, C, gamma, is_small):
    found = {"fit": {}, "labels": {}}
    if library == "scikit-learn" and not is_small:
        return found
    X, y, test, truth = pickle.loads(Path(data).read_bytes())
    precisions = {library: "float64"}
    if library == "intelex":
        precisions = {"intelex float64": "float64", "intelex float32": "float32"}
    for name, dtype in precisions.items():
        svm = import_module(MODULES[library]).SVC(C=C, gamma=gamma, cache_size=1024)
        if library == "svmserve":  # the first calls may compile
            svm.fit(X, y).predict(test)
        rows = test.astype(dtype)
        found["fit"][name] = best_time(partial(svm.fit, X.astype(dtype), y), SECONDS)
        found["labels"][name] = best_time(partial(svm.predict, rows), SECONDS)
    return found | {"accuracy": svm.score(rows, truth)}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps([measure(sys.argv[1], **task) for task in json.loads(sys.argv[2])]))
