"""Results go to standard output and progress to standard error. Users' text stays text."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeAlias

import msgspec

ShowProgress: TypeAlias = Callable[[str, float], None]  # takes a stage, and the share that is done

_NEARLY_DONE = 0.999  # at 1, Rich would stop the clock although another stage may follow


def printable(text: str) -> str:
    """`text` with its control characters spelt out, so that it cannot drive the terminal."""
    if text.isprintable():
        return text
    return "".join(map(_printable_character, text))


def _printable_character(character: str) -> str:
    if character.isprintable():
        return character
    return character.encode("unicode_escape").decode()


def say(text: str = "") -> None:
    print(printable(text))


def print_json(content: Any) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(content)) + b"\n")


def print_table(rows: Iterable[Sequence[object]], indent: int = 0) -> None:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        line = "  ".join(map(str.ljust, row, widths))
        print(" " * indent + line.rstrip())


def announce(name: str, version: int, outcome: str, as_json: bool, **more: object) -> None:
    """Say what became of a version. JSON has `more` in place of the `outcome`."""
    if as_json:
        print_json({"model": name, "version": version, **more})
    else:
        say(f"{name}:{version} {outcome}.")


def percent(share: float | None) -> str:
    if share is None:
        return "-"
    return f"{share:.2%}"


def number(value: float | str | None) -> str:
    if value is None:
        return "-"
    if isinstance(value, str):
        return value
    return f"{value:.4g}"


def progress_bar() -> AbstractContextManager[ShowProgress]:
    """A bar on a terminal. Elsewhere, one line as each stage begins."""
    if sys.stderr.isatty():
        return _terminal_bar()
    begun: set[str] = set()

    def show(stage: str, done: float) -> None:
        if stage not in begun:
            begun.add(stage)
            print(f"{stage}...", file=sys.stderr)

    return nullcontext(show)


@contextmanager
def _terminal_bar() -> Iterator[ShowProgress]:
    from rich.console import Console  # Rich would slow every command that shows no bar
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=1)

        def show(stage: str, done: float) -> None:
            bar.update(task, description=stage, completed=min(done, _NEARLY_DONE))

        yield show
