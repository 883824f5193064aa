import json
import os
import sys
import uuid
from contextlib import closing
from typing import NamedTuple

import botocore.session
import pytest
from helpers import people
from hypothesis import HealthCheck, settings
from s3_server import running_s3, s3_environment

import svmserve
from svmserve.cli import main

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    database=None,
    # A busy machine must not fail a test.
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("SVMSERVE_", "AWS_"))]:
            patch.delenv(name)
        patch.setenv("BENTOML_HOME", str(tmp_path_factory.mktemp("bentoml")))
        patch.setenv("BENTOML_DO_NOT_TRACK", "true")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield


@pytest.fixture
def store(tmp_path, monkeypatch):
    """An empty store as the default one, with the test's own folder as the working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SVMSERVE_STORE", str(tmp_path / "store"))
    return tmp_path / "store"


@pytest.fixture
def churn(store):
    """An RBF model of age, income and region, stored as churn:1."""
    return svmserve.train(people(), name="churn", C=4, gamma=0.25)


@pytest.fixture(scope="session")
def s3_endpoint():
    with running_s3() as (endpoint, _):
        yield endpoint


@pytest.fixture
def s3(s3_endpoint, monkeypatch):
    """A client of the tests' S3 server, at which this process and its children are pointed."""
    for name, value in s3_environment(s3_endpoint).items():
        monkeypatch.setenv(name, value)
    session = botocore.session.get_session()
    with closing(session.create_client("s3", endpoint_url=s3_endpoint)) as client:
        yield client


@pytest.fixture
def bucket(s3):
    """The name of a new, empty bucket."""
    name = f"bucket-{uuid.uuid4().hex}"
    s3.create_bucket(Bucket=name)
    return name


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code in (0, 3), self.err
        return json.loads(self.out)


@pytest.fixture
def cli(store, capsys, monkeypatch):
    """Runs the command in this process."""

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["svmserve", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        code = ended.value.code
        if isinstance(code, str):
            return Result(1, out, err + code)
        return Result(code or 0, out, err)

    return run
