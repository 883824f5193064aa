"""Every feature through every interface, on generated inputs of unusual shapes."""

import time
from functools import partial

import batch_files
import in_process
import numpy as np
import over_http
import pandas as pd
import public_sets
import servers
import tuning
from harness import PEERS, SVMSERVE, Row, ask_peer, python_of, settle, time_command
from peers.timing import best_time
from scipy import sparse

import svmserve


def clusters(rows, columns, classes=2, spread=1.0, test_rows=None):
    """Two overlapping clusters a class, with columns of about unit variance."""
    rng = np.random.default_rng([rows, columns, classes])
    count = rows + (test_rows or rows)
    cluster = np.arange(count) % (2 * classes)
    centres = rng.normal(0, 2.5 / spread / columns**0.5, (2 * classes, columns))
    X = (centres[cluster] + rng.normal(size=(count, columns))).round(4)
    y = cluster % classes
    return [X[:rows], y[:rows], X[rows:], y[rows:]]


def words(rows, width):
    X = sparse.random_array((2 * rows, width), density=40 / width, format="csr", rng=1) / 4
    y = (X @ np.random.default_rng(1).normal(size=width) > 0).astype(int)
    return [X[:rows], y[:rows], X[rows:], y[rows:]]


def as_table(parts):
    return pd.DataFrame(parts[0]).add_prefix("x").assign(label=parts[1])


def shops(rows=10_000, values=2_000):
    table = as_table(clusters(rows, 4))
    rng = np.random.default_rng(1)
    return table.assign(shop=[f"shop {at}" for at in rng.integers(values, size=rows)])


def python_suite(data, folder):
    usual = clusters(4000, 12)
    for name, parts, C, gamma in (
        ("100 rows of 4 columns", clusters(100, 4), 1, 0.25),
        ("400 rows of 15 columns", clusters(400, 15, 3), 4, 0.05),
        ("6,000 rows of 300 columns", clusters(6000, 300, 5, 0.5, test_rows=2000), 4, 0.002),
        ("100 classes", clusters(3000, 20, 100, spread=0.4, test_rows=1000), 1, 0.02),
        ("1,000 columns", clusters(2500, 1000, test_rows=1000), 1, 0.001),
        ("sparse, 20,000 columns", words(2500, 20_000), 1, 1),
        ("C=10,000", usual, 1e4, 0.02),
        ("C=0.001", usual, 1e-3, 0.1),
        ("gamma=100", usual, 1, 100),
        ("gamma=0.00001", usual, 1, 1e-5),
    ):
        yield from in_process.compare(name, parts, C, gamma, folder)
    large = clusters(150_000, 10, spread=0.6, test_rows=50_000)
    yield from in_process.compare("150,000 rows", large, 1, 0.05, folder, with_libsvm=False)

    for name, parts in (
        ("100 rows of 4 columns", clusters(100, 4)),
        ("100 classes", clusters(3000, 20, 100, spread=0.4)),
        ("1,000 columns", clusters(2500, 1000)),
        ("sparse, 20,000 columns", words(2500, 20_000)),
        ("sparse, 30,000 rows of 150,000 columns", words(30_000, 150_000)),
        ("5,000 rows of 40 columns", clusters(5000, 40, 4)),
        ("150,000 rows", large),
    ):
        yield from _linear(name, parts, folder)
    yield tuning.compare_search("100 rows of 4 columns", clusters(100, 4, test_rows=5000), folder)
    medium = clusters(1000, 30, 3, test_rows=5000)
    yield tuning.compare_search("1,000 rows of 30 columns", medium, folder)
    for rows in (100, 10_000):
        yield _evaluate(clusters(rows, 8, 3), folder)
    for columns in (4, 20):
        X, y, test, _ = parts = clusters(3000, columns)
        model = svmserve.train(X, y, C=1, gamma=1 / columns, scale="none")
        theirs = _ask("explain", parts, folder, C=1, gamma=1 / columns)
        ours = best_time(partial(model.explain, test[:1]))
        yield Row(f"explain, one row of {columns} columns", ours, {"SHAP": theirs})
    yield from _against_the_matrix_product()


def _ask(task, parts, folder, **settings):
    return ask_peer("sklearn", task, data=public_sets.for_peer(parts, folder), **settings)


def _evaluate(parts, folder):
    X, y, test, truth = parts
    theirs = _ask("evaluate", parts, folder, C=1, gamma=0.1)
    model = svmserve.train(X, y, C=1, gamma=0.1, scale="none")
    ours = best_time(lambda: model.evaluate(test, truth))
    return Row(f"evaluate in Python, {len(test):,} rows", ours, {"scikit-learn": theirs})


def _linear(name, parts, folder):
    X, y, test, _ = parts
    theirs = _ask("linear", parts, folder, C=1)

    def train():
        return svmserve.train(X, y, kernel="linear", C=1, scale="none")

    model = train()
    tasks = {
        "train": train,
        "labels": lambda: model.predict(test),
        "one row": lambda: model.predict(test[:1]),
    }
    for task, work in tasks.items():
        settle()
        yield Row(f"linear {task}, {name}", best_time(work), {"LinearSVC": theirs[task]})


