"""What each request of any transport gets: an id, a place in the metrics, and perhaps a line."""

import itertools
import re
import secrets
import time
from collections.abc import Callable
from datetime import UTC, datetime

import msgspec

from ..faults import report_fault
from ..inference.calls import Call
from ..metrics import count_request

_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")


class RequestRecorder:
    def __init__(self, *, access_log: Callable[[str], None] | None) -> None:
        self._access_log = access_log
        self._id_prefix = secrets.token_hex(6).encode()
        self._id_numbers = itertools.count()

    def request_id(self, given: bytes | None) -> bytes:
        """The caller's own if it is a plain token, or else a new one."""
        if given and _REQUEST_ID.fullmatch(given):
            return given
        return b"%b-%x" % (self._id_prefix, next(self._id_numbers))

    def record(
        self, request_id: bytes, route: str, status: int, started: float, call: Call | None
    ) -> None:
        """`status` is HTTP's, and `started` is a reading of `time.perf_counter`."""
        seconds = time.perf_counter() - started
        try:
            if call and call.model and not call.question.is_trial:
                count_request(route, status, seconds, call.model.name, call.model.version)
            else:
                count_request(route, status, seconds)
        except Exception as error:
            report_fault("metrics", error)
        if self._access_log:
            self._access_log(_access_line(request_id, route, status, seconds, call))


def _access_line(
    request_id: bytes, route: str, status: int, seconds: float, call: Call | None
) -> str:
    entry = {
        "time": datetime.now(UTC),
        "request_id": request_id.decode(),
        "route": route,
        "status": status,
        "ms": round(1000 * seconds, 3),
        "model": None,
        "rows": None,
    }
    if call and call.model:
        entry["model"] = call.model.tag
        entry["rows"] = call.row_count
    return msgspec.json.encode(entry).decode() + "\n"
