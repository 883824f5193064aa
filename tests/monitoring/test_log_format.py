import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import ROOT, people, train_linear
from made_logs import log_feedback, log_rows

import svmserve
from svmserve.errors import InputError

FIXTURE = ROOT / "tests/fixtures/log-format-1"


@pytest.fixture
def model(store):
    return train_linear()


def only_file(log, kind):
    (path,) = Path(log, kind).rglob("*.parquet")
    return path


def test_a_log_of_format_1_is_read(model):
    (found,) = svmserve.monitor("churn", FIXTURE)["versions"]
    assert (found["rows"], found["labelled"], found["accuracy"]) == (40, 20, 1.0)


def test_format_1_is_what_is_written(model):
    log_rows("log", model, people(3))
    log_feedback("log", "churn", [1], ["no"])
    for kind in ("predictions", "feedback"):
        written = pq.read_schema(only_file("log", kind))
        assert written.equals(pq.read_schema(only_file(FIXTURE, kind)))
        assert written.metadata == {b"svmserve.log_format": b"1"}


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [({"svmserve.log_format": "2"}, "needs a newer svmserve"), ({}, "did not write it")],
)
def test_a_file_of_another_format_is_refused_by_name(model, metadata, cause):
    shutil.copytree(FIXTURE, "log")
    path = only_file("log", "predictions").with_name("odd.parquet")
    pq.write_table(pa.table({"id": [1]}, metadata=metadata), path)
    with pytest.raises(InputError, match=f"odd.parquet cannot be read: .*{cause}"):
        svmserve.monitor("churn", "log")
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(InputError, match=r"odd\.parquet cannot be read"):
        svmserve.monitor("churn", "log")
