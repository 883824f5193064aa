"""Texts, vectors and dates: accuracy, and speed beside a scikit-learn pipeline."""

import gzip
import json
import time

import numpy as np
import pandas as pd
import servers
from harness import PEERS, SVMSERVE, Row, duration, python_of, run, settle, time_command
from peers.timing import best_time

import svmserve

PEER = "scikit-learn"
SCRIPT = PEERS / "text_pipeline.py"
SCORED_ROWS = 100_000
MILLION = 1_000_000


def banking(data, part):
    table = pd.read_csv(data / "business" / f"banking77-{part}.csv.gz")
    return table.rename(columns={"category": "label"})


def sms(data):
    """Two thirds of the distinct messages, and the other third."""
    with gzip.open(data / "business" / "sms.tsv.gz", "rt", encoding="utf-8") as file:
        rows = [line.rstrip("\n").split("\t", 1) for line in file]
    table = pd.DataFrame(rows, columns=["label", "text"]).drop_duplicates()
    table = table[table.label.isin(["ham", "spam"])].sample(frac=1, random_state=0)
    return table[len(table) // 3 :], table[: len(table) // 3]


def vectors(data, part):
    table = pd.read_parquet(data / "business" / f"banking77-vectors-{part}.parquet")
    return table.rename(columns={"category": "label"})


def with_noise(table):
    rng = np.random.default_rng(len(table))
    return table.assign(
        amount=rng.normal(size=len(table)), shop=rng.choice(list("abcde"), len(table))
    )


def accuracy_suite(data, folder):
    both = [vectors(data, "train"), vectors(data, "test")]
    sets = {
        "banking77": [banking(data, "train"), banking(data, "test")],
        "SMS": sms(data),
        "vectors": [table.drop(columns="text") for table in both],
        "vectors and their texts": both,
    }
    for name, (train, test) in sets.items():
        yield _accuracy(name, train, test)
        yield _accuracy(f"{name}, with a number and a category", *map(with_noise, (train, test)))


def _accuracy(case, train, test):
    started = time.perf_counter()
    model = svmserve.train(train, test=test)
    seconds = duration(time.perf_counter() - started)
    found, reported = (model.card["metrics"][on]["accuracy"] for on in ("test", "cv"))
    note = f"{reported:.2%} on the folds; reads {', '.join(model.columns)}; {seconds}"
    return f"| {case} | {found:.2%} | | | {note} |"


def later_rows_suite(data, folder):
    earlier, later = (
        data / "business" / f"bookings-{part}.csv.gz" for part in ("earlier", "later")
    )
    leaks = ["reservation_status", "reservation_status_date"]
    for column in ("arrival_date", None):
        card = svmserve.train(
            earlier, "is_canceled", drop=leaks, time=column, test=later, store=folder
        ).card
        test = card["metrics"]["test"]
        reported = card["metrics"]["cv"]["accuracy"]
        note = f"reports {reported:.1%}, gets {test['accuracy']:.1%}. {' '.join(card['warnings'])}"
        case = f"bookings, --time {column}" if column else "bookings, shuffled folds"
        yield f"| {case} | AUC {test['roc_auc']:.4f} | | | {note} |"


def training_suite(data, folder):
    svmserve.train(sms(data)[1])  # compiles
    for name, table in (("SMS", sms(data)[0]), ("banking77", banking(data, "train"))):
        path = folder / f"{name}.csv"
        table.to_csv(path, index=False)
        ours, _ = time_command(SVMSERVE, "train", path, "--store", folder / "store", repeats=2)
        peer = (python_of("sklearn"), SCRIPT, "train", path, folder / "peer.joblib")
        yield Row(f"{name}, tuned train", ours, {PEER: time_command(*peer, repeats=1)[0]})


def scoring_suite(data, folder):
    sets = {"SMS": sms(data), "banking77": (banking(data, "train"), banking(data, "test"))}
    for name, (train, test) in sets.items():
        paths = {part: folder / f"{part}.csv" for part in ("train", "many", "out")}
        train.to_csv(paths["train"], index=False)
        many = test[["text"]].sample(SCORED_ROWS, replace=True, random_state=0)
        many.to_csv(paths["many"], index=False)
        model = svmserve.train(paths["train"], name="m", store=folder / "store", promote=True)
        pickle = folder / "peer.joblib"
        peer = (python_of("sklearn"), SCRIPT)
        run(*peer, "fit", paths["train"], pickle)

        for count in (1, 10_000):
            texts = many.text[:count].tolist()
            theirs = float(run(*peer, "time", pickle, paths["many"], count))
            settle()
            ours = best_time(lambda model=model, texts=texts: model.predict(texts))
            yield Row(f"{name}, Python, {count:,} texts", ours, {PEER: theirs})
        theirs, _ = time_command(*peer, "score", pickle, paths["many"], paths["out"], repeats=1)
        ours, _ = _score(paths["many"], folder)
        yield Row(f"{name}, score, {SCORED_ROWS:,} texts", ours, {PEER: theirs})
        yield _over_http(name, test.text.iloc[0], pickle, folder)


def _score(path, folder):
    output = folder / "scored.csv"
    return time_command(SVMSERVE, "score", "m", path, "-o", output, "--store", folder / "store")


def _over_http(name, text, pickle, folder):
    call = servers.Call("/predict", json.dumps({"instances": [{"text": text}]}).encode())
    port = servers.free_port()
    uvicorn = (python_of("sklearn"), "-m", "uvicorn", "text_with_fastapi:app", "--no-access-log")
    command = [*uvicorn, "--host", "127.0.0.1", "--port", port]
    env = {"PEER_MODEL": str(pickle), "PYTHONPATH": str(PEERS)}
    seconds = []
    for server in (servers.running(command, port, "/docs", folder, env), servers.ours(folder)):
        with server as (url, _):
            call.send(url)
            seconds.append([servers.wrk(url, call, folder, each, 2).seconds for each in (8, 1)])
    (theirs, theirs_alone), (ours, ours_alone) = seconds
    note = f"{theirs_alone / ours_alone:.1f}x for a lone caller"
    return Row(f"{name}, HTTP, one row", ours, {f"FastAPI + {PEER}": theirs}, note)


def million_suite(data, folder, rows=MILLION):
    """Each text joins a message of one of ten banking77 classes to some words of an SMS."""
    rng = np.random.default_rng(0)
    known = banking(data, "train")
    known = known[known.label.isin(known.label.unique()[:10])]
    table = known.sample(rows, replace=True, random_state=0)
    words = np.array(" ".join(sms(data)[0].text).split(), dtype=object)
    for _ in range(4):
        table["text"] += " " + words[rng.integers(len(words), size=rows)]
    table.to_csv(folder / "all.csv", index=False)
    table[: rows // 4].to_csv(folder / "quarter.csv", index=False)

    train = (SVMSERVE, "train", folder / "all.csv", "--name", "m", "--store", folder / "store")
    seconds, peak = time_command(*train, repeats=1)
    yield f"| train, {rows:,} texts | {duration(seconds)} | | | {peak:,.0f} MB |"
    for name, count in (("quarter", rows // 4), ("all", rows)):
        seconds, peak = _score(folder / f"{name}.csv", folder)
        yield f"| score, {count:,} texts | {duration(seconds)} | | | {peak:,.0f} MB |"
