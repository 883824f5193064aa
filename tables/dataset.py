"""Whole tables with labels, read to train a model or to test one."""

import hashlib
import logging
import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pyarrow as pa

from ..compute.arrays import Floats, Ints
from ..errors import InputError
from ..models.columns.rows import Rows
from ..models.columns.schema import Schema
from ..models.columns.spelling import Label
from .cells.conversion import distinct
from .cells.dates import moments
from .cells.guessing import LEARNERS
from .cells.labels import BLANK, UNKNOWN, learn_labels, match_labels
from .cells.learned import BadCellError
from .cells.numbers import numbers
from .collect import WholeTable, join, parse_all, read_whole, with_vector_files
from .inputs import InputFile, is_path
from .learning import learn_dense, learn_sparse, told_apart
from .names import find_column, find_target, own_name, places_of
from .reader import ParsedRows, Reader
from .sources import open_table, parts_of
from .table import ReadOptions, Table

_MOST_UNKNOWN_LABELS = 0.1  # past this share of the rows, the file has other classes altogether
_LISTED_CLASSES = 8
_LISTED_LABELS = 20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Roles:
    """What the user has said about the columns of a training table."""

    target: str | None = None
    _: KW_ONLY
    drop: Sequence[str] = ()
    number: Sequence[str] = ()
    category: Sequence[str] = ()
    text: Sequence[str] = ()
    date: Sequence[str] = ()
    vector: Sequence[str] = ()  # a name, or the path of a .npy file with a vector for each row
    weight: str | None = None
    group: str | None = None
    time: str | None = None


@dataclass(frozen=True, kw_only=True)
class Dataset:
    schema: Schema
    rows: Rows
    labels: Ints  # indices of `classes`; in a test set, negative for a class that the model lacks
    classes: tuple[Label, ...]
    weights: Floats | None = None
    groups: Ints | None = None
    times: Floats | None = None
    asked_for: frozenset[str] = frozenset()  # the columns whose kind the user gave
    facts: dict[str, Any] = field(default_factory=dict)  # for the model's card


def read_training(source: Any, roles: Roles, options: ReadOptions, labels: Any = None) -> Dataset:
    """Learn a schema from a table, and read the table by it."""
    whole = read_whole(source, options, roles.target, labels)
    return dataset_of(whole, source, roles, options, has_labels=labels is not None)


def dataset_of(
    whole: WholeTable, source: Any, roles: Roles, options: ReadOptions, *, has_labels: bool
) -> Dataset:
    """With `has_labels`, the target is the last column."""
    table = whole.table
    target = len(table.names) - 1 if has_labels else find_target(table, roles.target)
    whole, vector_names = with_vector_files(whole, roles.vector)
    roles = replace(roles, vector=vector_names)
    table = whole.table
    kinds = _kinds(table, roles)
    classes, codes = _classes(whole, target, exact=kinds.get(target) == "category")
    labelled = _labelled(codes, table.source)
    if len(labelled) < len(codes):
        whole = whole.take(labelled)

    set_aside = _set_aside(whole, roles)
    if target in set_aside:
        raise InputError(f"The target {table.names[target]!r} cannot also be {set_aside[target]}.")
    if roles.time and find_column(roles.time, table) == target:
        raise InputError(f"The target {table.names[target]!r} cannot also be the time.")
    weights = _weights(whole, roles.weight)
    if whole.sparse is None:
        inputs = learn_dense(whole, options, target=target, kinds=kinds, left_out=set_aside)
    else:
        inputs = learn_sparse(whole, whole.sparse, target=target)

    names = told_apart(table.names)
    facts = {
        "file": PurePath(_name_of(source)).name if is_path(source) else None,
        "sha256": _digest(source, inputs.rows, codes),
        "rows": len(labelled),
        "blank_labels": len(codes) - len(labelled),
        "passed_over": whole.passed_over,
        "missing_cells": _missing_cells(inputs.schema, inputs.rows),
        "left_out": {names[at]: reason for at, reason in sorted(inputs.left_out.items())},
    }
    _log_passed_over(whole.passed_over, source)
    return Dataset(
        schema=inputs.schema,
        rows=inputs.rows,
        labels=codes[labelled],
        classes=classes,
        weights=weights,
        groups=_groups(whole, roles.group),
        times=_times(whole, roles.time),
        asked_for=frozenset(table.names[position] for position in kinds),
        facts=facts,
    )


def read_test(
    source: Any, schema: Schema, classes: Sequence[Label], options: ReadOptions
) -> Dataset:
    """Read labelled rows by a model's schema."""
    parts: list[ParsedRows] = []
    labels = []
    for part in parts_of(source):
        with open_table(part, options, schema) as table:
            reader = Reader.match(schema, table, keep=[schema.target])
            chunks = parse_all(table, reader.wanted)
        for chunk in chunks:
            parsed = reader.convert(chunk, allow_blank=True)  # as training does
            if parsed.errors:
                raise InputError(f"{table.source}: {next(iter(parsed.errors.values()))}.")
            parts.append(parsed)
            labels.append(chunk.columns[reader.kept[0]])

    rows = Rows.concatenate([parsed.rows for parsed in parts])
    if not len(rows):
        raise InputError(f"{_name_of(source)} has no rows.")
    missing = table.notation.missing
    test = with_labels(schema, rows, join(labels), classes, _name_of(source), missing)
    test.facts["passed_over"] = sum(parsed.passed_over for parsed in parts)
    _log_passed_over(test.facts["passed_over"], source)
    return test


