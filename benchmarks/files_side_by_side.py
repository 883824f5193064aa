"""`svmserve score` on a million rows, by this source tree and by another, such as the last release.

    git worktree add /tmp/released/svmserve COMMIT
    python benchmarks/files_side_by_side.py /tmp/released/svmserve DATA

The other tree trains the models, so that both score with the same files. The trees take turns, each
figure is the median of the rounds, and a ratio above 1 means that this tree is faster.
"""

import argparse
import os
import resource
import statistics
import tempfile
import time
from pathlib import Path

import pandas as pd
from harness import CACHE, SVMSERVE, duration, run

THIS_TREE = Path(__file__).resolve().parent.parent

LINEAR = ["--kernel", "linear", "-C", 1]
RBF = ["--kernel", "rbf", "-C", 10, "--gamma", 0.1]
MAGIC = ("magic/train.csv.gz", "label")
TELCO = ("messy/Telco-Customer-Churn.csv", "Churn")
# The table and its target, the model's options, and the format that is scored.
CASES = {
    "magic-linear": (MAGIC, LINEAR, "csv"),
    "telco-linear": (TELCO, LINEAR, "csv"),
    "telco-parquet": (TELCO, LINEAR, "parquet"),
    "magic-rbf": (MAGIC, RBF, "csv"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", type=Path, help="the other tree, in a folder named svmserve")
    parser.add_argument("data", type=Path, help="the folder of public data")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--case", choices=CASES, action="append", help="all by default")
    arguments = parser.parse_args()
    trees = [THIS_TREE, arguments.other.resolve()]
    if {tree.name for tree in trees} != {"svmserve"}:
        parser.error("each tree must be in a folder named svmserve")

    print("| Case | This tree | The other | Speed | Speed by CPU time |")
    print("|---|---|---|---|---|")
    for case in arguments.case or CASES:
        with tempfile.TemporaryDirectory() as folder:
            source = prepare(case, arguments.data.resolve(), arguments.rows, trees[1], Path(folder))
            ours, theirs = compare(source, trees, arguments.rounds)
        print(
            f"| score, {case}, {arguments.rows:,} rows | {duration(ours[0])} "
            f"| {duration(theirs[0])} | {theirs[0] / ours[0]:.2f}x | {theirs[1] / ours[1]:.2f}x |",
            flush=True,
        )


def prepare(case, data, rows, tree, folder):
    """Store the case's model as `m`, and return the file to score."""
    (path, target), options, suffix = CASES[case]
    svmserve(tree, folder, "train", data / path, "--target", target, "--name", "m", *options)
    table = pd.read_csv(data / path, na_values=[" "]).drop(columns=target)
    source = folder / f"in.{suffix}"
    if suffix == "parquet":
        table.sample(rows, replace=True, random_state=0).to_parquet(source, index=False)
    else:
        header, *lines = table.to_csv(index=False).splitlines(keepends=True)
        sample = pd.Series(lines).sample(rows, replace=True, random_state=0)
        source.write_text(header + "".join(sample))
    return source


def compare(source, trees, rounds):
    """For each tree, its seconds and its CPU seconds, which other load disturbs less."""
    answers = []
    for tree in trees:  # which also warms its caches
        score(tree, source)
        answers.append(pd.read_csv(source.with_name("out.csv")).prediction)
    if not answers[0].equals(answers[1]):
        raise RuntimeError("The two trees answer differently.")
    turns = {tree: [] for tree in trees}
    for _ in range(rounds):
        for tree in trees:
            turns[tree].append(score(tree, source))
    return [list(map(statistics.median, zip(*turns[tree], strict=True))) for tree in trees]


def score(tree, source):
    source.with_name("out.csv").unlink(missing_ok=True)
    started = time.perf_counter()
    cpu_before = children_cpu_seconds()
    svmserve(tree, source.parent, "score", "m", source, "-o", "out.csv")
    return time.perf_counter() - started, children_cpu_seconds() - cpu_before


def svmserve(tree, folder, *arguments):
    # With bytecode, as an installed package has, but written into neither tree.
    env = os.environ | {
        "PYTHONPATH": str(tree.parent),
        "PYTHONPYCACHEPREFIX": str(CACHE / "bytecode"),
        "PYTHONDONTWRITEBYTECODE": "",
    }
    run(SVMSERVE, *arguments, "--store", "store", cwd=folder, env=env)


def children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    main()
