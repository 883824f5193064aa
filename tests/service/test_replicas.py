"""Two servers on one S3 store."""

import signal
from contextlib import ExitStack

import botocore.session
from helpers import ROW, metric, serving, train_linear, wait_for
from s3_server import running_s3, s3_environment

from svmserve.models.store.registry import Registry

STORE = "s3://models/fleet"


def sides(server):
    """The version that answers each of 40 callers."""
    body = {"instances": [ROW]}
    replies = [
        server.post("/predict", json=body, headers={"x-routing-key": f"user-{number}"})
        for number in range(40)
    ]
    return [reply.raise_for_status().json()["version"] for reply in replies]


def test_replicas_follow_a_canary_alike_and_go_on_while_the_store_is_away(store, monkeypatch):
    with ExitStack() as stack:
        endpoint, s3_process = stack.enter_context(running_s3())
        for name, value in s3_environment(endpoint).items():
            monkeypatch.setenv(name, value)
        client = botocore.session.get_session().create_client("s3", endpoint_url=endpoint)
        client.create_bucket(Bucket="models")
        client.close()
        registry = Registry(STORE)
        registry.add("churn", train_linear(store=STORE).model)
        first = stack.enter_context(serving(store, "--store", STORE))

        registry.start_canary("churn:2", 25)
        wait_for(lambda: metric(first, "traffic_share", version="2", role="canary") == 0.25)
        expected = sides(first)
        second = stack.enter_context(serving(store, "--store", STORE))
        assert sides(second) == expected and set(expected) == {1, 2}
        assert metric(second, "request_seconds_count", version="2") == expected.count(2)
        assert metric(second, "traffic_share", version="1", role="production") == 0.75
        assert second.get("/models").json()["models"][0]["canary"] == {"version": 2, "percent": 25}

        s3_process.send_signal(signal.SIGSTOP)  # it hangs
        assert sides(first) == expected
        assert first.ask(ROW, model="churn:2").json()["version"] == 2
        s3_process.send_signal(signal.SIGCONT)
        registry.promote("churn:2")
        wait_for(lambda: set(sides(first) + sides(second)) == {2})

        s3_process.kill()
        wait_for(lambda: metric(first, "faults_total", part="store"))
        assert set(sides(first)) == {2}
        assert first.get("/readyz").is_success and first.get("/v2/models/churn").is_success
        assert first.ask(ROW, model="other").status_code == 503
