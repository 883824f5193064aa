"""What every suite needs: the peers' environments, timers, and rows of ratios."""

import json
import os
import statistics
import subprocess
import sys
import time
import venv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

PEERS = Path(__file__).parent / "peers"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "svmserve-benchmarks"
SVMSERVE = Path(sys.executable).with_name("svmserve")


@dataclass(frozen=True)
class Row:
    """One comparison. Times are in seconds."""

    case: str
    ours: float
    peers: dict[str, float]
    note: str = ""

    @property
    def ratio(self):
        return min(self.peers.values()) / self.ours

    def __str__(self):
        fastest = min(self.peers, key=self.peers.get)
        theirs = f"{duration(self.peers[fastest])} ({fastest})"
        return (
            f"| {self.case} | {duration(self.ours)} | {theirs} | {self.ratio:.1f}x | {self.note} |"
        )


def duration(seconds):
    if seconds >= 1:
        unit = "s"
    elif seconds >= 1e-3:
        unit = "ms"
    else:
        unit = "µs"
    factor = {"s": 1, "ms": 1e3, "µs": 1e6}[unit]
    return f"{float(f'{seconds * factor:.3g}'):g} {unit}"


def geometric_mean(title, rows):
    mean = statistics.geometric_mean(row.ratio for row in rows)
    return f"| **{title}, geometric mean** | | | **{mean:.1f}x** | |"


@cache
def python_of(peer):
    """The interpreter of a peer's own environment, which is made on first use."""
    home = CACHE / peer
    wanted = (PEERS / f"{peer}.txt").read_text()
    python = home / "bin" / "python"
    receipt = home / "installed.txt"
    if not receipt.exists() or receipt.read_text() != wanted:
        venv.create(home, symlinks=True, with_pip=True)
        run(python, "-m", "pip", "install", "--quiet", "-r", PEERS / f"{peer}.txt")
        receipt.write_text(wanted)
    return python


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr[-3000:]}")
    return done.stdout


def ask_peer(peer, task, **arguments):
    """Run a function of peers/tasks.py in a peer's environment."""
    output = run(python_of(peer), PEERS / "tasks.py", task, json.dumps(arguments, default=str))
    return json.loads(output.splitlines()[-1])


def time_command(*command, repeats=3):
    """The best wall time of a whole command, and its peak memory in MB."""
    times = []
    peak = 0
    while len(times) < repeats and sum(times) < 20:
        # A small parent, since a child's peak memory starts from its parent's.
        seconds, kilobytes = run(sys.executable, "-S", "-c", _MEASURE, *command).split()
        times.append(float(seconds))
        peak = max(peak, int(kilobytes) / 1024)
    return min(times), peak


_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def settle():
    """Let the threads of the last measurement stop spinning."""
    time.sleep(0.3)
