"""The files that a job reads, which must stay as they were when it began."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..errors import InputError
from ..models.columns.schema import Schema
from ..tables.inputs import STANDARD_STREAM, InputFile, list_files, locate_path
from ..tables.reader import Reader
from ..tables.sources import open_table
from ..tables.table import Piece, ReadOptions, Table

_STANDARD_INPUT = 0  # its file descriptor


class Task(NamedTuple):
    """One piece to score. Its `done` is the share of the whole job that has been read."""

    file_index: int
    reader: Reader
    piece: Piece


class Inputs:
    def __init__(self, source: str) -> None:
        self.files = list_files(source)
        self.identities = [file.identity() for file in self.files]

    def tasks(
        self,
        schema: Schema,
        options: ReadOptions,
        *,
        keep: Sequence[str],
        to_pass_on: Callable[[Table], Sequence[str]],
    ) -> Iterator[Task]:
        """At least one task, since even an output with no rows has its columns."""
        is_empty = True
        for index, file in enumerate(self.files):
            with open_table(file, options, schema, kept=keep) as table:
                reader = Reader.match(schema, table, to_pass_on(table))
                for piece in table.pieces([*reader.positions, *reader.kept]):
                    is_empty = False
                    done = (index + piece.done) / len(self.files)
                    yield Task(index, reader, replace(piece, done=done))
        if is_empty:
            yield Task(index, reader, Piece.empty(table.sparse))

    def check_unchanged(self, file_index: int) -> None:
        file = self.files[file_index]
        identity = self.identities[file_index]
        if identity is not None and file.identity() != identity:
            raise InputError(f"{file.name} changed while it was being scored: run the job again.")

    def check_all_unchanged(self) -> None:
        for index in range(len(self.files)):
            self.check_unchanged(index)

    def check_apart_from(self, output: str) -> None:
        if output != STANDARD_STREAM and any(_is_same(file, output) for file in self.files):
            raise InputError(f"The output {output} is also an input: choose another path.")


def _is_same(file: InputFile, output: str) -> bool:
    """By name, through a link, or as the file behind standard input."""
    output_system, output_path = locate_path(output)
    source: int | str = _STANDARD_INPUT
    if file.path != STANDARD_STREAM:
        system, source = locate_path(file.path)
        if (system, source) == (output_system, output_path):
            return True
    try:
        return os.path.samestat(os.stat(source), os.stat(output_path))  # noqa: PTH116
    except OSError:
        return False
