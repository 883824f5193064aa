"""The labelled rows of a log as a table to train on, alone or after those of a file."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..compute.arrays import Array, Ints
from ..errors import InputError
from ..models.columns.schema import Schema
from ..models.columns.spelling import Label, normal_spelling
from ..models.model import Model
from ..tables.cells.conversion import as_text, from_values
from ..tables.collect import join, parse_all
from ..tables.dataset import Roles
from ..tables.names import listed
from ..tables.reader import Reader
from ..tables.sources import open_table, parts_of
from ..tables.table import ReadOptions
from .labels import NO_LABEL, LabelFile, Labels, hash_ids, label_meanings, read_labels
from .log.location import LogLocation
from .log.reader import map_tables, rows_of, sparse_features
from .log.records import INPUT_PREFIX, TIME, input_columns, input_names
from .periods import start_of

_ROUNDING = 1e-6  # a number may have passed through float32 on its way to a server

log = logging.getLogger(__name__)


class Examples(NamedTuple):
    """A table that has the target, or sparse rows and their labels, and how to read them."""

    data: Any
    labels: pa.Array | None
    roles: Roles
    reading: ReadOptions


def read_examples(
    model: Model,
    log_location: str | Path,
    roles: Roles,
    reading: ReadOptions,
    *,
    earlier: Any,
    labels: Any,
    id_column: str,
    since: str | None,
) -> Examples:
    """`earlier` is any labelled table to put first, and `labels` any table of labels by id."""
    schema = model.schema
    if roles.target not in (None, schema.target):
        raise InputError(f"The labels of this log are those of {schema.target!r}.")
    location = LogLocation(log_location)
    start = start_of(since)
    file = None
    if labels is not None:
        plainly = ReadOptions(missing=reading.missing)
        file = LabelFile(source=labels, id_column=id_column, target=schema.target, reading=plainly)
    known = read_labels(location, model.name, since=start, file=file)
    table = _logged_part(model, location, known, start)
    if earlier is not None:
        parts = list(_file_parts(model, earlier, reading, id_column))
        if parts:
            table = _joined([_not_in_log(model, _joined(parts), table), table])

    roles = replace(
        roles,
        weight=_if_logged(roles.weight, schema, "weights"),
        group=_if_logged(roles.group, schema, "groups"),
    )
    reading = ReadOptions(missing=reading.missing)
    classes = _as_classes(table["label"].combine_chunks(), model.classes)
    if schema.sparse_width:
        return Examples(sparse_features(table, schema.sparse_width), classes, roles, reading)
    columns = {name: table[INPUT_PREFIX + name] for name in schema.names}
    if roles.time is not None:  # if it is no input, the time of the request stands in for it
        columns.setdefault(roles.time, table["time"].cast(pa.int64()))
    return Examples(pa.table({**columns, schema.target: classes}), None, roles, reading)


def _if_logged(column: str | None, schema: Schema, role: str) -> str | None:
    if column is None or column in schema.names:
        return column
    log.info("The log lacks the column %r, so the rows have no %s.", column, role)
    return None


def _logged_part(
    model: Model, location: LogLocation, known: Labels, since: datetime | None
) -> pa.Table:
    """The last row of each labelled id, since a repeat could land on both sides of a fold."""
    inputs = input_names(model.schema)
    texts = pa.array(known.texts, pa.string())

    def labelled(table: pa.Table) -> pa.Table:
        codes = known.find(table["id"])
        rows = np.flatnonzero(codes != NO_LABEL)
        return table.take(rows).append_column("label", texts.take(codes[rows]))

    parts = []
    unfit = 0
    for part in map_tables(labelled, location, "predictions", model.name, since):
        if set(inputs) <= set(part.column_names):
            parts.append(part.select(["time", "id", "label", *inputs]))
        else:
            unfit += part.num_rows
    if unfit:
        log.info("Labelled rows left out, as their version lacked a column: %d.", unfit)
    if not any(part.num_rows for part in parts):
        raise InputError(
            f"{location.name} has no labelled rows for {model.tag}: "
            "send feedback, or give a file of labels."
        )
    table = _joined(parts).sort_by("time")
    return table.take(_last_of_each(_id_hashes(table)))


def _last_of_each(hashes: Array) -> Ints:
    _, from_end = np.unique(hashes[::-1], return_index=True)
    return np.sort(len(hashes) - 1 - from_end)


def _not_in_log(model: Model, rows: pa.Table, logged: pa.Table) -> pa.Table:
    """Without the rows that the log has again, with the same id and the same inputs.

    The id alone would not show that, as a file and a caller may each count their rows from 1.
    """
    _, candidates, twins = np.intersect1d(_id_hashes(rows), _id_hashes(logged), return_indices=True)
    if not len(candidates):
        return rows
    own_cells = rows_of(model, rows.take(candidates)).cells
    logged_cells = rows_of(model, logged.take(twins)).cells
    is_same = np.isclose(own_cells, logged_cells, rtol=_ROUNDING, atol=0, equal_nan=True)
    repeats = candidates[is_same.all(axis=1)]
    if len(repeats):
        log.info("Rows of the file that the log has too, and which count once: %d.", len(repeats))
    return rows.take(np.delete(np.arange(rows.num_rows), repeats))


def _id_hashes(table: pa.Table) -> Array:
    return hash_ids(table["id"].combine_chunks())


def _file_parts(
    model: Model, source: Any, reading: ReadOptions, id_column: str
) -> Iterator[pa.Table]:
    """A file's rows as the log would hold them, so that its own notation is left behind."""
    schema = model.schema
    for part in parts_of(source):
        with open_table(part, reading, schema) as table:
            keep = [schema.target]
            has_ids = normal_spelling(id_column) in map(normal_spelling, table.names)
            if has_ids:
                keep.append(id_column)
            reader = Reader.match(schema, table, keep=keep)
            chunks = parse_all(table, reader.wanted)
        for chunk in chunks:
            parsed = reader.convert(chunk, allow_blank=True)
            if parsed.errors:
                raise InputError(f"{table.source}: {next(iter(parsed.errors.values()))}.")
            ids = pa.nulls(len(parsed.rows), pa.string())
            if has_ids:
                ids = as_text(chunk.columns[reader.kept[1]])
            yield pa.table(
                {
                    "time": pa.array(np.zeros(len(parsed.rows), np.int64), TIME),
                    "id": ids,
                    "label": as_text(chunk.columns[reader.kept[0]]),
                    **input_columns(schema, parsed.rows, partial(reader.originals, chunk)),
                }
            )


def _joined(parts: Sequence[pa.Table]) -> pa.Table:
    """Versions may differ in the type of a column."""
    names = parts[0].column_names
    return pa.table({name: join([part[name].combine_chunks() for part in parts]) for name in names})


def _as_classes(texts: pa.Array, classes: Sequence[Label]) -> pa.Array:
    """Labels in the spelling and the type of the model's classes, which its callers expect."""
    encoded = texts.dictionary_encode()
    meanings, places = label_meanings(encoded.dictionary.to_pylist(), classes)
    new: list[Any] = meanings[1 + len(classes) :]
    if new:
        log.info("The labels add these classes: %s.", listed(new))
    if not any(isinstance(label, str) for label in classes):
        with suppress(ValueError):
            new = [_as_number(text) for text in new]
    values = from_values([None, *classes, *new])
    return values.take(places[encoded.indices.fill_null(NO_LABEL).to_numpy()])


def _as_number(text: str) -> float:
    if text.strip().lstrip("-").isdecimal():
        return int(text)
    return float(text)
