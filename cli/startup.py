"""Every change that the command makes to its own process. The library makes none."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .output import printable

# Imports make many objects and no garbage. Collecting them costs a tenth of a short command.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def prepare_process() -> None:
    os.environ["BENTOML_DO_NOT_TRACK"] = "true"
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our own threads fill the cores
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)

    # Python leaves a stream as None if the caller has closed it.
    if sys.stdout is None:
        sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115
    if sys.stderr is None:
        sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]

    log = logging.getLogger("svmserve")
    log.setLevel(logging.INFO)
    log.handlers = [_ToStderr()]


@contextmanager
def without_pandas() -> Iterator[None]:
    """pyarrow and scikit-learn import pandas if they can, which doubles the time of a small job."""
    finder = _NoPandas()
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name, name=name)


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a progress bar puts its own stream there.
        print(printable(record.getMessage()), file=sys.stderr)
