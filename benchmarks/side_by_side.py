"""HTTP throughput of this source tree beside another, such as the last release.

    git worktree add /tmp/released/svmserve COMMIT
    python benchmarks/side_by_side.py /tmp/released/svmserve

The other tree trains the models, so that both serve the same files. The servers share one core and
take turns under wrk, and each figure is the median of the rounds.
"""

import argparse
import os
import statistics
import tempfile
from pathlib import Path

import psutil
import servers
from harness import SVMSERVE, run
from over_http import as_binary, as_json
from sklearn.datasets import load_digits

THIS_TREE = Path(__file__).resolve().parent.parent

MODELS = {
    "rbf": ["--kernel", "rbf", "-C", 10, "--gamma", 0.01],
    "linear": ["--kernel", "linear", "-C", 1],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", type=Path, help="the other tree, in a folder named svmserve")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=2, help="of each turn")
    parser.add_argument("--kernel", choices=MODELS, action="append", help="all by default")
    arguments = parser.parse_args()
    other_tree = arguments.other.resolve()
    if {other_tree.name, THIS_TREE.name} != {"svmserve"}:
        parser.error("each tree must be in a folder named svmserve")

    print("| Case | This tree | The other | Throughput | CPU for a request |")
    print("|---|---|---|---|---|")
    for kernel in arguments.kernel or MODELS:
        with tempfile.TemporaryDirectory() as folder:
            compare(kernel, other_tree, Path(folder), arguments.rounds, arguments.seconds)


def compare(kernel, other_tree, folder, rounds, seconds):
    rows = train(kernel, other_tree, folder)
    one_row = as_json(rows[:1], "name")._replace(path="/predict")
    many_rows = as_json(rows[:1000], "name")._replace(path="/predict")
    cases = [
        ("1 row, 1 connection", one_row, 1),
        ("1 row, 8 connections", one_row, 8),
        ("1,000 rows", many_rows, 2),
        ("1,000 rows as a binary tensor", as_binary(rows[:1000]), 2),
    ]
    with (
        servers.ours(folder, tree=THIS_TREE) as ours,
        servers.ours(folder, tree=other_tree) as theirs,
    ):
        for title, call, connections in cases:
            if call.send(ours[0]).json() != call.send(theirs[0]).json():
                raise RuntimeError(f"The two trees answer differently: {title}")
            turns = {ours: [], theirs: []}
            for _ in range(rounds):
                for server, results in turns.items():
                    results.append(measure(server, call, connections, folder, seconds))
            our_rate, our_cpu = map(statistics.median, zip(*turns[ours], strict=True))
            their_rate, their_cpu = map(statistics.median, zip(*turns[theirs], strict=True))
            print(
                f"| digits {kernel}, {title} | {our_rate:,.0f}/s | {their_rate:,.0f}/s "
                f"| {our_rate / their_rate:.2f}x | {our_cpu / their_cpu:.2f}x |",
                flush=True,
            )


def train(kernel, tree, folder):
    """Store a model of the digits as `m`, and return its rows."""
    table = load_digits(as_frame=True).frame
    table = table.loc[:, table.nunique() > 1]
    table.to_csv(folder / "digits.csv", index=False)
    command = [SVMSERVE, "train", "digits.csv", "--target", "target", "--name", "m"]
    env = os.environ | {"PYTHONPATH": str(tree.parent)}
    run(*command, "--store", "store", *MODELS[kernel], cwd=folder, env=env)
    return table.drop(columns="target")


def measure(server, call, connections, folder, seconds):
    """Requests a second, and the worker's CPU seconds for each, which other load disturbs less."""
    url, process = server
    (worker,) = psutil.Process(process.pid).children()
    before = sum(worker.cpu_times()[:2])
    load = servers.wrk(url, call, folder, connections, seconds)
    cpu_seconds = sum(worker.cpu_times()[:2]) - before
    return 1 / load.seconds, cpu_seconds / load.requests


if __name__ == "__main__":
    main()
