"""`svmserve monitor` on a long log: its time, its memory, and whether it finds the one shift.

python benchmarks/monitor_log.py [--rows 10000000]
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from harness import SVMSERVE, run, time_command

import svmserve
from svmserve.monitoring.log.location import LogLocation, split_into_files
from svmserve.monitoring.log.records import IdMaker, feedback_table, prediction_table, to_parquet
from svmserve.tables.reader import read_rows

MAX_SECONDS = 30
MAX_MB = 1024

NUMBERS = 12
CATEGORIES = 8
DAYS = 10
ROWS_IN_A_FILE = 5000  # what one worker writes at 1,000 rows a second
ROWS_AT_ONCE = 100_000


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=10_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        has_passed = check_monitor(Path(folder), arguments.rows)
    print("Passed." if has_passed else "FAILED.")
    sys.exit(0 if has_passed else 1)


def draw(rng, count):
    table = pd.DataFrame(rng.normal(size=(count, NUMBERS)).round(4)).add_prefix("number_")
    for column in range(CATEGORIES):
        codes = rng.integers(0, 6, count)
        table[f"category_{column}"] = pd.Categorical.from_codes(codes, list("uvwxyz"))
    urge = table["number_0"] + table["number_1"] + rng.normal(0, 0.5, count)
    return table, pa.array(["no", "yes"]).take((urge > 0).to_numpy(dtype=int))


def check_monitor(folder, count):
    """Every row has a label, which is the dearest case. One column is shifted in every row."""
    rng = np.random.default_rng(0)
    table, labels = draw(rng, 5000)
    linear = {"name": "m", "store": folder / "store", "kernel": "linear", "C": 1}
    model = svmserve.train(table, labels.to_pylist(), **linear).model
    write_log(LogLocation(folder / "log"), model, count, rng)

    command = [SVMSERVE, "monitor", "m", "--log", folder / "log", "--store", folder / "store"]
    found = json.loads(run(*command, "--json"))
    seconds, peak = time_command(*command, "-o", folder / "page.html", repeats=1)
    drifted = [column for column, drift in found["drift"].items() if drift["drifted"]]
    labelled = found["versions"][0]["labelled"]
    files = len(list(folder.glob("log/*/*/*/*.parquet")))
    print(
        f"{found['rows']:,} rows of {table.shape[1]} columns, {labelled:,} labels, {files:,} files"
    )
    print(f"{seconds:.1f} s, peak {peak:.0f} MB; drifted: {drifted}")
    is_right = drifted == ["number_3"] and found["rows"] == labelled == count
    return is_right and seconds < MAX_SECONDS and peak < MAX_MB


def write_log(log, model, count, rng):
    id_maker = IdMaker()
    times = np.linspace(time.time() - DAYS * 86_400, time.time(), count)
    for first in range(0, count, ROWS_AT_ONCE):
        own_times = times[first : first + ROWS_AT_ONCE]
        table, labels = draw(rng, len(own_times))
        table["number_3"] += 0.5
        rows = read_rows(model.schema, table)
        predictions = prediction_table(
            model,
            rows,
            times=own_times,
            ids=id_maker.make(len(rows)),
            roles=pa.repeat("production", len(rows)),
            labels=model.scorer.labels(rows),
            probabilities=None,
            originals=lambda column, rows: [],
        )
        blank = feedback_table(time=0, ids=[], labels=[])
        feedback = pa.table([predictions["time"], predictions["id"], labels], schema=blank.schema)
        for kind, logged in (("predictions", predictions), ("feedback", feedback)):
            for start in range(0, len(rows), ROWS_IN_A_FILE):
                for path, part in split_into_files(kind, "m", logged.slice(start, ROWS_IN_A_FILE)):
                    log.write(path, to_parquet(part))


if __name__ == "__main__":
    main()
