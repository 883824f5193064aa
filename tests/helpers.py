"""Tiny tables, and real servers on loopback."""

import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import psutil
from prometheus_client.parser import text_string_to_metric_families

import svmserve

ROOT = Path(__file__).parent.parent
SVMSERVE = str(Path(sys.executable).with_name("svmserve"))
ROW = {"age": 40, "income": 55000, "region": "EU"}
HOSTILE_NAME = '<script>"x\n</script>'
LONG_NAME = "n" * 201


def people(rows=300, seed=0):
    """The columns age, income and region, an id, and a label that depends on all three."""
    rng = np.random.default_rng(seed)
    age, income = rng.integers(18, 80, rows), rng.normal(55_000, 15_000, rows).round(1)
    region = rng.choice(["EU", "NA", "US"], rows)
    urge = (
        (age - 48) / 15 + (income - 55_000) / 20_000 + (region == "NA") + rng.normal(0, 0.3, rows)
    )
    ids = [f"{number:05}x" for number in range(rows)]
    label = np.where(urge > 0.3, "yes", "no")
    return pd.DataFrame({"id": ids, "age": age, "income": income, "region": region, "label": label})


def blobs(rows=300, columns=4, classes=3, seed=0, spread=1.0):
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    return rng.normal(0, 1.5, (classes, columns))[y] + rng.normal(0, spread, (rows, columns)), y


def train_linear(table=None, name="churn", **options):
    """The quickest model to make: by default, of `people()`."""
    if table is None:
        table = people()
    return svmserve.train(table, name=name, kernel="linear", C=1, **options)


def flip_a_bit(path, at=None):
    content = bytearray(path.read_bytes())
    content[len(content) // 2 if at is None else at] ^= 1
    path.write_bytes(content)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def metric(server, name, **labels):
    """The sum of a metric's samples that have these labels, or None if there are none."""
    families = text_string_to_metric_families(server.get("/metrics").text)
    values = [
        sample.value
        for family in families
        for sample in family.samples
        if sample.name == f"svmserve_{name}" and labels.items() <= sample.labels.items()
    ]
    return sum(values) if values else None


def http_request(path, content, headers=""):
    """The bytes of a POST. Each of `headers` ends with its own line break."""
    body = json.dumps(content).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{headers}Content-Length: {len(body)}"
    return head.encode() + b"\r\n\r\n" + body


def read_reply(connection):
    """The status and the JSON of the next reply on a socket."""
    with http.client.HTTPResponse(connection) as reply:
        reply.begin()
        return reply.status, json.loads(reply.read())


class Server(httpx.Client):
    def __init__(self, process, port, log):
        super().__init__(base_url=f"http://127.0.0.1:{port}", timeout=60)
        self.process = process
        self.port = port
        self.log = log
        self.url = f"http://127.0.0.1:{port}"

    def ask(self, *instances, path="/predict", **more):
        return self.post(path, json={"instances": instances, **more})

    def connect(self, sent=b""):
        """A raw connection, on which these bytes have been sent."""
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        connection.sendall(sent)
        return connection

    def workers(self):
        children = psutil.Process(self.process.pid).children()
        return [child for child in children if child.status() != psutil.STATUS_ZOMBIE]

    def is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.get("/livez").is_success
        except httpx.TransportError:
            return False


@contextmanager
def serving(store, *options, command=(SVMSERVE, "serve"), cwd=None, stdout=None, port=None, **env):
    port = port or free_port()
    log = store.parent / f"server-{port}.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [*command, "--port", str(port), *options],
            env=os.environ | {"SVMSERVE_STORE": str(store), **env},
            cwd=cwd,
            stdout=stdout or output,
            stderr=output,
            start_new_session=True,
        )
    try:
        with Server(process, port, log) as server:
            wait_for(server.is_up, 120)
            yield server
    finally:
        if process.poll() is None:
            workers = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(signal.SIGTERM)
            _, alive = psutil.wait_procs([psutil.Process(process.pid), *workers], timeout=10)
            for stuck in alive:
                with suppress(psutil.NoSuchProcess):
                    stuck.kill()
        process.wait()
