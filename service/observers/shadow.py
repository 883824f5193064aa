"""A shadow version scores copies of production's calls, later and on its own thread."""

import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from prometheus_client import Counter

from ...compute.threads import one_core
from ...errors import SvmserveError
from ...models.columns.spelling import Label, cell_text
from .. import metrics
from ..faults import repeat_in_background
from ..inference.calls import Inputs, Question
from ..inference.limits import Limits
from ..inference.loaded import LoadedModel
from ..inference.observers import Answered
from ..inference.questions import answer_question

_PAUSE_SECONDS = 0.1  # polling spares each call the cost of waking the thread
_MAX_WAITING_BYTES = 1 << 25
_BYTES_PER_COPY = 4096  # beyond its inputs


@dataclass(frozen=True, kw_only=True)
class _Copy:
    shadow: LoadedModel
    inputs: Inputs
    predictions: Sequence[Label]  # production's

    @property
    def size(self) -> int:
        return self.inputs.size + _BYTES_PER_COPY

    def count(self, counter: Counter, rows: int) -> None:
        counter.labels(self.shadow.model.name, self.shadow.model.version).inc(rows)


class ShadowScorer:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._waiting: deque[_Copy] = deque()
        self._waiting_bytes = 0
        self._lock = threading.Lock()

    def start(self) -> None:
        repeat_in_background("shadow", self._compare_waiting, pause=_PAUSE_SECONDS)

    def observe(self, answered: Answered) -> None:
        shadow = answered.route.shadow
        if shadow is None:
            return
        first = 0
        for call in answered.calls:
            last = first + call.row_count
            predictions = answered.answer.predictions[first:last]
            self._offer(_Copy(shadow=shadow, inputs=call.inputs, predictions=predictions))
            first = last

    def _offer(self, copy: _Copy) -> None:
        """A shadow that falls behind skips calls. It never holds one up."""
        with self._lock:
            if self._waiting_bytes < _MAX_WAITING_BYTES:
                self._waiting_bytes += copy.size
                self._waiting.append(copy)
                return
        copy.count(metrics.SHADOW_SKIPPED, len(copy.predictions))

    def _compare_waiting(self) -> None:
        while self._waiting:
            copy = self._waiting.popleft()
            try:
                self._compare(copy)
            finally:
                with self._lock:
                    self._waiting_bytes -= copy.size

    def _compare(self, copy: _Copy) -> None:
        predictions = self._predict(copy)
        if predictions is None or len(predictions) != len(copy.predictions):
            copy.count(metrics.SHADOW_ERRORS, len(copy.predictions))
            return
        pairs = zip(predictions, copy.predictions, strict=True)
        disagreements = [ours for ours, theirs in pairs if cell_text(ours) != cell_text(theirs)]
        copy.count(metrics.SHADOW_DISAGREEMENTS, len(disagreements))
        copy.count(metrics.SHADOW_ROWS, len(predictions))

    def _predict(self, copy: _Copy) -> list[Label] | None:
        """The shadow's classes, or None if it would have refused the call."""
        shadow = copy.shadow
        try:
            self._limits.check_rows(copy.inputs.count_rows(shadow.model.schema), shadow)
            with one_core():
                rows = copy.inputs.read(shadow)
                unusual = shadow.model.inspector.inspect(rows)
                return answer_question(shadow, Question(), rows, unusual).predictions
        except SvmserveError:
            return None
