"""Measure svmserve beside its peers, and print the ratios as Markdown.

    python benchmarks/run.py --data FOLDER [SUITE...]

docs/benchmarks.md says what the folder holds. Run nothing else on the machine meanwhile.
"""

import argparse
import os
import tempfile
from importlib import import_module
from pathlib import Path

SUITES = {
    "quality": "quality.suite",
    "accuracy": "accuracy.suite",
    "python": "in_process.suite",
    "first-run": "first_run.suite",
    "avx2": "processors.avx2_suite",
    "native": "processors.native_suite",
    "http": "over_http.suite",
    "grpc": "over_grpc.suite",
    "log": "fleet.log_suite",
    "outage": "fleet.outage_suite",
    "search": "tuning.search_suite",
    "scale": "tuning.scale_suite",
    "million": "tuning.million_suite",
    "columns": "columns.accuracy_suite",
    "later-rows": "columns.later_rows_suite",
    "text-training": "columns.training_suite",
    "text-scoring": "columns.scoring_suite",
    "text-million": "columns.million_suite",
    "soak": "soak.suite",
    "breadth-python": "breadth.python_suite",
    "breadth-commands": "breadth.command_suite",
    "breadth-http": "breadth.http_suite",
    "files": "batch_files.suite",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; all by default")
    arguments = parser.parse_args()
    os.environ["BENTOML_DO_NOT_TRACK"] = "true"
    # These would hold BLAS to an older processor's code, and make every import compile its source.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(name, None)
    for name in arguments.suites or SUITES:
        module, function = SUITES[name].split(".")
        print(f"\n### {name}\n\n| Case | svmserve | Fastest peer | Ratio | Notes |\n{'|---' * 5}|")
        with tempfile.TemporaryDirectory() as folder:
            for row in getattr(import_module(module), function)(
                arguments.data.resolve(), Path(folder)
            ):
                print(row, flush=True)


if __name__ == "__main__":
    main()
