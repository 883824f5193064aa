"""The default search against GridSearchCV, and training at sizes that no peer finishes."""

import json

import numpy as np
import pandas as pd
import public_sets
import pyarrow.csv
from harness import SVMSERVE, Row, ask_peer, duration, run, settle, time_command
from peers.timing import best_time
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss

import svmserve


def search_suite(data, folder):
    for name, size in (
        ("svmguide1", None),
        ("satimage", None),
        ("magic", 5000),
        ("letter", 5000),
        ("a9a", 5000),
    ):
        yield compare_search(name, public_sets.read(data, name, size), folder)


def compare_search(name, parts, folder):
    """All of `train` with its defaults, against the grid search alone."""
    X, y, test, truth = parts
    grid = ask_peer("sklearn", "grid_search", data=public_sets.for_peer(parts, folder))
    model = svmserve.train(X, y)
    settle()
    seconds = best_time(lambda: svmserve.train(X, y))
    accuracy = np.mean(model.predict(test) == truth)
    loss = log_loss(truth, model.predict_proba(test))
    note = (
        f"accuracy {accuracy:.2%}, grid {grid['accuracy']:.2%}; "
        f"log loss {loss:.3f}, LIBSVM {grid['log_loss']:.3f}"
    )
    return Row(f"search, {name}", seconds, {"GridSearchCV": grid["seconds"]}, note)


def scale_suite(data, folder):
    for name in ("magic", "a9a"):
        X, y, test, truth = public_sets.read(data, name)
        scale, C, gamma = public_sets.SETTINGS[name]
        exact, tuned, budgeted = (
            np.mean(
                svmserve.train(X, y, scale=scale, number=_every(X), **options).predict(test)
                == truth
            )
            for options in (
                {"C": C, "gamma": gamma},
                {"budget": 500},
                {"C": C, "gamma": gamma, "budget": 500},
            )
        )
        note = f"accuracy {tuned:.2%} tuned, {budgeted:.2%} at the same C, gamma; exact {exact:.2%}"
        yield f"| --budget 500, {name} | | | | {note} |"

    X, y, test, truth = public_sets.read(data, "fashion")
    files = [
        write_table(folder / "train.csv", X.astype(int), y),
        write_table(folder / "test.csv", test.astype(int), truth),
    ]
    yield _train("Fashion-MNIST, 60,000 rows", folder, *files, "-C", 10, "--gamma", 1 / 784)
    sector = data / "sector"
    yield _train(
        "sector, defaults", folder, sector / "sector.scale.bz2", sector / "sector.t.scale.bz2"
    )


def million_suite(_data, folder):
    X, y = make_classification(1_050_000, 20, n_informative=10, random_state=0)
    files = [
        write_table(folder / "train.csv", X[50_000:], y[50_000:]),
        write_table(folder / "test.csv", X[:50_000], y[:50_000]),
    ]
    yield _train("a million rows of 20 columns, defaults", folder, *files)


def _every(X):
    return [f"column_{at + 1}" for at in range(X.shape[1])]


def write_table(path, X, y):
    table = pd.DataFrame(X.round(5)).add_prefix("x").assign(label=y)
    pyarrow.csv.write_csv(pyarrow.table(table), path)
    return path


def _train(title, folder, train, test, *options):
    store = ["--store", folder / "store"]
    command = [SVMSERVE, "train", train, "--test", test, "--name", "m", *store, *options]
    seconds, peak = time_command(*command, repeats=1)
    card = json.loads(run(SVMSERVE, "show", "m:latest", "--json", *store))
    note = (
        f"{card['kernel']}, accuracy {card['metrics']['test']['accuracy']:.2%}, peak {peak:,.0f} MB"
    )
    return f"| train, {title} | {duration(seconds)} | | | {note} |"
