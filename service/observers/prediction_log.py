"""Hands answers and feedback to the prediction log, whose own thread does all the work."""

import time
from functools import partial

from ...monitoring.log.entries import Predicted
from ...monitoring.log.location import LogLocation
from ...monitoring.log.writer import LogWriter
from .. import metrics
from ..faults import report_fault
from ..inference.errors import BusyError, InvalidError
from ..inference.observers import Answered
from ..rows.envelope import Feedback, RowId

_CLOSING_SECONDS = 5
_BYTES_PER_ID = 80  # as a Python string, beyond its text in the request
_BYTES_PER_CALL = 300  # the objects that hold its body

_report = partial(report_fault, "prediction log")


class PredictionLog:
    def __init__(self, location: str) -> None:
        self._writer = LogWriter(
            LogLocation(location),
            on_written=metrics.LOGGED_ROWS.inc,
            on_dropped=metrics.DROPPED_ROWS.inc,
            on_error=_report,
        )

    def start(self) -> None:
        self._writer.start()

    def close(self) -> None:
        unwritten_rows = self._writer.close(_CLOSING_SECONDS)
        if unwritten_rows:
            _report(f"{unwritten_rows} rows were still unwritten at shutdown.")

    def new_ids(self, count: int) -> list[str]:
        return self._writer.id_maker.make(count)

    def observe(self, answered: Answered) -> None:
        ids: list[RowId] = []
        for call in answered.calls:
            ids += call.ids or ()
        if not ids:
            return
        answer = answered.answer
        overhead = len(ids) * _BYTES_PER_ID + len(answered.calls) * _BYTES_PER_CALL
        entry = Predicted(
            model=answer.model,
            rows=answered.rows,
            labels=answer.labels,
            role=answered.route.role,
            time=time.time(),
            originals=answered.inputs.originals(answer.model.schema),
            held_bytes=answered.inputs.size + overhead,
            ids=ids,
            probabilities=answer.probabilities,
        )
        self._writer.add(entry)

    def add_feedback(self, name: str, feedback: Feedback) -> None:
        ids = feedback.ids
        labels = feedback.labels
        if len(ids) != len(labels):
            raise InvalidError(
                f"Give one label for each id: the request has {len(labels)} for {len(ids)}."
            )
        if ids and not self._writer.add_feedback(name, ids=ids, labels=labels):
            raise BusyError("The log is full: try again shortly.")
