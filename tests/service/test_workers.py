"""Live changes, shadows, guards and the life of workers, on real servers."""

import asyncio
import json
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from unittest.mock import Mock

import httpx
import numpy as np
import psutil
import pytest
from helpers import ROW, flip_a_bit, metric, people, serving, wait_for
from pydantic import SecretStr

import svmserve
from svmserve.errors import DamagedModelError
from svmserve.models.store.registry import Registry
from svmserve.service.http import messages as exchange
from svmserve.service.http.errors import HttpError
from svmserve.service.http.guard import Guard
from svmserve.service.http.messages import Request, Slots
from svmserve.service.inference.catalog import Catalog
from svmserve.service.settings import ServiceSettings


def train_linear(table=None, name="churn", **options):
    return svmserve.train(
        people() if table is None else table, name=name, kernel="linear", C=1, **options
    )


def version(server):
    """On a new connection, which any worker may take."""
    return (
        httpx.post(f"{server.url}/predict", json={"instances": [ROW]}, timeout=60)
        .json()
        .get("version")
    )


def test_fifty_changes_under_load_lose_no_request(churn, store):
    scores = {model.version: model.decision_scores([ROW]) for model in (churn, train_linear())}
    registry, done = Registry(), threading.Event()

    def call(server):
        replies = []
        with httpx.Client(base_url=server.url, timeout=60) as client:
            while not done.is_set():
                replies.append(client.post("/decision_scores", json={"instances": [ROW]}))
                if len(replies) % 20 == 0:
                    replies.append(
                        client.post(
                            "/decision_scores",
                            json={"instances": [ROW]},
                            headers={"connection": "close"},
                        )
                    )
        return [reply.raise_for_status().json() for reply in replies]

    with serving(store, "--workers", "2") as server, ThreadPoolExecutor(3) as pool:
        wait_for(lambda: server.log.read_text().count("initialized") == 2)
        callers = [pool.submit(call, server) for _ in range(3)]
        try:
            for change in range(50):
                registry.rollback("churn") if change % 2 else registry.promote("churn:2")
                time.sleep(0.2)
        finally:
            done.set()
        replies = [reply for caller in callers for reply in caller.result()]
        assert {reply["version"] for reply in replies} == {1, 2}
        for reply in replies:
            np.testing.assert_allclose(reply["scores"], scores[reply["version"]], atol=1e-9)
        assert metric(server, "rows_total") == len(replies)
        registry.promote("churn:2")
        time.sleep(2)
        assert {version(server) for _ in range(20)} == {2}


def test_a_server_follows_its_store_from_empty_and_outlives_damage(store):
    with serving(store) as server:
        assert server.ask(ROW).status_code == 404
        train_linear()
        wait_for(lambda: version(server) == 1)
        train_linear(name="second")
        assert server.ask(ROW, model="second").json()["model"] == "second"

        train_linear()
        flip_a_bit(store / "churn" / "2" / "svm.npz")
        (store / "churn" / "state.json").write_text('{"promotions": [1, 2]}')
        wait_for(lambda: metric(server, "load_failures_total") == 1)
        assert version(server) == 1 and server.get("/readyz").is_success
        assert server.log.read_text().count("churn:2 is damaged") == 1
        flip_a_bit(store / "churn" / "2" / "svm.npz")
        wait_for(lambda: version(server) == 2)


def test_a_dead_worker_comes_back_on_the_promoted_version(churn, store):
    with serving(store, BENTOML_CONTAINERIZED="true") as server:
        train_linear()
        train_linear(name="second")
        (worker,) = server.workers()
        worker.kill()
        wait_for(lambda: server.workers() not in ([], [worker]))
        assert version(server) == 1


def test_workers_end_when_their_supervisor_is_killed(churn, store):
    with serving(store) as server:
        (worker,) = server.workers()
        server.process.kill()
        try:
            wait_for(
                lambda: not psutil.wait_procs([worker], 0)[1] or worker.status() == "zombie", 15
            )
        finally:
            with suppress(psutil.NoSuchProcess):
                worker.kill()


def test_a_shadow_is_compared_and_never_answers(cli, churn, store):
    opposite = train_linear(people().replace({"label": {"yes": "no", "no": "yes"}}), drop="region")
    rows = people(50, seed=1).to_dict("records")
    assert cli("promote", "churn:2", "--shadow").out == "churn:2 is now shadow.\n"
    with serving(store) as server:
        wait_for(lambda: metric(server, "rows_total", version="2") is not None)
        assert server.ask(*rows).json()["predictions"] == churn.predict(rows).tolist()
        server.ask(*rows, model="churn:1")
        server.ask(list(ROW.values()))
        wait_for(lambda: metric(server, "shadow_errors_total"))
        assert metric(server, "shadow_rows_total") == 50
        differences = (churn.predict(rows) != opposite.predict(rows)).sum()
        assert metric(server, "shadow_disagreements_total") == differences
        assert metric(server, "rows_total", version="2") == 0


