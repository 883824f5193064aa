import time
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest
from helpers import wait_for
from made_models import made_model

from svmserve.monitoring.log.entries import Predicted
from svmserve.monitoring.log.location import LogLocation, LogUnavailableError
from svmserve.monitoring.log.writer import LogWriter

MIDNIGHT = 1_700_006_400  # 2023-11-15 in UTC


class Log:
    """A started writer, with what it has reported."""

    def __init__(self, location, **options):
        self.written = []
        self.dropped = []
        self.errors = []
        self.writer = LogWriter(
            LogLocation(location),
            on_written=self.written.append,
            on_dropped=self.dropped.append,
            on_error=self.errors.append,
            **options,
        )
        self.writer.start()

    def add(self, model, rows, first=0, **fields):
        def originals(column, positions):
            return [f"new {column} {first + position}" for position in positions]

        fields = {"role": "production", "time": time.time(), "originals": originals, **fields}
        self.writer.add(
            Predicted(model=model, rows=rows, labels=model.scorer.labels(rows), **fields)
        )


def named_model(version=1, **shape):
    model, rows = made_model(0, kernel="linear", **shape)
    return replace(model, name="m", version=version), rows


def test_rows_are_logged_as_they_were_sent(tmp_path):
    model, rows = named_model(rule="ovr", shifted=True)
    log = Log(tmp_path)
    for first in range(0, 60, 3):
        log.add(model, rows[first : first + 3], first, ids=range(first, first + 3))
    assert log.writer.close(60) == 0

    found = pd.read_parquet(tmp_path / "predictions")
    labels, scores = model.scorer.decide(rows)
    probabilities = model.probabilities(scores)
    assert sum(log.written) == 60
    assert list(found["id"]) == [str(row) for row in range(60)]
    assert list(found["prediction"]) == [str(label) for label in labels]
    assert set(zip(found["model"], found["version"], strict=True)) == {("m", 1)}
    np.testing.assert_allclose(found.filter(like="probability_"), probabilities)
    np.testing.assert_allclose(found["confidence"], probabilities[range(60), labels])
    np.testing.assert_array_equal(found["input_a"], rows.cells[:, 0])
    texts = {0: "v0", 1: "v1", 2: "v2"}
    for row, code in enumerate(rows.cells[:, 1]):
        if np.isnan(code):
            assert pd.isna(found["input_b"][row])
        else:
            assert found["input_b"][row] == texts.get(code, f"new b {row}")


def test_versions_with_other_columns_and_days_are_read_as_one(tmp_path):
    old, old_rows = named_model()
    new, new_rows = named_model(2, sparse_width=50, rule="ovr")
    log = Log(tmp_path)
    log.add(old, old_rows, time=MIDNIGHT - 1)
    log.add(old, old_rows, time=MIDNIGHT)
    log.add(new, new_rows, time=MIDNIGHT, role="canary")
    log.writer.close(60)

    files = f"read_parquet('{tmp_path}/predictions/**/*.parquet', union_by_name = true)"
    query = "select day::text, version, role, count(distinct id), count(sparse_values)"
    assert duckdb.sql(f"{query} from {files} group by all order by all").fetchall() == [
        ("2023-11-14", 1, "production", 60, 0),
        ("2023-11-15", 1, "production", 60, 0),
        ("2023-11-15", 2, "canary", 60, 60),
    ]
    assert len(pd.read_parquet(tmp_path / "predictions")) == 180
    frame = pd.concat(map(pd.read_parquet, tmp_path.glob("predictions/*/*/*.parquet")))
    first = frame[frame["version"] == 2].iloc[0]
    dense = new_rows.sparse.toarray()[0]
    np.testing.assert_array_equal(dense[first["sparse_indices"]], first["sparse_values"])


def test_rows_wait_out_an_outage_and_those_past_the_limit_are_counted(tmp_path):
    model, rows = named_model()
    (tmp_path / "log").write_text("a file in the folder's place")
    log = Log(tmp_path / "log", max_bytes=50_000, flush_seconds=0)
    for _ in range(100):
        log.add(model, rows)
    wait_for(lambda: log.errors)
    assert isinstance(log.errors[0], LogUnavailableError)
    assert not log.writer.add_feedback("m", ids=range(9000), labels=[1] * 9000)

    (tmp_path / "log").unlink()
    wait_for(lambda: sum(log.written) + sum(log.dropped) == 6000)
    log.writer.close(60)
    assert 0 < sum(log.written) == len(pd.read_parquet(tmp_path / "log/predictions")) < 6000


def test_a_fault_in_one_step_does_not_end_the_thread(tmp_path):
    model, rows = named_model()
    log = Log(tmp_path)
    log.add(model, rows, originals=lambda column, positions: 1 / 0)
    wait_for(lambda: log.errors)
    log.add(model, rows)
    log.writer.close(60)
    assert (log.dropped, log.written) == ([60], [60])


def test_writers_share_a_bucket_and_create_none(s3, bucket):
    logs = [Log(f"s3://{bucket}/log") for _ in range(3)]
    for at, log in enumerate(logs):
        assert log.writer.add_feedback("m", ids=[at], labels=[True])
    assert [log.writer.close(60) for log in logs] == [0, 0, 0]
    assert len(LogLocation(f"s3://{bucket}/log").files("feedback", "m")) == 3

    with pytest.raises(LogUnavailableError, match="s3://mistyped/log cannot be written"):
        LogLocation("s3://mistyped/log").check_writable()
    assert "mistyped" not in [each["Name"] for each in s3.list_buckets()["Buckets"]]
