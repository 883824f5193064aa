"""Which of a table's columns the model reads, and which search suits them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...models.columns.encoding import Encoding
from ...models.columns.schema import Schema
from ...models.columns.vector import Vector
from ...models.text.vocabulary import Vocabulary
from ...tables.dataset import Dataset
from ..features.scaling import learn_encoding
from ..selection import automatic, textbook
from ..selection.run import Run, Selection
from ..selection.training_set import TrainingSet
from ..settings import Settings
from . import with_text
from .additive import Gains, log_losses
from .screening import plain_columns, screen
from .vocabularies import learn_vocabularies

Vocabularies = Mapping[str, list[Vocabulary]]


class Chosen(NamedTuple):
    selection: Selection
    is_automatic: bool  # or else the model is the textbook's


def choose(data: TrainingSet, asked_for: frozenset[str], settings: Settings, run: Run) -> Chosen:
    """The schema of the chosen encoding may lack columns, but none that the user `asked_for`."""
    if len(plain_columns(data.schema)) == len(data.schema.columns):
        return _select(data, {}, {}, settings, run)
    vocabularies = learn_vocabularies(data, run)
    readable = [name for name in data.schema.names if vocabularies.get(name) != []]
    if not readable:
        raise InputError(f"No two rows of {data.schema.names[0]!r} have anything in common.")
    data = data.narrowed(readable)
    plain = learn_encoding(data.schema, data.rows, replace(settings, pca=None), vocabularies)
    gains = screen(data, plain, asked_for, run)
    data = data.narrowed(gains)
    chosen = _select(data, vocabularies, gains, settings, run)

    # Text makes the model linear, which can lose more on the other columns than the text adds.
    others = [name for name in gains if name not in vocabularies]
    may_go = asked_for.isdisjoint(vocabularies) and settings.kernel == "auto"
    if data.schema.text_slots and others and may_go and chosen.is_automatic:
        rival = _select(data.narrowed(others), {}, gains, settings, run)
        if _loss(rival.selection) < _loss(chosen.selection):
            return rival
    return chosen


def _select(
    data: TrainingSet, vocabularies: Vocabularies, gains: Gains, settings: Settings, run: Run
) -> Chosen:
    plain = learn_encoding(data.schema, data.rows, settings, vocabularies)
    if data.schema.text_slots:
        if settings.features != "plain" and settings.kernel != "rbf":
            return Chosen(with_text.select(data, plain, gains, settings, run), is_automatic=True)
        if settings.kernel == "auto":
            settings = replace(settings, kernel="linear")
        return Chosen(textbook.select(data, plain, settings, run), is_automatic=False)

    if not settings.pca and any(isinstance(column, Vector) for column in data.schema.columns):
        plain = _with_gains(plain, gains)
    if automatic.is_wanted(data, settings):
        return Chosen(automatic.select(data, plain, settings, run), is_automatic=True)
    return Chosen(textbook.select(data, plain, settings, run), is_automatic=False)


def _with_gains(plain: Encoding, gains: Gains) -> Encoding:
    by_column = np.array([gains[name] for name in plain.schema.names])
    return replace(plain, scale=plain.scale * by_column.repeat(np.diff(plain.schema.starts)))


def _loss(selection: Selection) -> float:
    out_of_fold = selection.out_of_fold
    if out_of_fold is None:
        return 0
    data = out_of_fold.data
    folds = np.unique(data.folds.of_rows[out_of_fold.rows]).tolist()
    return float(log_losses(data, folds, out_of_fold.scores).mean())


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
