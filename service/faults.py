"""Faults that a worker outlives. Each shows in the log and in `svmserve_faults_total`."""

import logging
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress

from ..errors import SvmserveError
from .metrics import FAULTS

_REMINDER_SECONDS = 600  # a fault that lasts is logged again this often
_MAX_REMEMBERED = 4096

_quiet_until: dict[str, float] = {}  # by message

log = logging.getLogger(__name__)


def report_fault(part: str, fault: Exception | str) -> None:
    """`part` names what is in trouble, such as the store or the shadow."""
    _log_unless_recent(f"Trouble with the {part}: {describe(fault)}")
    with suppress(OSError, ValueError):  # the metrics' own files may be the trouble
        FAULTS.labels(part).inc()


def describe(fault: Exception | str) -> str:
    """The text of an unforeseen exception is left out, since it may quote a caller's values."""
    if isinstance(fault, str | SvmserveError | OSError):
        return str(fault)
    frames = "".join(traceback.format_tb(fault.__traceback__))
    return f"{type(fault).__name__}\n{frames}"


def repeat_in_background(part: str, step: Callable[[], None], *, pause: float) -> None:
    """Call `step` for the rest of the process's life, on a thread that no error ends."""

    def repeat() -> None:
        while True:
            time.sleep(pause)
            try:
                step()
            except Exception as error:
                report_fault(part, error)

    threading.Thread(target=repeat, name=f"svmserve-{part}", daemon=True).start()


def _log_unless_recent(message: str) -> None:
    now = time.monotonic()
    if now < _quiet_until.get(message, now):
        return
    if len(_quiet_until) >= _MAX_REMEMBERED:
        _quiet_until.clear()
    _quiet_until[message] = now + _REMINDER_SECONDS
    log.error("%s", message)
