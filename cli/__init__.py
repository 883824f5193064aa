"""The `svmserve` command: it parses, calls and prints.

This module imports next to nothing, so that Ctrl-C is quiet from the start. Each command imports
what it needs when it runs, so that `--help` and `list` start at once.
"""

import atexit
import os
import signal
import sys
from types import FrameType

INTERRUPTED = 130


def main() -> None:
    was_interrupted = False
    has_given_up = False

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal was_interrupted
        was_interrupted = True
        raise KeyboardInterrupt

    def end_at_once() -> None:
        """Tearing the interpreter down would crash a thread that is still inside LLVM."""
        if has_given_up:
            os._exit(INTERRUPTED)

    atexit.register(end_at_once)  # the first to be registered is the last to run
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, interrupt)
    try:
        from .commands import run
        from .startup import prepare_process

        prepare_process()
        run()
    except BaseException:
        # A library that is interrupted while it is imported may raise an error of its own.
        if was_interrupted:
            has_given_up = True
            sys.exit(INTERRUPTED)
        raise
