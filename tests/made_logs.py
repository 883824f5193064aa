"""Prediction logs that are written without a server, at any time that a test likes."""

from datetime import UTC, datetime

import numpy as np

from svmserve.monitoring.log.location import LogLocation, split_into_files
from svmserve.monitoring.log.records import feedback_table, prediction_table, to_parquet
from svmserve.tables.reader import read_rows

DAY = 86_400
START = datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp()


def log_rows(log, predictor, table, time=START, role="production"):
    """Log the predictor's answers for a sparse matrix, or a data frame that has an `id` column."""
    model = predictor.model
    rows = read_rows(model.schema, table)
    ids = getattr(table, "id", range(len(rows)))
    logged = prediction_table(
        model,
        rows,
        times=np.broadcast_to(time, len(rows)),
        ids=list(map(str, ids)),
        roles=[role] * len(rows),
        labels=model.scorer.labels(rows),
        probabilities=None,
        originals=lambda column, positions: table[column].iloc[positions].tolist(),
    )
    _write(log, "predictions", model.name, logged)


def log_feedback(log, name, ids, labels, time=START):
    _write(log, "feedback", name, feedback_table(time=time, ids=list(ids), labels=list(labels)))


def _write(log, kind, name, table):
    for path, part in split_into_files(kind, name, table):
        LogLocation(log).write(path, to_parquet(part))
