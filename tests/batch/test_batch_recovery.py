"""Jobs that are killed, and clusters that lose their workers."""

import os
import pickle
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pytest
from helpers import SVMSERVE, blobs, free_port, people, wait_for

import svmserve
from svmserve.batch.encoders import Encoder
from svmserve.batch.inputs import Inputs
from svmserve.batch.scoring import Scoring
from svmserve.models.store.registry import Registry
from svmserve.tables.table import ReadOptions


@pytest.fixture(scope="module")
def long_job(tmp_path_factory):
    """A model and a file that take a second or so, and the output of an unbroken run."""
    folder = tmp_path_factory.mktemp("long")
    X, y = blobs(6000, 8, 2, spread=9)
    table = pd.DataFrame(X.round(6)).add_prefix("x")
    svmserve.train(table, y, name="m", store=folder / "store", C=1, gamma=0.1)
    header, _, body = table.to_csv(index=False).partition("\n")
    (folder / "in.csv").write_text(f"{header}\nbad row\n{body * 80}")
    arguments = ["score", "m", folder / "in.csv", "--store", folder / "store", "--scores", "--json"]
    subprocess.run([SVMSERVE, *arguments, "-o", folder / "out.csv"], capture_output=True)
    return arguments, (folder / "out.csv").read_bytes()


def start_and_wait_for_parts(arguments, *options):
    process = subprocess.Popen([SVMSERVE, *arguments, "-o", "out.csv", *options])
    wait_for(lambda: Path(".out.csv.parts/2").exists())
    assert not Path("out.csv").exists()
    return process


@pytest.mark.parametrize("input_changes", [False, True])
def test_a_killed_job_resumes_unless_its_input_changed(cli, long_job, input_changes):
    arguments, unbroken = long_job
    process = start_and_wait_for_parts(arguments)
    process.kill()
    assert process.wait() == -9 and not Path("out.csv").exists()
    os.truncate(".out.csv.parts/1", 100)
    if input_changes:
        arguments[2].touch()
    summary = cli(*arguments, "-o", "out.csv").json
    assert Path("out.csv").read_bytes() == unbroken
    assert (summary["resumed"] == 0, summary["errors"]) == (input_changes, 1)
    assert not Path(".out.csv.parts").exists()


@contextmanager
def dask_cluster(workers, **scheduler_environment):
    """A scheduler's address, and its workers' processes."""
    address = f"tcp://127.0.0.1:{free_port()}"
    with ExitStack() as stack:

        def start(log, *arguments, **environment):
            local = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *local],
                stderr=stack.enter_context(log.open("w")),
                env=os.environ | environment,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        start(Path("scheduler.log"), "scheduler", "--host", address, **scheduler_environment)
        logs = [Path(f"worker-{number}.log") for number in range(workers)]
        worker = ["worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny"]
        processes = [start(log, *worker) for log in logs]
        wait_for(lambda: "Scheduler at" in Path("scheduler.log").read_text())
        wait_for(lambda: all("Registered to" in log.read_text() for log in logs))
        yield address, processes


def test_a_cluster_trains_and_scores_alike_though_a_worker_dies(store, long_job):
    arguments, unbroken = long_job
    with dask_cluster(2) as (address, workers):
        people().to_csv("t.csv", index=False)
        subprocess.run([SVMSERVE, "train", "t.csv", "--scheduler", address], check=True)
        assert svmserve.load("t").card["search"] == svmserve.train(people()).card["search"]

        process = start_and_wait_for_parts(arguments, "--scheduler", address)
        workers[0].kill()
        assert process.wait(60) == 3
    assert Path("out.csv").read_bytes() == unbroken


# The last worker dies as soon as the client has found it. The clients run in processes of their
# own, since Dask leaves threads and sockets behind.
LAST_WORKER_DIES = """
import os, signal, sys
from svmserve.batch import cluster
from svmserve.cli import main
worker, start = int(sys.argv.pop()), cluster._Watchdog.start
def kill_and_start(watchdog):
    os.kill(worker, signal.SIGKILL)
    cluster._WORKER_SECONDS = cluster._POLL_SECONDS = 0.2
    start(watchdog)
cluster._Watchdog.start = kill_and_start
main()
"""


@pytest.mark.parametrize("arguments", [["score", "churn", "t.csv"], ["train", "t.csv"]])
def test_the_death_of_the_last_worker_is_reported(churn, arguments):
    people().to_csv("t.csv", index=False)
    with dask_cluster(1) as (address, [worker]):
        command = [sys.executable, "-c", LAST_WORKER_DIES, *arguments, "--scheduler", address]
        done = subprocess.run(
            [*command, str(worker.pid)], capture_output=True, text=True, timeout=90
        )
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    assert "no workers left: waiting" in done.stderr
    assert done.stderr.endswith(f"Error: The Dask scheduler at {address} has no workers left.\n")


def test_a_scheduler_without_svmserve_gets_one_sentence(churn):
    people().to_csv("t.csv", index=False)
    Path("bare").mkdir()
    Path("bare/svmserve.py").write_text("raise ModuleNotFoundError('svmserve')")
    with dask_cluster(0, PYTHONPATH="bare") as (address, _):
        command = [SVMSERVE, "score", "churn", "t.csv", "--scheduler", address]
        done = subprocess.run(command, capture_output=True, text=True)
    [message] = done.stderr.splitlines()
    assert done.returncode == 1 and f"{address} lacks svmserve" in message


def test_what_is_sent_to_a_worker_does_not_change_with_use(churn):
    people().to_csv("t.csv", index=False)
    encoder = Encoder.for_path("out.csv", None, raw=False)
    scoring = Scoring(model=Registry().load("churn"), encoder=encoder, explain=True)
    schema = scoring.model.schema
    [task] = Inputs("t.csv").tasks(schema, ReadOptions(), keep=(), to_pass_on=lambda _: ())
    part = scoring.run(task.reader, task.piece)
    sent = pickle.loads(pickle.dumps(scoring))
    for held in (sent, sent.model):
        assert set(vars(held)) == {field.name for field in fields(held)}
    assert sent.run(task.reader, task.piece).content == part.content
