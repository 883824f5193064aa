import json
import os
import sys
from typing import NamedTuple

import pytest
from helpers import people
from hypothesis import settings

import svmserve
from svmserve.cli import main

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("SVMSERVE_")]:
            patch.delenv(name)
        patch.setenv("BENTOML_HOME", str(tmp_path_factory.mktemp("bentoml")))
        patch.setenv("BENTOML_DO_NOT_TRACK", "true")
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
        return Result(1, out, err + code) if isinstance(code, str) else Result(code or 0, out, err)

    return run
