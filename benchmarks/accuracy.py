"""Accuracies that others have published, through `train --test` and again through HTTP."""

import json

import numpy as np
import pandas as pd
import servers
from harness import SVMSERVE, run
from over_http import as_json

import svmserve

PUBLISHED = (  # set, scaling, C, gamma, percent
    ("svmguide1", "none", 1, 0.25, 66.925),
    ("svmguide1", "minmax", 2, 2, 96.875),
    ("svmguide3", "minmax", 128, 0.125, 87.805),
    ("satimage", "minmax", 16, 1, 91.45),
    ("letter", "none", 16, 4, 97.96),
)
MESSY = (  # file, target, percent of a scikit-learn pipeline written for it
    ("Telco-Customer-Churn.csv", "Churn", 80.2),
    ("titanic.csv", "Survived", 82.3),
    ("breast-cancer.csv", "diagnosis", 97.7),
    ("winequality-red.csv", "quality", 62.7),
    ("bank-full.csv", "y", None),
)


def suite(data, folder):
    def train(*arguments):
        command = [SVMSERVE, "train", *arguments, "--name", "m", "--promote", "--json"]
        return json.loads(run(*command, "--store", folder / "store"))["metrics"]

    for name, scale, C, gamma, published in PUBLISHED:
        files = [data / name / "train.csv.gz", "--test", data / name / "test.csv.gz"]
        found = train(*files, "--scale", scale, "-C", C, "--gamma", gamma)["test"]["accuracy"]
        test = pd.read_csv(files[-1])
        with servers.ours(folder) as (url, _):
            served = np.mean(
                as_json(test, "name")._replace(path="/predict").send(url).json()["predictions"]
                == test.label
            )
        yield _row(f"{name}, C={C}", f"{found:.3%}, over HTTP {served:.3%}; published {published}%")

    messy = data / "messy"
    found = train(messy / "adult.data", "--test", messy / "adult.test")["test"]["accuracy"]
    yield _row("adult, defaults", f"{found:.2%} on adult.test; written pipeline 85.97%")
    for name, target, written in MESSY:
        note = f"{train(messy / name, '--target', target)['cv']['accuracy']:.1%} by its own folds"
        if written:
            note += f", {_plain_folds(messy / name, target, folder):.1%} by plain ones"
            note += f"; written pipeline {written}%"
        yield _row(f"{name}, defaults", note)

    sector = [data / "sector" / name for name in ("sector.scale.bz2", "sector.t.scale.bz2")]
    train(sector[0], "-C", 1)
    row = {"indices": [0, 50_000], "values": [0.5, 0.5]}
    with servers.ours(folder) as (url, _):
        reply = servers.Call("/predict", json.dumps({"instances": [row]}).encode()).send(url)
    yield _row("sector, one sparse row over HTTP", f"status {reply.status_code}")


def _plain_folds(path, target, folder):
    """Five random folds that let copies of a row fall on both sides, as scikit-learn's do."""
    header, *lines = path.read_text().splitlines(keepends=True)
    folds = np.random.default_rng(0).permutation(len(lines)) % 5
    right = 0
    for fold in range(5):
        for name, is_in in (("train.csv", folds != fold), ("test.csv", folds == fold)):
            (folder / name).write_text(header + "".join(np.array(lines)[is_in]))
        model = svmserve.train(folder / "train.csv", target, store=folder / "folds")
        metrics = model.evaluate(folder / "test.csv")
        right += metrics["accuracy"] * metrics["rows"]
    return right / len(lines)


def _row(case, note):
    return f"| accuracy, {case} | | | | {note} |"
