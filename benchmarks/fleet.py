"""What the prediction log costs, and how servers fare when their store on S3 stops."""

import os
import re
import signal
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import botocore.session
import httpx
import pyarrow.dataset
import servers
from harness import duration
from over_http import as_json
from sklearn.datasets import load_digits

import svmserve
from svmserve.models.store.registry import Registry

ROUNDS = 3
TURN_SECONDS = 10  # twice the time between the log's writes
OUTAGE_SECONDS = 60
MARGIN_SECONDS = 5  # of load before and after the outage


def log_suite(data, folder):
    """Two servers take turns on one core. Only one keeps a log."""
    _, one_row = train(folder / "store")
    with (
        servers.ours(folder) as (plain_url, _),
        servers.ours(folder, "--log-to", folder / "log") as (logging_url, process),
    ):
        turns = {logging_url: [], plain_url: []}
        for _ in range(ROUNDS):
            for url, seconds in turns.items():
                seconds.append(servers.wrk(url, one_row, folder, 8, TURN_SECONDS).seconds)
                while total(logging_url, "rows") > accounted_for(logging_url):
                    time.sleep(0.2)  # so that the log's last write slows no other turn
        servers.wrk(logging_url, one_row, folder, 8, seconds=1)  # these are written at the stop
        answered = total(logging_url, "rows")
        process.send_signal(signal.SIGTERM)
        process.wait(30)
    logged = pyarrow.dataset.dataset(folder / "log" / "predictions").count_rows()
    on, off = map(statistics.median, turns.values())
    yield (
        f"| HTTP, digits RBF, 1 row, log on | {duration(on)} | {duration(off)} (log off) "
        f"| {off / on:.2f}x | {logged:,} rows logged of {answered:,} answered |"
    )


def outage_suite(data, folder):
    """wrk fails the benchmark if any request fails."""
    port = servers.free_port()
    endpoint = f"http://127.0.0.1:{port}"
    environment = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ENDPOINT_URL_S3": endpoint,
        "AWS_ACCESS_KEY_ID": "benchmark",
        "AWS_SECRET_ACCESS_KEY": "benchmark",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    moto = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", port]
    store = "s3://models/store"
    with (
        patch.dict(os.environ, environment),
        servers.running(moto, port, "/moto-api/data.json", folder, {}, pinned=False) as (_, s3),
    ):
        client = botocore.session.get_session().create_client("s3", endpoint_url=endpoint)
        client.create_bucket(Bucket="models")
        model, one_row = train(store)
        registry = Registry(store)
        with servers.ours(folder, store=store) as (url, _), ThreadPoolExecutor() as pool:
            seconds = OUTAGE_SECONDS + 2 * MARGIN_SECONDS
            load = pool.submit(servers.wrk, url, one_row, folder, 8, seconds)
            delays = [promote_and_wait(registry, model, url, one_row)]
            s3.send_signal(signal.SIGSTOP)
            time.sleep(OUTAGE_SECONDS)
            s3.send_signal(signal.SIGCONT)
            delays.append(promote_and_wait(registry, model, url, one_row))
            note = f"{load.result().requests:,} requests, none failed; "
    note += f"a promotion is followed in {delays[0]:.1f} s before, and {delays[1]:.1f} s after"
    yield f"| S3 stopped for {OUTAGE_SECONDS} s | {duration(load.result().seconds)} | | | {note} |"


def train(store):
    """Returns the model, and a request with one row."""
    table = load_digits(as_frame=True).frame
    table = table.loc[:, table.nunique() > 1]
    trained = svmserve.train(table, "target", name="m", store=store, C=10, gamma=0.01)
    one_row = as_json(table.drop(columns="target")[:1], "name")._replace(path="/predict")
    return trained.model, one_row


def promote_and_wait(registry, model, url, call):
    """The seconds from a new version's promotion to its first answer."""
    _, version = registry.promote(registry.add("m", model).tag)
    started = time.monotonic()
    while call.send(url).json()["version"] != version:
        time.sleep(0.05)
    return time.monotonic() - started


def accounted_for(url):
    return total(url, "logged_rows") + total(url, "dropped_rows")


def total(url, counter):
    text = httpx.get(f"{url}/metrics", headers={"Authorization": f"Bearer {servers.KEY}"}).text
    values = re.findall(rf"^svmserve_{counter}_total\S* (\S+)$", text, re.MULTILINE)
    return int(sum(map(float, values)))