def with_labels(
    schema: Schema,
    rows: Rows,
    labels: pa.Array,
    classes: Sequence[Label],
    source: str,
    missing: Sequence[str] = (),
) -> Dataset:
    if len(labels) != len(rows):
        raise InputError(f"There are {len(rows):,} rows and {len(labels):,} labels.")
    codes, unknown = match_labels(labels, classes, (*schema.missing, *missing))
    if np.count_nonzero(codes == UNKNOWN) > _MOST_UNKNOWN_LABELS * len(codes):
        known = ", ".join(map(repr, classes[:_LISTED_CLASSES]))
        raise InputError(f"{source} has the label {unknown[0]!r}; the model knows {known}.")
    labelled = _labelled(codes, source)
    facts = {
        "blank_labels": len(codes) - len(labelled),
        "passed_over": 0,
        "unknown_labels": unknown[:_LISTED_LABELS],
    }
    return Dataset(
        schema=schema,
        rows=rows[labelled],
        labels=codes[labelled],
        classes=tuple(classes),
        facts=facts,
    )


def _name_of(source: Any) -> str:
    if is_path(source):
        return InputFile(os.fspath(source)).name
    return "the data"


def _kinds(table: Table, roles: Roles) -> dict[int, str]:
    """The kind that the user gave each of some columns, by position."""
    kinds: dict[int, str] = {}
    for kind in LEARNERS:
        for name in getattr(roles, kind):
            given = kinds.setdefault(find_column(name, table), kind)
            if given != kind:
                raise InputError(f"The column {name!r} cannot be both a {given} and a {kind}.")
    return kinds


def _classes(whole: WholeTable, target: int, exact: bool) -> tuple[tuple[Label, ...], Ints]:
    table = whole.table
    try:
        return learn_labels(
            whole.columns[target], typed=table.typed, exact=exact, missing=table.notation.missing
        )
    except BadCellError as error:
        raise whole.cell_error(error.row, target, str(error)) from None


def _labelled(codes: Ints, source: str) -> Ints:
    rows = np.flatnonzero(codes != BLANK)
    if not len(rows):
        raise InputError(f"{source} has no rows with a label.")
    return rows


def _set_aside(whole: WholeTable, roles: Roles) -> dict[int, str]:
    """The columns that the user has made something other than inputs, with what they are."""
    table = whole.table
    set_aside: dict[int, str] = {}
    for name in roles.drop:
        (positions,) = places_of([own_name(name, table)], table.names, table.source)
        set_aside |= dict.fromkeys(positions, "dropped")
    if roles.weight:
        set_aside[find_column(roles.weight, table)] = "the weights"
    if roles.group:
        set_aside[find_column(roles.group, table)] = "the groups"
    return set_aside


def _weights(whole: WholeTable, name: str | None) -> Floats | None:
    if not name:
        return None
    position = find_column(name, whole.table)
    weights = numbers(whole.columns[position], whole.table.notation).values
    bad_rows = np.flatnonzero(~(weights >= 0))
    if len(bad_rows):
        raise whole.cell_error(int(bad_rows[0]), position, "a weight must be a number from 0 up")
    return weights


def _groups(whole: WholeTable, name: str | None) -> Ints | None:
    if not name:
        return None
    _, places = distinct(whole.columns[find_column(name, whole.table)])
    return places


def _times(whole: WholeTable, name: str | None) -> Floats | None:
    if not name:
        return None
    position = find_column(name, whole.table)
    try:
        times = moments(whole.columns[position], whole.table.notation)
    except BadCellError as error:
        raise whole.cell_error(error.row, position, str(error)) from None
    blanks = np.flatnonzero(np.isnan(times))
    if len(blanks):
        raise whole.cell_error(int(blanks[0]), position, "every row needs a time")
    return times


def _missing_cells(schema: Schema, rows: Rows) -> dict[str, int]:
    counts = np.count_nonzero(np.isnan(schema.gauges(rows)), axis=0).tolist()
    return {name: count for name, count in zip(schema.names, counts, strict=True) if count}


def _log_passed_over(rows: int, source: Any) -> None:
    if rows:
        name = _name_of(source)
        log.info("Rows of %s passed over as totals, notes or repeated headers: %d.", name, rows)


def _digest(source: Any, rows: Rows, labels: Ints) -> str:
    """The hash of a local file as `sha256sum` gives it, or else of the rows as they were read."""
    if is_path(source) and not InputFile(os.fspath(source)).is_download and Path(source).is_file():
        with Path(source).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    arrays = [labels, rows.cells]
    if rows.sparse is not None:
        arrays = [labels, rows.sparse.indptr, rows.sparse.indices, rows.sparse.data]
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    if rows.texts is not None:
        digest.update("".join(rows.texts.flat).encode())
    return digest.hexdigest()
