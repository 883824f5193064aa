"""A model's whole life in a fleet, whose store and log are on a real S3 server."""

import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import botocore.session
import pytest
from helpers import metric, people, serving, wait_for
from s3_server import running_s3, s3_environment
from s3fs import S3FileSystem

import svmserve

STORE = "s3://fleet/models"
LOG = "s3://fleet/log"


@pytest.fixture
def s3_process(store, monkeypatch):
    with running_s3() as (endpoint, process):
        for name, value in s3_environment(endpoint).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("SVMSERVE_STORE", STORE)
        with closing(botocore.session.get_session().create_client("s3")) as client:
            client.create_bucket(Bucket="fleet")
        # fsspec keeps its client, which other tests point at another server.
        S3FileSystem.clear_instance_cache()
        yield process
        S3FileSystem.clear_instance_cache()


def customers(count, seed):
    """People after a change: the young leave where the old did."""
    table = people(count, seed)
    return table.assign(age=110 - table["age"], id=f"{seed}-" + table["id"])


class Fleet:
    def __init__(self, servers):
        self.servers = servers
        self.answered = Counter()  # rows, by version

    def ask(self, table):
        """Send each row as a caller of its own, eight at a time, to the servers in turn."""

        def ask_one(numbered):
            number, row = numbered
            body = {"instances": [row], "ids": [row["id"]]}
            server = self.servers[number % len(self.servers)]
            reply = server.post("/predict", json=body, headers={"x-routing-key": row["id"]})
            return reply.raise_for_status().json()["version"]

        with ThreadPoolExecutor(8) as pool:
            versions = Counter(pool.map(ask_one, enumerate(table.to_dict("records"))))
        self.answered += versions
        return versions

    def give_feedback(self, table):
        body = {"model": "churn", "ids": list(table["id"]), "labels": list(table["label"])}
        self.servers[-1].post("/feedback", json=body).raise_for_status()

    def wait_for_share(self, version, role, share):
        def is_followed(server):
            return metric(server, "traffic_share", version=str(version), role=role) == share

        wait_for(lambda: all(map(is_followed, self.servers)))

    def wait_for_log(self, rows):
        wait_for(lambda: sum(metric(each, "logged_rows_total") for each in self.servers) == rows)


def test_a_stale_model_is_found_retrained_tried_promoted_and_rolled_back(cli, store, s3_process):
    people().to_csv("churn.csv", index=False)
    assert cli("train", "churn.csv", "--kernel", "linear", "-C", 1).code == 0
    with ExitStack() as stack:
        options = ("--store", STORE, "--log-to", LOG)
        fleet = Fleet([stack.enter_context(serving(store, *options)) for _ in range(2)])

        first = customers(200, seed=1)
        assert fleet.ask(first) == {1: 200}
        fleet.give_feedback(first)
        fleet.wait_for_log(400)
        result = cli("monitor", "churn", "--log", LOG, "--min-accuracy", 0.8, "--max-drift", 0.1)
        assert result.code == 3
        assert "which is under 80.00%" in result.out and "has drift in 'age'." in result.out

        assert cli("train", "--like", "churn", "--log", LOG, "--json").json["version"] == 2
        assert cli("promote", "churn:2", "--canary", 30).code == 0
        fleet.wait_for_share(2, "canary", 0.3)
        second = customers(200, seed=2)
        s3_process.send_signal(signal.SIGSTOP)  # no request needs the store or the log
        sides = fleet.ask(second)
        fleet.give_feedback(second)
        s3_process.send_signal(signal.SIGCONT)
        fleet.wait_for_log(800)
        comparison = svmserve.monitor("churn", LOG)["canary"]
        assert (comparison["canary"]["rows"], comparison["verdict"]) == (sides[2], "better")

        assert cli("promote", "churn:2").code == 0
        fleet.wait_for_share(2, "production", 1)
        assert fleet.ask(customers(20, seed=3)) == {2: 20}
        assert cli("rollback", "churn").code == 0
        fleet.wait_for_share(1, "production", 1)
        assert fleet.ask(customers(20, seed=4)) == {1: 20}

    versions = svmserve.monitor("churn", LOG)["versions"]
    assert {found["version"]: found["rows"] for found in versions} == fleet.answered
