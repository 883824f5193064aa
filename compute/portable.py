"""Compile for every level of x86-64, so that an image starts at once on any processor.

numba fixes its target at import, so each level has a process of its own. That process is told what
to compile and runs none of it, since this processor may lack the level's instructions.
"""

import os
import pickle
import subprocess
import sys
from importlib import import_module
from typing import Any

from .compiler import ROUTINES
from .processor import LEVEL, LEVELS


def compile_for_every_level() -> None:
    """Cache for each level whatever this process has called. Only x86-64 has levels."""
    if LEVEL is None:
        return
    wanted = [
        (routine.__module__, routine.__name__, signature)
        for routine in ROUTINES
        for signature in routine.signatures
    ]
    # One after another, since each rewrites the index that all the levels share.
    for level in LEVELS:
        environment = os.environ | {"NUMBA_CPU_NAME": level, "NUMBA_CPU_FEATURES": ""}
        command = [sys.executable, "-m", __name__]
        subprocess.run(command, input=pickle.dumps(wanted), env=environment, check=True)


def _compile(wanted: list[tuple[str, str, Any]]) -> None:
    for module, name, signature in wanted:
        getattr(import_module(module), name).compile(signature)


if __name__ == "__main__":
    _compile(pickle.load(sys.stdin.buffer))
