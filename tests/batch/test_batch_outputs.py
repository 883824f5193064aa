"""A job publishes the output of one unchanged input, or nothing."""

import hashlib
import json
import os
import stat
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from helpers import SVMSERVE, people

import svmserve
from svmserve.batch.job import Job, run_job
from svmserve.errors import InputError
from svmserve.models.store.registry import Registry
from svmserve.tables.table import ReadOptions


class Crash(Exception):
    pass


@pytest.fixture(autouse=True)
def _model_and_input(store):
    svmserve.train(people(), name="churn", kernel="linear", C=1)
    people(200).to_csv("in.csv", index=False)


def score(output, source="in.csv", midway=lambda: None):
    """Score in small pieces, and call `midway` once, when two of them are written."""
    written = []

    def progress(stage, done):
        written.append(done)
        if len(written) == 2:
            midway()

    job = Job(model="churn", source=source, output=output, reading=ReadOptions(piece_bytes=1000))
    return run_job(job, Registry(), progress=progress)


def crash():
    raise Crash


def keys(s3, bucket):
    return [item["Key"] for item in s3.list_objects_v2(Bucket=bucket).get("Contents", [])]


def test_an_input_that_is_rewritten_publishes_nothing():
    with pytest.raises(InputError, match=r"in\.csv changed while"):
        score("out.csv", midway=lambda: people(200, seed=1).to_csv("in.csv", index=False))
    assert not Path("out.csv").exists() and not list(Path().glob(".*"))


@contextmanager
def web_file(path, with_etag):
    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            content = path.read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            if with_etag:
                self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(path.read_bytes())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/in.csv"
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("with_etag", "changes", "resumes"),
    [(True, False, True), (True, True, False), (False, True, False)],
)
def test_a_web_input_resumes_only_under_the_same_etag(with_etag, changes, resumes):
    source = Path("in.csv")
    with web_file(source, with_etag) as url:
        with pytest.raises(Crash):
            score("out.csv", url, midway=crash)
        if changes:
            source.write_text(source.read_text().replace(",EU,", ",NA,"))
        assert bool(score("out.csv", url)["resumed"]) == resumes
    score("expected.csv")
    assert Path("out.csv").read_bytes() == Path("expected.csv").read_bytes()


@pytest.mark.parametrize("place", ["", "s3://{}/"])
def test_a_second_job_on_one_output_is_refused(place, bucket):
    output = place.format(bucket) + "out.csv"

    def second_job():
        with pytest.raises(InputError, match="Another job is writing"):
            score(output)

    assert score(output, midway=second_job)["scored"] == 200


def test_the_parts_of_a_private_output_are_private():
    Path("out.csv").touch(mode=0o600)
    folder = Path(".out.csv.parts")

    def check_modes():
        assert (folder / "1").exists()
        for path in (folder, *folder.iterdir()):
            assert not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)

    score("out.csv", midway=check_modes)
    assert stat.S_IMODE(Path("out.csv").stat().st_mode) == 0o600


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_job_from_s3_to_s3_resumes_and_leaves_only_its_output(s3, bucket, name):
    s3.put_object(Bucket=bucket, Key="in/a.csv", Body=Path("in.csv").read_bytes())
    source = f"s3://{bucket}/in"
    output = f"s3://{bucket}/new/{name}"
    with pytest.raises(Crash):
        score(output, source, midway=crash)
    assert f"new/{name}" not in keys(s3, bucket)
    assert score(output, source)["resumed"] > 0
    assert keys(s3, bucket) == ["in/a.csv", f"new/{name}"]
    score(name)
    assert s3.get_object(Bucket=bucket, Key=f"new/{name}")["Body"].read() == Path(name).read_bytes()


def test_another_machines_lease_holds_until_it_expires(s3, bucket):
    def lease(seconds):
        content = json.dumps({"holder": "elsewhere", "expires": time.time() + seconds})
        s3.put_object(Bucket=bucket, Key=".out.csv.parts/lease", Body=content)

    lease(3600)
    with pytest.raises(InputError, match="Another job is writing"):
        score(f"s3://{bucket}/out.csv")
    lease(-1)
    score(f"s3://{bucket}/out.csv")
    assert keys(s3, bucket) == ["out.csv"]


def test_a_mistyped_bucket_or_key_gets_one_sentence(cli, s3, bucket):
    refused = cli("score", "churn", "in.csv", "-o", "s3://mistyped/out.csv")
    assert refused.code == 1 and refused.err.endswith("bucket does not exist.")
    assert "mistyped" not in [found["Name"] for found in s3.list_buckets()["Buckets"]]
    refused = cli("score", "churn", f"s3://{bucket}/none.csv")
    assert refused.code == 1 and "none.csv cannot be read: No such file" in refused.err


def test_missing_credentials_get_one_sentence(bucket):
    environment = {name: value for name, value in os.environ.items() if "ACCESS_KEY" not in name}
    command = [SVMSERVE, "score", "churn", "in.csv", "-o", f"s3://{bucket}/out.csv"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    [message] = done.stderr.splitlines()
    assert done.returncode == 1 and "credentials" in message
