"""Which of a table's columns the model reads, and which search suits them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...models.columns.encoding import Encoding
from ...models.columns.schema import Column, Schema
from ...models.columns.text import Text
from ...models.columns.vector import Vector
from ...models.text.vocabulary import Vocabulary
from ...tables.dataset import Dataset
from ..features.scaling import learn_encoding
from ..selection import automatic, textbook
from ..selection.run import Run, Selection
from ..selection.training_set import TrainingSet
from ..settings import Settings
from . import embedding_search, linear_search
from .additive import Gains
from .judging import objective_of
from .screening import plain_columns, screen
from .vocabularies import learn_vocabularies

Vocabularies = Mapping[str, list[Vocabulary]]

EMBEDDING_SIZE = 32  # a shorter vector is searched as its numbers would be


class Chosen(NamedTuple):
    selection: Selection
    is_automatic: bool  # or else the model is the textbook's


def choose(table: Dataset, data: TrainingSet, settings: Settings, run: Run) -> Chosen:
    """`data` is the table with its folds. The chosen encoding may lack some of their columns."""
    asked_for = table.asked_for
    if len(plain_columns(data.schema)) == len(data.schema.columns):
        return _select(data, {}, {}, settings, run)
    vocabularies = learn_vocabularies(data, run)
    readable = [name for name in data.schema.names if vocabularies.get(name) != []]
    if not readable:
        raise InputError(f"No two rows of {data.schema.names[0]!r} have anything in common.")
    data = data.narrowed(readable)
    plain = learn_encoding(data.schema, data.rows, replace(settings, pca=None), vocabularies)
    gains = screen(data, plain, asked_for, run)
    if len(gains) < len(table.schema.columns):
        # Afresh, so that the model is the very one that a table without those columns would get.
        # Rows that differed only there are now copies, and must share a fold.
        run.rng = np.random.default_rng(settings.seed)
        data = TrainingSet.of(with_columns_of(table.schema.narrowed(gains), table), run.rng)
    chosen = _select(data, vocabularies, gains, settings, run)
    if settings.features == "plain" or settings.kernel == "linear":
        return chosen

    # A text or an embedding limits the kind of model, which can cost the others more than it adds.
    for is_wide in (_is_text, _is_embedding):
        wide = {column.name for column in data.schema.columns if is_wide(column)}
        others = [name for name in data.schema.names if name not in wide]
        if not others or wide & asked_for:
            break
        if wide:
            data = data.narrowed(others)
            rival = _select(data, vocabularies, gains, settings, run)
            chosen = min(chosen, rival, key=lambda each: objective_of(each.selection, settings))
    return chosen


def _is_text(column: Column) -> bool:
    return isinstance(column, Text)


def _is_embedding(column: Column) -> bool:
    return column.cells >= EMBEDDING_SIZE


def _select(
    data: TrainingSet, vocabularies: Vocabularies, gains: Gains, settings: Settings, run: Run
) -> Chosen:
    columns = data.schema.columns
    plain = learn_encoding(data.schema, data.rows, settings, vocabularies)
    has_text = any(map(_is_text, columns))
    has_embedding = any(map(_is_embedding, columns)) and settings.features == "auto"
    wants_linear = settings.kernel == "linear" or len(data) > embedding_search.MOST_ROWS
    may_be_linear = settings.features != "plain" and settings.kernel != "rbf"
    if may_be_linear and (has_text or (has_embedding and wants_linear)):
        return Chosen(linear_search.select(data, plain, gains, settings, run), is_automatic=True)
    if has_text:
        if settings.kernel == "auto":
            settings = replace(settings, kernel="linear")
        return Chosen(textbook.select(data, plain, settings, run), is_automatic=False)

    if not settings.pca and any(isinstance(column, Vector) for column in columns):
        plain = _with_gains(plain, gains)
    if has_embedding and not wants_linear and not settings.budget:
        return Chosen(embedding_search.select(data, plain, settings, run), is_automatic=False)
    if automatic.is_wanted(data, settings):
        return Chosen(automatic.select(data, plain, settings, run), is_automatic=True)
    return Chosen(textbook.select(data, plain, settings, run), is_automatic=False)


def _with_gains(plain: Encoding, gains: Gains) -> Encoding:
    by_column = np.array([gains[name] for name in plain.schema.names])
    return replace(plain, scale=plain.scale * by_column.repeat(np.diff(plain.schema.starts)))


def sure_columns(table: Dataset) -> Schema:
    """Without the columns that have yet to earn their place, unless those are all that it has."""
    names = {*plain_columns(table.schema), *table.asked_for} & set(table.schema.names)
    if not names:
        return table.schema
    return table.schema.narrowed(names)


def with_columns_of(schema: Schema, data: Dataset) -> Dataset:
    """Without the columns that `schema` lacks, and with the reason among its facts."""
    if schema.names == data.schema.names:
        return data
    left_out = dict(data.facts.get("left_out", {}))
    for column in data.schema.columns:
        if column.name not in schema.names:
            kind = column.kind
            left_out[column.name] = f"a {kind} that did not help on the folds (--{kind} keeps it)"
    rows = data.schema.rows_for(schema, data.rows)
    return replace(data, schema=schema, rows=rows, facts=data.facts | {"left_out": left_out})
