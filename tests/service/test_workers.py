"""Live changes, shadows, trouble around a worker, and its life, on real servers."""

import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import numpy as np
import psutil
from helpers import (
    ROW,
    flip_a_bit,
    http_request,
    metric,
    people,
    read_reply,
    serving,
    train_linear,
    wait_for,
)

from svmserve.models.store.registry import Registry


def version(server):
    """On a new connection, which any worker may take."""
    return (
        httpx.post(f"{server.url}/predict", json={"instances": [ROW]}, timeout=60)
        .json()
        .get("version")
    )


def test_changes_under_load_lose_no_request(churn, store):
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
            for change in range(10):
                if change % 2:
                    registry.rollback("churn")
                else:
                    registry.promote("churn:2")
                wait_for(lambda change=change: version(server) == 2 - change % 2)
        finally:
            done.set()
        replies = [reply for caller in callers for reply in caller.result()]
        assert {reply["version"] for reply in replies} == {1, 2}
        for reply in replies:
            np.testing.assert_allclose(reply["scores"], scores[reply["version"]], atol=1e-9)
        counted = metric(server, "rows_total")
        server.ask(ROW, ROW)
        assert metric(server, "rows_total") == counted + 2 > len(replies)
        registry.promote("churn:2")
        wait_for(lambda: {version(server) for _ in range(20)} == {2})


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
        assert wait_for(lambda: server.log.read_text().count("churn:2 is damaged")) == 1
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


def test_live_drift_names_the_column_while_its_version_is_loaded(store):
    train_linear(people(2000))
    rows = people(1000, seed=1).assign(income=lambda table: table.income + 15_000)
    with serving(store) as server:
        server.ask(*rows.to_dict("records"))
        assert wait_for(lambda: metric(server, "drift", column="income")) > 0.5
        train_linear(promote=True)
        wait_for(lambda: metric(server, "drift") is None)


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


def test_predictions_go_on_without_the_store_the_metrics_folder_or_a_reader_of_the_log(
    churn, store
):
    with serving(store, "--access-log", stdout=subprocess.PIPE) as server, server.process.stdout:
        (worker,) = server.workers()
        shutil.rmtree(worker.environ()["SVMSERVE_METRICS_FOLDER"])
        assert server.ask(ROW).status_code == server.get("/metrics").status_code == 200
        wait_for(lambda: metric(server, "faults_total", part="metrics"))

        store.rename(store.with_name("hidden"))
        wait_for(lambda: metric(server, "faults_total", part="store"))
        counted = metric(server, "rows_total")
        with server.connect() as connection:
            for _ in range(1000):  # their log lines are twice what a pipe holds
                connection.sendall(http_request("/predict", {"instances": [ROW]}))
                assert read_reply(connection)[0] == 200
        assert metric(server, "rows_total") == counted + 1000
        assert server.get("/readyz").is_success
        assert server.ask(ROW, model="other").status_code == 503

        store.with_name("hidden").rename(store)
        train_linear(promote=True)
        wait_for(lambda: version(server) == 2)
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(30) == 0
