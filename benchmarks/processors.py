"""Fitting and labels with this processor's own vectors, and with everything held to AVX2.

Each library runs in a process of its own, since the instruction set is chosen at import.
"""

import json
import os
import pickle
import sys

import numpy as np
import public_sets
from breadth import clusters
from harness import PEERS, Row, geometric_mean, python_of, run

# LIBSVM is built without AVX, but for the BLAS that it calls. intelex has no switch of its own, so
# only the MKL inside it is held.
AVX2 = {
    "NUMBA_CPU_NAME": "x86-64-v3",
    "NUMBA_CPU_FEATURES": "",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}

_LIBSVM_UP_TO_CELLS = 2_000_000  # past this it takes minutes, and several times as long as intelex
_LIBSVM_UP_TO_ROWS = 14_500


def skewed_numbers():
    """Like counts of words in mail: mostly zero, with a long tail."""
    X, y, test, truth = clusters(3200, 57, spread=0.5, test_rows=1400)
    thresholds = np.linspace(-0.5, 1.8, 57)
    X, test = (np.expm1(np.maximum(rows - thresholds, 0)) for rows in (X, test))
    return [X, y, test, truth]


def indicators():
    """Like DNA: 60 letters out of four, as three 0/1 columns each."""
    X, y, test, truth = clusters(2000, 240, 3, spread=0.5, test_rows=1200)
    X, test = (np.eye(4)[rows.reshape(-1, 60, 4).argmax(axis=2), :3] for rows in (X, test))
    return [X.reshape(-1, 180), y, test.reshape(-1, 180), truth]


def tables(data):
    """Each table's name, parts, C and gamma."""
    for name, (scale, C, gamma) in public_sets.SETTINGS.items():
        if name != "fashion":
            yield name, public_sets.scaled(public_sets.read(data, name), scale), C, gamma
        elif public_sets.FASHION.exists():
            yield name, public_sets.scaled(public_sets.read(data, name, 10_000), scale), C, gamma
    for name, parts, C in (
        ("usps, standardised", public_sets.read(data, "usps"), 10),
        ("satimage, standardised", public_sets.read(data, "satimage"), 10),
        ("3,200 rows of 57 skewed numbers", skewed_numbers(), 10),
        ("2,000 rows of 180 0/1 columns", indicators(), 10),
        ("4,000 rows of 1,000 columns", clusters(4000, 1000, test_rows=2000), 1),
    ):
        yield name, public_sets.scaled(parts, "standard"), C, 1 / parts[0].shape[1]


def avx2_suite(data, folder):
    return _suite(data, folder, AVX2)


def native_suite(data, folder):
    return _suite(data, folder, {})


def _suite(data, folder, held):
    names = []
    tasks = []
    for name, parts, C, gamma in tables(data):
        path = folder / f"{len(tasks)}.pickle"
        path.write_bytes(pickle.dumps(parts))
        names.append(name)
        is_small = parts[0].size <= _LIBSVM_UP_TO_CELLS and len(parts[0]) <= _LIBSVM_UP_TO_ROWS
        tasks.append({"data": str(path), "C": C, "gamma": gamma, "is_small": is_small})

    def measure(python, library):
        script = PEERS / "fit_and_label.py"
        return json.loads(run(python, script, library, json.dumps(tasks), env=os.environ | held))

    ours = measure(sys.executable, "svmserve")
    libsvm = measure(sys.executable, "scikit-learn")
    intelex = measure(python_of("intelex"), "intelex")
    for kind in ("fit", "labels"):
        rows = []
        for name, own, plain, intel in zip(names, ours, libsvm, intelex, strict=True):
            note = f"accuracy {own['accuracy']:.2%}, intelex {intel['accuracy']:.2%}"
            peers = plain[kind] | intel[kind]
            rows.append(Row(f"{kind}, {name}", own[kind]["svmserve"], peers, note))
        yield from rows
        yield geometric_mean(kind, rows)