def _against_the_matrix_product():
    X, y, test, _ = clusters(6000, 1000, test_rows=10_000)
    model = svmserve.train(X, y, C=1, gamma=0.001, scale="none")
    operations = 2 * test.size * model.card["support_vectors"]
    for kind, score, dtype in (
        ("labels", model.predict, "float32"),
        ("scores", model.decision_scores, "float64"),
    ):
        square = np.ones((3000, 3000), dtype)
        limit = 2 * 3000**3 / best_time(lambda square=square: square @ square)
        settle()
        rate = operations / best_time(lambda score=score: score(test))
        note = f"{rate / 1e9:.0f} of {limit / 1e9:.0f} GFLOP/s in {dtype}: {rate / limit:.0%}"
        yield f"| {kind} against numpy's matrix product, 1,000 columns | | | | {note} |"


def command_suite(data, folder):
    store = ["--store", folder / "store"]
    python = python_of("sklearn")
    table = folder / "train.csv"
    joblib = folder / "model.joblib"

    def against_script(case, ours, *script):
        seconds, _ = time_command(SVMSERVE, *ours, *store)
        return Row(
            case, seconds, {"script": time_command(python, PEERS / "scripts.py", *script)[0]}
        )

    for name, parts, settings in (
        ("150 rows, tuned against untuned", clusters(150, 4, 3), []),
        ("20,000 rows, C and gamma given", clusters(20_000, 20, 4), ["-C", 1, "--gamma", 0.05]),
    ):
        tuning.write_table(table, *parts[:2])
        train = ["train", table, "--name", "m", "--promote", *settings]
        yield against_script(f"train, {name}", train, "train", table, joblib, *settings[1::2])
        name = name.partition(" rows")[0] + " rows"
        yield against_script(
            f"evaluate, {name}", ["evaluate", "m", table], "evaluate", joblib, table
        )
        report = ["report", "m", "-o", folder / "report.html"]
        yield against_script(
            f"report, {name}", report, "report", joblib, table, folder / "report.png"
        )
        yield against_script(
            f"import, {name}", ["import", joblib, "--name", "i"], "convert", joblib
        )

    bentoml = python.with_name("bentoml")
    for ours, theirs in ((["--help"], ["--help"]), (["list", *store], ["models", "list"])):
        peers = {"bentoml": time_command(bentoml, *theirs)[0]}
        yield Row(f"svmserve {ours[0]}", time_command(SVMSERVE, *ours)[0], peers)
    wide = as_table(clusters(1500, 1000))
    yield from batch_files.compare(
        "1,000 columns RBF", wide, folder, (5000,), C=1, gamma=0.001, scale=False
    )
    yield from batch_files.compare(
        "2,000 categories linear", shops(), folder, (300_000,), C=1, gamma=None, scale=True
    )


def http_suite(data, folder):
    routes = ("decision_scores", "predict_proba")
    peers = over_http.PEERS[2:]
    rbf = {"peers": peers, "C": 1, "scale": False}
    yield from over_http.compare(
        "4 columns RBF", as_table(clusters(100, 4)), folder, routes=routes, gamma=0.25, **rbf
    )
    yield _start_up(folder)
    yield _lone_caller(folder)
    many = as_table(clusters(3000, 20, 100, spread=0.4))
    yield from over_http.compare(
        "100 classes RBF", many, folder, counts=(1, 100), routes=routes[:1], gamma=0.02, **rbf
    )
    wide = as_table(clusters(1500, 1000))
    yield from over_http.compare(
        "1,000 columns RBF", wide, folder, counts=(1, 100), gamma=0.001, **rbf
    )
    yield from over_http.compare(
        "2,000 categories linear", shops(), folder, peers[::2], C=1, gamma=None, scale=True
    )

    parts = clusters(3000, 20)
    _, rows = over_http.prepare(as_table(parts), folder, C=1, gamma=0.05, scale=False)
    theirs = _ask("explain", parts, folder, C=1, gamma=0.05)
    with servers.ours(folder) as (url, _):
        load = servers.wrk(url, over_http.as_json(rows[:1], "explain"), folder, connections=1)
    yield Row(
        "HTTP, 20 columns RBF, 1 row /explain", load.seconds, {"SHAP, with no server": theirs}
    )


def _lone_caller(folder):
    """One connection, so that no two requests are scored together."""
    row = pd.read_csv(folder / "table.csv").drop(columns="label")[:1]
    call = over_http.as_json(row, "name")
    files = (folder / "sklearn.joblib", folder / "table.csv")
    name = "FastAPI + ONNX Runtime"
    with servers.peer(name, folder, *files) as (url, _):
        theirs = servers.wrk(url, call, folder, connections=1)
    with servers.ours(folder) as (url, _):
        ours = servers.wrk(url, call._replace(path="/predict"), folder, connections=1)
    return Row("HTTP, 4 columns RBF, 1 row, a lone caller", ours.seconds, {name: theirs.seconds})


def _start_up(folder):
    def seconds_to_ready(server):
        started = time.perf_counter()
        with server():
            return time.perf_counter() - started

    files = (folder, folder / "sklearn.joblib", folder / "table.csv")
    both = (
        lambda: servers.ours(folder, pinned=False),
        lambda: servers.peer("BentoML", *files, pinned=False),
    )
    ours, theirs = (min(seconds_to_ready(server) for _ in range(3)) for server in both)
    return Row("server start-up", ours, {"BentoML": theirs})
