"""Whole tables with labels, read to train a model or to test one."""

import hashlib
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pyarrow as pa

from ..compute.arrays import Floats, Ints, Matrix, is_dense
from ..compute.threads import one_core, parallel_map
from ..errors import InputError
from ..models.columns.schema import Label, Schema, normal_spelling
from .cells.conversion import distinct, numbers
from .cells.guessing import BadCellError, Learned, learn_column
from .cells.labels import BLANK, UNKNOWN, learn_labels, match_labels
from .collect import cell_error, read_all, take_rows
from .formats.header import TARGET_NAMES
from .reader import Reader, find_column
from .sources import is_path, open_table
from .table import Chunk, Piece, ReadOptions, Table

_THREADS_FROM_ROWS = 5000  # on shorter columns, threads would mostly wait for the GIL


@dataclass(frozen=True)
class Roles:
    """What the user has said about the columns of a training table."""

    target: str | None = None
    drop: Sequence[str] = ()
    number: Sequence[str] = ()
    category: Sequence[str] = ()
    weight: str | None = None
    group: str | None = None


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    rows: Matrix
    labels: Ints  # indices of `classes`; in a test set, negative for a class that the model lacks
    classes: tuple[Label, ...]
    weights: Floats | None = None
    groups: Ints | None = None
    facts: dict[str, Any] = field(default_factory=dict)  # for the model's card


def read_training(source: Any, roles: Roles, options: ReadOptions, labels: Any = None) -> Dataset:
    """Learn a schema from a table, and read the table by it."""
    with open_table(source, options, [roles.target] if roles.target else [], labels) as table:
        whole = read_all(table, range(len(table.names)))

    def find(name: str) -> int:
        return find_column(name, table.names, table.source)

    target = len(table.names) - 1 if labels is not None else find_target(table, roles.target)
    classes, codes = learn_labels(
        whole.columns[target], table.typed, target in map(find, roles.category)
    )
    if not len(labelled := np.flatnonzero(codes != BLANK)):
        raise InputError(f"{table.source} has no rows with a label.")
    blank_labels = len(codes) - len(labelled)
    whole = take_rows(whole, labelled) if blank_labels else whole

    left_out = {find(name): "dropped" for name in roles.drop}
    weights = groups = None
    if roles.weight:
        left_out[at := find(roles.weight)] = "the weights"
        weights = _weights(table, whole, at)
    if roles.group:
        left_out[at := find(roles.group)] = "the groups"
        groups = distinct(whole.columns[at])[1]
    if target in left_out:
        raise InputError(f"The target {table.names[target]!r} cannot also be {left_out[target]}.")
    schema = Schema(target=table.names[target], layout=tuple(table.names))
    if whole.sparse is not None:
        schema, rows = _learn_sparse(schema, whole.sparse, counts_from_one=not table.typed)
    else:
        kinds = {find(name): "number" for name in roles.number}
        kinds |= {find(name): "category" for name in roles.category}
        inputs = [at for at in whole.columns if at != target and at not in left_out]
        with one_core() if len(labelled) < _THREADS_FROM_ROWS else nullcontext():
            found = parallel_map(lambda at: _learn(table, whole, at, kinds.get(at)), inputs)
        left_out |= {at: why for at, why in zip(inputs, found, strict=True) if isinstance(why, str)}
        if not (learned := [column for column in found if isinstance(column, Learned)]):
            reasons = "".join(f"; {table.names[at]!r} is {why}" for at, why in left_out.items())
            raise InputError(f"{table.source} has no column to learn from{reasons[:300]}.")
        schema = Schema(tuple(each.column for each in learned), schema.target, schema.layout)
        rows = np.stack([each.values for each in learned], axis=1)
    facts = {
        "file": PurePath(table.source).name if is_path(source) else None,
        "sha256": _digest(source, rows, codes),
        "rows": len(labelled),
        "blank_labels": blank_labels,
        "left_out": {table.names[at]: left_out[at] for at in sorted(left_out)},
    }
    return Dataset(schema, rows, codes[labelled], classes, weights, groups, facts)


def read_test(
    source: Any, schema: Schema, classes: Sequence[Label], options: ReadOptions
) -> Dataset:
    """Read labelled rows by a model's schema."""
    with open_table(source, options, schema.names) as table:
        reader = Reader.match(schema, table, keep=[schema.target])
        whole = read_all(table, [*reader.positions, *reader.kept])
    batch = reader.read(Piece(lambda _: whole, 1.0), allow_blank=True)  # as training does
    if batch.errors:
        raise InputError(f"{table.source}: {next(iter(batch.errors.values()))}.")
    return with_labels(schema, batch.rows, batch.kept[0], classes, table.source)


def with_labels(
    schema: Schema, rows: Matrix, labels: pa.Array, classes: Sequence[Label], source: str
) -> Dataset:
    if len(labels) != rows.shape[0]:
        raise InputError(f"There are {rows.shape[0]:,} rows and {len(labels):,} labels.")
    codes, unknown = match_labels(labels, classes)
    if (codes == UNKNOWN).sum() > len(codes) / 10:
        known = ", ".join(map(repr, classes[:8]))
        raise InputError(f"{source} has the label {unknown[0]!r}; the model knows {known}.")
    if not len(labelled := np.flatnonzero(codes != BLANK)):
        raise InputError(f"{source} has no rows with a label.")
    facts = {"blank_labels": len(codes) - len(labelled), "unknown_labels": unknown[:20]}
    return Dataset(schema, rows[labelled], codes[labelled], tuple(classes), facts=facts)


def find_target(table: Table, name: str | None) -> int:
    if name is not None:
        return find_column(name, table.names, table.source)
    if not table.names:
        raise InputError("Give the labels as the second argument.")
    if not table.has_header:
        return len(table.names) - 1
    usual = [at for at, name in enumerate(table.names) if normal_spelling(name) in TARGET_NAMES]
    if len(usual) != 1:
        raise InputError(f"Name the column to predict with --target, such as {table.names[-1]!r}.")
    return usual[0]


def _learn(table: Table, whole: Chunk, at: int, kind: str | None) -> Learned | str:
    try:
        return learn_column(table.names[at], whole.columns[at], table.notation, kind)
    except BadCellError as error:
        raise cell_error(table, whole, error.row, table.names[at], str(error)) from None


def _learn_sparse(schema: Schema, rows: Matrix, counts_from_one: bool) -> tuple[Schema, Matrix]:
    if not rows.nnz or not np.isfinite(rows.data).all():
        raise InputError("Sparse rows must hold some features, and only finite ones.")
    first = int(counts_from_one and rows.indices.min() > 0)
    rows = rows[:, first:]
    rows.sum_duplicates()
    return Schema((), schema.target, schema.layout, rows.shape[1], first), rows


def _weights(table: Table, whole: Chunk, at: int) -> Floats:
    weights, _ = numbers(whole.columns[at], table.notation)
    if len(bad := np.flatnonzero(~(weights >= 0))):
        raise cell_error(
            table, whole, bad[0], table.names[at], "a weight must be a number from 0 up"
        )
    return weights


def _digest(source: Any, rows: Matrix, labels: Ints) -> str:
    """The hash of a local file as `sha256sum` gives it, or else of the rows as they were read."""
    if is_path(source) and Path(source).is_file():
        with Path(source).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    digest = hashlib.sha256()
    for array in (labels, *([rows] if is_dense(rows) else [rows.indptr, rows.indices, rows.data])):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
