"""numba's cache, on a package of three tiny functions and in a new process each time."""

import os
import subprocess
import sys

import pytest

from svmserve.compute.compiler import reachable_modules
from svmserve.compute.processor import LEVEL

HEADER = "from svmserve.compute.compiler import compiled\n"
SOURCES = {
    "__init__": "",
    "callee": HEADER + "@compiled\ndef one():\n    return 1\n",
    "caller": HEADER + "from .callee import one\n@compiled\ndef two():\n    return one() + 1\n",
    "other": HEADER + "@compiled\ndef nine():\n    return 9\n",
}
PROGRAM = """
from tiny.caller import two
from tiny.other import nine
print(two(), nine(), *[each.__name__ for each in (two, nine) if each.stats.cache_misses])
"""


def answers_and_compilations(folder, program=PROGRAM, **target):
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")} | target
    command = [sys.executable, "-B", "-c", program]
    return subprocess.check_output(command, cwd=folder, env=env, text=True).strip()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "tiny").mkdir()
    for name, source in SOURCES.items():
        (tmp_path / "tiny" / f"{name}.py").write_text(source)
    assert answers_and_compilations(tmp_path) == "2 9 two nine"
    return tmp_path


def test_an_edit_recompiles_its_callers_and_nothing_else(folder):
    (folder / "tiny" / "callee.py").write_text(SOURCES["callee"].replace("1", "5"))
    assert answers_and_compilations(folder) == "6 9 two"


def test_a_damaged_cache_is_compiled_again_and_mended(folder):
    (index,) = folder.rglob("caller*.nbi")
    index.write_bytes(b"")
    (entry,) = folder.rglob("other*.nbc")
    content = bytearray(entry.read_bytes())
    content[len(content) // 8] ^= 1
    entry.write_bytes(content)
    assert answers_and_compilations(folder) == "2 9 two nine"
    assert answers_and_compilations(folder) == "2 9"


def test_a_cache_that_cannot_be_written_is_still_read(folder):
    # Permissions would not stop root.
    read_only = """
import errno, tempfile
def refuse(*_, **__):
    raise OSError(errno.EROFS, "Read-only file system")
tempfile.TemporaryFile = refuse
"""
    assert answers_and_compilations(folder, read_only + PROGRAM) == "2 9"


@pytest.mark.skipif(LEVEL is None, reason="only x86-64 has levels")
def test_portable_code_serves_another_processor(folder):
    portably = "from svmserve.compute import portable; portable.compile_for_every_level()"
    answers_and_compilations(folder, PROGRAM + portably)
    features = "+cx16,+popcnt,+sahf,+sse3,+sse4.1,+sse4.2,+ssse3"
    nehalem = {"NUMBA_CPU_NAME": "nehalem", "NUMBA_CPU_FEATURES": features}
    assert answers_and_compilations(folder, **nehalem) == "2 9"
    assert answers_and_compilations(folder, NUMBA_CPU_NAME="generic") == "2 9 two nine"


def test_the_scorers_code_depends_on_no_solver():
    from svmserve.models.svm import expansion

    reached = reachable_modules(expansion.__name__)
    assert "svmserve.compute.simd" in reached
    assert not [name for name in reached if "training" in name]
