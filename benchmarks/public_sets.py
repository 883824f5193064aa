"""The public data sets, with the settings under which their accuracies are known."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist

SETTINGS = {  # scaling, C, gamma
    "satimage": ("minmax", 16, 1),
    "letter": ("none", 16, 4),
    "magic": ("standard", 10, 0.1),
    "a9a": ("none", 1, 0.05),
    "fashion": ("standard", 10, 1 / 784),
    "usps": ("none", 10, 2**-7),
    "w8a": ("none", 1, 0.05),
}


def read(data, name, rows=None):
    """Training rows, their labels, test rows and theirs. `rows` takes a random sample to train."""
    if name == "fashion":
        parts = [_idx(f"{p}-{kind}") for p in ("train", "t10k") for kind in ("images", "labels")]
    elif name == "w8a":
        X, y = load_svmlight_file(str(data / "w8a" / "w8a.gz"))
        parts = [X.toarray(), y, X[::5].toarray(), y[::5]]
    else:
        train = pd.read_csv(data / name / "train.csv.gz")
        if name == "magic":
            test = train.sample(frac=0.25, random_state=0)
            train = train.drop(test.index)
        else:
            test = pd.read_csv(data / name / "test.csv.gz")
        parts = []
        for table in (train, test):
            parts += [table.drop(columns="label").to_numpy(float), np.array(list(table["label"]))]
    if rows:
        sample = np.random.default_rng(0).permutation(len(parts[0]))[:rows]
        parts[:2] = parts[0][sample], parts[1][sample]
    return [np.ascontiguousarray(part) for part in parts]


def scaled(parts, method):
    X, y, test, truth = parts
    offset = 0
    spread = np.ones(1)
    if method == "standard":
        offset = X.mean(axis=0)
        spread = X.std(axis=0)
    elif method == "minmax":
        offset = (X.max(axis=0) + X.min(axis=0)) / 2
        spread = np.ptp(X, axis=0) / 2
    spread[spread == 0] = 1
    return [(X - offset) / spread, y, (test - offset) / spread, truth]


def for_peer(parts, folder):
    path = folder / "data.pickle"
    path.write_bytes(pickle.dumps(parts))
    return path


def _idx(name):
    if "images" in name:
        content = gzip.decompress((FASHION / f"{name}-idx3-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=16).reshape(-1, 784).astype(float)
    content = gzip.decompress((FASHION / f"{name}-idx1-ubyte.gz").read_bytes())
    return np.frombuffer(content, np.uint8, offset=8).astype(int)
