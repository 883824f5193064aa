"""Results go to standard output and progress to standard error. Users' text stays text."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec


def printable(text: str) -> str:
    """`text` with its control characters spelt out, so that it cannot drive the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def say(text: str = "") -> None:
    print(printable(text))


def print_json(content: Any) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(content)) + b"\n")


def print_table(rows: Iterable[Sequence[object]], indent: int = 0) -> None:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print(" " * indent + "  ".join(map(str.ljust, row, widths)).rstrip())


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.2%}"


def number(value: float | str | None) -> str:
    return "-" if value is None else value if isinstance(value, str) else f"{value:.4g}"


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """A bar on a terminal. Elsewhere, one line as each stage begins."""
    if not sys.stderr.isatty():
        stages: set[str] = set()

        def announce(stage: str, _done: float) -> None:
            if stage not in stages:
                stages.add(stage)
                print(f"{stage}...", file=sys.stderr)

        yield announce
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=1)
        yield lambda stage, done: bar.update(task, description=stage, completed=min(done, 0.999))
