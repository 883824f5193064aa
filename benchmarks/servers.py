"""Servers on one core, and wrk on another."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager
from typing import NamedTuple

import httpx
import psutil
from harness import PEERS, SVMSERVE, python_of, run

KEY = "benchmark-key"
SERVER_CORE, CLIENT_CORE = map(str, sorted(os.sched_getaffinity(0))[:2])

_SCRIPT = """
wrk.method, wrk.body = "POST", io.open([[{body}]], "rb"):read("*a")
done = function(summary, latency)
  local e = summary.errors
  print(summary.requests, summary.duration, latency:percentile(99), e.status + e.read + e.write)
end
"""


class Load(NamedTuple):
    seconds: float  # for each request, which is one over the throughput
    p99: float
    requests: int


class Call(NamedTuple):
    path: str
    body: bytes
    headers: tuple[tuple[str, str], ...] = (("Content-Type", "application/json"),)

    def send(self, url):
        headers = {"Authorization": f"Bearer {KEY}", **dict(self.headers)}
        reply = httpx.post(url + self.path, content=self.body, headers=headers, timeout=120)
        return reply.raise_for_status()


def wrk(url, call, folder, connections, seconds=3):
    """Throughput and the 99th percentile. Any failed request fails the benchmark."""
    stem = folder / f"load-{len(call.body)}"
    stem.with_suffix(".body").write_bytes(call.body)
    stem.with_suffix(".lua").write_text(_SCRIPT.format(body=stem.with_suffix(".body")))
    headers = [
        f"-H{name}: {value}" for name, value in (*call.headers, ("Authorization", f"Bearer {KEY}"))
    ]
    options = [
        "-t1",
        f"-c{connections}",
        f"-d{seconds}s",
        "--timeout=60s",
        "-s",
        stem.with_suffix(".lua"),
    ]
    output = run("taskset", "-c", CLIENT_CORE, "wrk", *options, *headers, url + call.path)
    requests, microseconds, p99, failures = map(float, output.splitlines()[-1].split())
    if failures:
        raise RuntimeError(f"{failures:.0f} requests to {call.path} failed")
    seconds_each = microseconds / 1e6 / max(requests, 1)
    return Load(seconds=seconds_each, p99=p99 / 1e6, requests=int(requests))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


@contextmanager
def running(command, port, ready, cwd, env, pinned=True):
    """Yields the URL and the process, once the path `ready` answers."""
    if pinned:
        command = ["taskset", "-c", SERVER_CORE, *command]
    url = f"http://127.0.0.1:{port}"
    log = cwd / f"server-{port}.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            env=os.environ | env,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        with httpx.Client() as client:
            while True:
                if process.poll() is not None:
                    raise RuntimeError(f"{command} ended:\n{log.read_text()[-3000:]}")
                try:
                    client.get(url + ready, timeout=120).raise_for_status()
                    break
                except httpx.HTTPError:
                    time.sleep(0.02)
        yield url, process
    finally:
        if process.poll() is None:
            # BentoML's workers have sessions of their own, so each is ended by its id.
            for each in [process, *psutil.Process(process.pid).children(recursive=True)]:
                each.kill()
        process.wait()


def ours(folder, *options, pinned=True, tree=None, store=None):
    """`tree` is a copy of the source to serve from, in a folder named svmserve."""
    port = free_port()
    command = [SVMSERVE, "serve", "--store", store or folder / "store", "--port", port, *options]
    env = {"SVMSERVE_API_KEY": KEY}
    if tree:
        env["PYTHONPATH"] = str(tree.parent)
    return running(command, port, "/readyz", folder, env, pinned)


def peer(name, folder, model, table, pinned=True, grpc_port=None):
    port = free_port()
    env = {"PEER_MODEL": str(model), "PEER_TABLE": str(table), "PYTHONPATH": str(PEERS)}
    listen = ["--host", "127.0.0.1", "--port", port]
    if name == "MLServer":
        ports = {
            "http_port": port,
            "grpc_port": grpc_port or free_port(),
            "metrics_port": free_port(),
        }
        settings = {"host": "127.0.0.1", "debug": False, "parallel_workers": 0, **ports}
        served = {"name": "m", "implementation": "mlserver_sklearn.SKLearnModel"}
        (folder / "settings.json").write_text(json.dumps(settings))
        (folder / "model-settings.json").write_text(
            json.dumps(served | {"parameters": {"uri": str(model)}})
        )
        command = [python_of("mlserver").with_name("mlserver"), "start", "."]
        ready = "/v2/models/m/ready"
    elif name == "BentoML":
        env["BENTOML_HOME"] = str(folder / "bentoml")
        command = [python_of("sklearn"), "-m", "bentoml", "serve", "with_bentoml:Peer", *listen]
        ready = "/readyz"
    else:
        env["PEER_ONNX"] = "1" if "ONNX" in name else ""
        python = python_of("intelex" if "intelex" in name else "sklearn")
        command = [python, "-m", "uvicorn", "with_fastapi:app", "--no-access-log", *listen]
        ready = "/docs"
    return running(command, port, ready, folder, env, pinned)
