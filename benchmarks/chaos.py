"""Well-behaved clients on two workers, while everything else goes wrong.

    python benchmarks/chaos.py [--seconds 600]

Other clients are silent, slow, do not read, leave early, or send the largest legal requests.
Versions are promoted or made canaries, workers are killed, and the store comes and goes. The run
passes if

- every well-behaved request gets the right answer, unless its own worker was killed. A large one
  may be told to try again, as the protocol allows, and such retries are counted;
- no worker's memory ever reaches 1 GB;
- the server ends within 30 s of SIGTERM, with the other clients still at it.
"""

import argparse
import http.client
import itertools
import json
import re
import signal
import socket
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import psutil
import servers

import svmserve
from svmserve.models.store.registry import Registry

MAX_WORKER_MB = 1024
MAX_SHUTDOWN_SECONDS = 30
PATIENCE_SECONDS = 30  # of a well-behaved client, retries included

CLASSES = 500  # times 10,000 rows, the largest reply
WIDE_COLUMNS = 1000  # times 10,000 rows, the most cells
MAX_BODY_BYTES = 16 * 2**20
HEADERS = {"Authorization": f"Bearer {servers.KEY}"}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=600)
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows, predictions = train_models(folder / "store")
        options = ["--model", "m", "--workers", 2]
        with servers.ours(folder, *options, pinned=False) as (url, process):
            port = int(url.rpartition(":")[2])
            chaos = Chaos(port=port, process=process, store=folder / "store")
            shutdown_seconds = chaos.run(seconds, rows, predictions)
        tracebacks = (folder / f"server-{port}.log").read_text().count('  File "')

    for event, count in sorted(chaos.tally.items()):
        print(f"{count:>9,}  {event}")
    print(f"Slowest well-behaved request: {chaos.slowest:.1f} s")
    print(f"Largest worker: {chaos.peak_mb:.0f} MB")
    print(f"Shutdown: {shutdown_seconds:.1f} s, with exit code {process.returncode}")
    print(f"Lines of traceback in the server's log: {tracebacks}")
    has_passed = (
        not any(event.startswith("LOST") for event in chaos.tally)
        and chaos.peak_mb < MAX_WORKER_MB
        and shutdown_seconds < MAX_SHUTDOWN_SECONDS
    )
    print("Passed." if has_passed else "FAILED.")
    sys.exit(0 if has_passed else 1)


def train_models(store):
    """Returns 1,000 rows for the model `m`, and each of its versions' predictions for them."""
    rng = np.random.default_rng(0)
    linear = {"store": store, "kernel": "linear", "C": 1}
    labels = np.arange(4 * CLASSES) % CLASSES
    points = rng.normal(size=(CLASSES, 4))[labels] + rng.normal(0, 0.1, (len(labels), 4))
    svmserve.train(points, labels, name="many", multiclass="ovr", **linear)

    wide = rng.normal(size=(50, WIDE_COLUMNS))
    wide[np.arange(WIDE_COLUMNS) % 50, np.arange(WIDE_COLUMNS)] = np.nan  # all become optional
    svmserve.train(wide, np.arange(50) % 2, name="wide", **linear)

    rows = rng.normal(size=(1000, 20)).round(3)
    predictions = {}
    for column in (0, 1):
        labels = (rows[:, column] > 0).astype(int)
        model = svmserve.train(rows, labels, name="m", store=store, kernel="rbf", C=1, gamma=0.05)
        predictions[model.version] = model.predict(rows).tolist()
    return rows.tolist(), predictions


def post(path, instances, size=0):
    """The bytes of a request, whose body is padded with spaces to `size`."""
    body = json.dumps({"instances": instances}).encode().ljust(size)
    head = (
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
        f"Authorization: {HEADERS['Authorization']}\r\n\r\n"
    )
    return head.encode() + body


