"""One small table, ways to save it, and what the commands make of the saved file."""

import csv
import io
from pathlib import Path

from helpers import people

from svmserve.tables.dataset import Roles, read_training
from svmserve.tables.table import ReadOptions

TABLE = people(60).drop(columns="id")
CSV = TABLE.to_csv(index=False)


def save(content, name="t.csv"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        content = content.encode()
    Path(name).write_bytes(content)
    return name


def learn(source, roles=None, **options):
    return read_training(source, roles or Roles(), ReadOptions(**options))


def score(cli, source, *options, model="churn", column="prediction"):
    """One column of the output, in which no row may have an error."""
    result = cli("score", model, source, *options)
    assert result.code == 0, result.err
    return [row[column] for row in csv.DictReader(io.StringIO(result.out))]