def test_a_rollback_or_a_promotion_ends_the_shadow(churn):
    registry = Registry()
    train_linear(promote=True)
    registry.promote(train_linear().model.tag, "shadow")
    assert (registry.rollback("churn"), registry.aliases("churn")) == (2, {"production": 2})
    registry.promote("churn:3", "shadow")
    registry.promote("churn:3")
    assert registry.aliases("churn") == {"production": 3}


def test_loaded_versions_are_bounded(churn):
    catalog = Catalog(Registry(), "churn", max_bytes=3.5 * 2**20)
    references = ["churn", *(Registry().add("churn", churn.model).tag for _ in range(6))]
    for reference in references:
        catalog.load(reference)
    assert list(filter(catalog.loaded, references)) == ["churn", "churn:6", "churn:7"]


@pytest.mark.parametrize(
    ("settings", "peer", "headers", "status"),
    [
        ({}, "127.0.0.1", {"host": "localhost:3000"}, 200),
        ({}, "::1", {"host": "[::1]:3000"}, 200),
        ({}, "192.0.2.1", {"host": "localhost"}, 403),
        ({}, "127.0.0.1", {"forwarded": "for=192.0.2.1"}, 403),
        ({}, "127.0.0.1", {"host": "rebound.example"}, 403),
        ({"no_auth": True}, "192.0.2.1", {"x-real-ip": "192.0.2.2"}, 200),
        ({"no_auth": True, "api_key": SecretStr("k")}, "127.0.0.1", {}, 401),
        ({"api_key": SecretStr("k\n")}, "192.0.2.1", {"authorization": "bearer k"}, 200),
        ({"api_key": SecretStr("k")}, "127.0.0.1", {"authorization": "Bearer é"}, 401),
    ],
)
def test_who_may_call(settings, peer, headers, status):
    scope = {"client": (peer, 1), "headers": [(k.encode(), v.encode()) for k, v in headers.items()]}
    try:
        Guard(ServiceSettings(**settings)).check(Request(scope, None, Slots(1)))
    except HttpError as error:
        assert error.status == status
    else:
        assert status == 200


def test_with_a_key_only_health_and_the_consoles_files_are_open(churn, store):
    with serving(store, "--no-auth", SVMSERVE_API_KEY="secret") as server:
        for path in ("/livez", "/readyz", "/v2/health/live", "/v2/health/ready", "/"):
            assert server.get(path).status_code == 200
        for path in ("/models", "/metrics", "/docs.json", "/schema.json", "/v2", "/predict", "/x"):
            assert server.get(path).status_code == 401
        server.headers["authorization"] = "Bearer secret"
        assert server.ask(ROW).status_code == 200
        assert "secret" not in server.log.read_text()


def begin_upload(server, body):
    """A connection that has sent all of a large request but its last byte."""
    connection = socket.create_connection(("127.0.0.1", server.port))
    head = f"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    connection.sendall(head.encode() + body[:-1])
    return connection


def test_overload_is_refused_at_once_and_sigterm_drains(churn, store):
    body = json.dumps({"instances": [ROW] * 2000}).encode()
    with serving(store, "--max-in-flight", "1") as server, ExitStack() as stack:
        abandoned = stack.enter_context(begin_upload(server, body))
        refusal = wait_for(
            lambda: [r for r in [server.post("/predict", content=body)] if r.is_error]
        )
        assert (refusal[0].status_code, refusal[0].headers["retry-after"]) == (503, "1")
        assert server.ask(ROW).status_code == 200
        abandoned.close()
        wait_for(lambda: server.post("/predict", content=body).is_success)

        slow = stack.enter_context(begin_upload(server, body))
        assert server.ask(ROW).status_code == 200
        server.process.send_signal(signal.SIGTERM)
        time.sleep(1)
        slow.sendall(body[-1:])
        assert slow.recv(12) == b"HTTP/1.1 200"
        assert server.process.wait(20) == 0


def test_a_stalled_upload_gives_up_its_slot(monkeypatch):
    monkeypatch.setattr(exchange, "_UPLOAD_SECONDS", 0.01)
    request = Request({"headers": [(b"content-length", b"99999")]}, asyncio.Event().wait, Slots(1))
    with ThreadPoolExecutor(1) as pool, pytest.raises(HttpError, match="too slowly"):
        pool.submit(asyncio.run, request.body(1 << 20)).result()


def test_the_catalog_outlasts_a_passing_fault_and_a_missing_version(churn, store, monkeypatch):
    monkeypatch.setattr("svmserve.service.inference.catalog._RETRY_SECONDS", 0)
    catalog = Catalog(registry := Registry(), "churn", max_bytes=1.5 * 2**20)
    catalog.load("churn")
    registry.promote(train_linear().model.tag)
    (folder := store / "churn" / "2").rename(store / "away")
    catalog._follow("churn")
    (store / "away").rename(folder)
    with monkeypatch.context() as patch:
        patch.setattr(registry, "files", Mock(side_effect=DamagedModelError("Too many open files")))
        catalog._follow("churn")
    assert catalog.loaded("churn").model.version == 1
    assert catalog.load("churn").model.version == 2

    registry.promote("churn:1", "shadow")
    catalog._add_shadow("churn:shadow")
    assert catalog.shadow_of("churn") is None  # it does not fit