class Chaos:
    def __init__(self, *, port, process, store):
        self.port = port
        self.process = process
        self.store = store
        self.tally = Counter()
        self.peak_mb = 0
        self.slowest = 0
        self.lock = threading.Lock()
        self.killed_ports = set()  # the clients' ends of the connections of killed workers
        self.time_is_up = threading.Event()
        self.server_has_ended = threading.Event()

    def run(self, seconds, rows, predictions):
        """Returns the seconds from SIGTERM to the server's end."""
        longest_body = post("/predict", rows * 10, size=MAX_BODY_BYTES)
        longest_reply = post("/models/many/predict_proba", [row[:4] for row in rows] * 10)
        most_cells = post("/models/wide/predict", [{"column_1": 1}] * 10_000)
        explanation = post("/models/wide/explain", [{"column_1": 1}] * 4900)
        until_time_is_up = [
            *[(self.behave, rows[:1], predictions)] * 3,
            (self.behave, rows, predictions),
            (self.change_the_store,),
            (self.kill_workers,),
        ]
        until_the_end = [
            (self.stall, "silent", b"", 200, 30),
            (self.stall, "half a header", longest_body[:30], 50, 30),
            (self.stall, "stalled upload", longest_body[:-1], 40, 30),
            (self.stall, "unread reply", longest_reply, 20, 30),
            (self.stall, "left early", explanation, 1, 0.5),
            (self.trickle, longest_body),
            (self.ask_the_most, "longest body", longest_body),
            (self.ask_the_most, "longest reply", longest_reply),
            (self.ask_the_most, "most cells", most_cells),
            (self.ask_the_most, "longest explanation", explanation),
            (self.watch_memory,),
        ]
        with ThreadPoolExecutor(len(until_time_is_up) + len(until_the_end)) as pool:
            early = [pool.submit(*task) for task in until_time_is_up]
            late = [pool.submit(*task) for task in until_the_end]
            try:
                time.sleep(seconds)
                self.time_is_up.set()
                for task in early:
                    task.result()
                started = time.monotonic()
                self.process.send_signal(signal.SIGTERM)
                self.process.wait(2 * MAX_SHUTDOWN_SECONDS)
                shutdown_seconds = time.monotonic() - started
            finally:
                self.time_is_up.set()
                self.server_has_ended.set()
            for task in late:
                task.result()
        return shutdown_seconds

    def note(self, event):
        with self.lock:
            self.tally[event] += 1

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE_SECONDS)

    def workers(self):
        return psutil.Process(self.process.pid).children()

    # Well-behaved clients

    def behave(self, rows, predictions):
        """A new connection for each 50 requests, so that both workers get some."""
        kind = f"{len(rows):,}-row request"
        while not self.time_is_up.is_set():
            client = http.client.HTTPConnection("127.0.0.1", self.port)
            client.sock = self.connect()
            own_port = client.sock.getsockname()[1]
            try:
                for _ in range(50):
                    self.ask(client, kind, rows, predictions)
                    if self.time_is_up.wait(0.01):
                        break
            except (OSError, http.client.HTTPException) as error:
                if own_port in self.killed_ports:
                    self.note(f"{kind}: on a killed worker")
                else:
                    self.note(f"LOST {kind}: {type(error).__name__}")
            client.close()

    def ask(self, client, kind, rows, predictions):
        started = time.monotonic()
        while True:
            client.request("POST", "/predict", json.dumps({"instances": rows}), HEADERS)
            reply = client.getresponse()
            answer = json.loads(reply.read())
            waited = time.monotonic() - started
            may_retry = len(rows) > 1 and reply.status == 503 and waited < PATIENCE_SECONDS
            if not may_retry:
                break
            self.note(f"{kind}: told to try again")
            time.sleep(int(reply.headers["Retry-After"]))
        self.slowest = max(self.slowest, waited)
        if reply.status != 200:
            self.note(f"LOST {kind}: status {reply.status}")
        elif answer["predictions"] != predictions[answer["version"]][: len(rows)]:
            self.note(f"LOST {kind}: wrong answer")
        else:
            self.note(f"{kind}: answered by version {answer['version']}")

    # The other clients

    def stall(self, kind, sent, connections, seconds):
        """Open connections, send this on each, and do nothing more with them for a while."""
        while not self.server_has_ended.wait(1):
            with ExitStack() as stack:
                for _ in range(connections):
                    with suppress(OSError):
                        stack.enter_context(self.connect()).sendall(sent)
                        self.note(f"other clients: {kind}")
                self.server_has_ended.wait(seconds)

    def trickle(self, request):
        while not self.server_has_ended.wait(1):
            with suppress(OSError), self.connect() as connection:
                self.note("other clients: trickling upload")
                for first in range(0, len(request), 100):
                    connection.sendall(request[first : first + 100])
                    if self.server_has_ended.wait(0.5):
                        break

    def ask_the_most(self, kind, request):
        while not self.server_has_ended.wait(2):
            with suppress(OSError, http.client.HTTPException), self.connect() as connection:
                connection.sendall(request)
                with http.client.HTTPResponse(connection) as reply:
                    reply.begin()
                    while reply.read(2**20):
                        pass
                self.note(f"other clients: {kind}, status {reply.status}")

    # The operator and the machine

    def change_the_store(self):
        registry = Registry(self.store)
        hidden = self.store.with_name("hidden")
        for step in itertools.count(1):
            if self.time_is_up.wait(2):
                return
            registry.promote(f"m:{step % 2 + 1}")
            self.note("promotions")
            if step % 3 == 0:
                registry.start_canary(f"m:{2 - step % 2}", 50)
                self.note("canaries")
            if step % 5 == 0:
                self.store.rename(hidden)
                time.sleep(3)
                hidden.rename(self.store)
                self.note("times that the store was away")

    def kill_workers(self):
        while not self.time_is_up.wait(35):
            worker = min(self.workers(), key=psutil.Process.create_time)
            worker.suspend()  # so that it accepts no connection that is not on the list
            while worker.status() != psutil.STATUS_STOPPED:
                time.sleep(0.01)
            connections = worker.net_connections("tcp")
            self.killed_ports = {each.raddr.port for each in connections if each.raddr}
            worker.kill()
            self.note("killed workers")

    def watch_memory(self):
        """The kernel keeps each process's peak, so none is missed between two looks."""
        while not self.server_has_ended.wait(0.2):
            with suppress(psutil.Error, OSError):
                for worker in self.workers():
                    status = Path(f"/proc/{worker.pid}/status").read_text()
                    for kilobytes in re.findall(r"VmHWM:\s*(\d+)", status):
                        self.peak_mb = max(self.peak_mb, int(kilobytes) / 1024)


if __name__ == "__main__":
    main()
