"""The command as a process: signals, and streams that are closed."""

import os
import subprocess
import sys

import pytest
from helpers import SVMSERVE

INTERRUPT_AT_IMPORT = """
import signal, sys
class Interrupter:
    def find_spec(self, name, *_):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                raise {error}
sys.meta_path.insert(0, Interrupter())
from svmserve.cli import main
main()
"""


@pytest.mark.parametrize(
    ("module", "error"), [("click", "KeyboardInterrupt"), ("numpy", "ImportError")]
)
def test_ctrl_c_during_imports_is_quiet(store, module, error):
    code = INTERRUPT_AT_IMPORT.format(module=module, error=error)
    done = subprocess.run([sys.executable, "-c", code, "score", "m", "t.csv"], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")


def test_a_closed_standard_output_is_quiet(store):
    done = subprocess.run(f"{SVMSERVE} list --json >&-", shell=True, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_reader_that_has_left_is_quiet(store):
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    done = subprocess.run([SVMSERVE, "list"], stdout=writing_end, stderr=subprocess.PIPE)
    os.close(writing_end)
    assert (done.returncode, done.stderr) == (1, b"")
