"""Each source tree's own default model: its one-row HTTP throughput, and a small `train`.

    git worktree add /tmp/released/svmserve COMMIT
    python benchmarks/defaults_side_by_side.py /tmp/released/svmserve DATA

The servers share one core and take turns under wrk, and each figure is the median of the rounds.
"""

import argparse
import os
import statistics
import tempfile
from pathlib import Path

import pandas as pd
import servers
from harness import SVMSERVE, duration, run, time_command
from over_http import as_json
from side_by_side import THIS_TREE, measure
from sklearn.datasets import load_iris

TABLES = ("churn", "adult", "magic", "hills", "pendigits", "connect-4")
ROUNDS = 3
SECONDS = 1
CONNECTIONS = 8


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", type=Path, help="the other tree, in a folder named svmserve")
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    arguments = parser.parse_args()
    trees = (THIS_TREE, arguments.other.resolve())

    print("| Case | This tree | The other | Speed |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        compare_training(trees, Path(folder))
    for name in TABLES:
        with tempfile.TemporaryDirectory() as folder:
            table = arguments.data.resolve() / "suite" / f"{name}-train.csv.gz"
            compare_serving(name, table, trees, Path(folder))


def compare_training(trees, folder):
    table = folder / "iris.csv"
    load_iris(as_frame=True).frame.to_csv(table, index=False)
    for options in ([], ["--features", "plain"], ["--kernel", "linear"]):
        seconds = []
        for tree in trees:
            # The other tree may know only plain features, and so lack the option.
            given = [] if "plain" in options and tree != THIS_TREE else options
            command = ["env", f"PYTHONPATH={tree.parent}", SVMSERVE, "train", table, *given]
            seconds.append(time_command(*command, "--store", folder / "store", repeats=5)[0])
        ours, theirs = seconds
        title = " ".join(["train, 150 rows", *options])
        print(f"| {title} | {duration(ours)} | {duration(theirs)} | {theirs / ours:.2f}x |")


def compare_serving(name, table, trees, folder):
    homes = [folder / "ours", folder / "theirs"]
    for tree, home in zip(trees, homes, strict=True):
        home.mkdir()
        command = [SVMSERVE, "train", table, "--target", "label", "--name", "m", "--store", "store"]
        run(*command, cwd=home, env=os.environ | {"PYTHONPATH": str(tree.parent)})
    row = pd.read_csv(table).drop(columns="label").dropna()[:1]

    with (
        servers.ours(homes[0], tree=trees[0]) as ours,
        servers.ours(homes[1], tree=trees[1]) as theirs,
    ):
        for path in ("/predict", "/predict_proba"):
            call = as_json(row, "name")._replace(path=path)
            rates = {ours: [], theirs: []}
            for _ in range(ROUNDS):
                for server, found in rates.items():
                    found.append(measure(server, call, CONNECTIONS, folder, SECONDS)[0])
            our_rate, their_rate = map(statistics.median, rates.values())
            print(
                f"| {name}, 1 row to {path} | {our_rate:,.0f}/s | {their_rate:,.0f}/s "
                f"| {our_rate / their_rate:.2f}x |",
                flush=True,
            )


if __name__ == "__main__":
    main()
