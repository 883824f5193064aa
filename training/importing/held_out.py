"""What labelled rows add to an imported model: names, ranges, probabilities and metrics."""

from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ...compute.arrays import Array
from ...errors import InputError
from ...models.columns.number import Number
from ...models.columns.schema import Schema
from ...models.columns.spelling import Spellings, cell_text, normal_spelling
from ...models.model import Model
from ...models.svm.decisions import Calibration
from ...tables.cells.conversion import distinct
from ...tables.dataset import Dataset
from ...tables.names import find_target
from ...tables.sources import open_table
from ...tables.table import Piece, ReadOptions, Table
from ..assessment.calibration import fit_temperature
from ..assessment.curves import curves
from ..assessment.evaluation import measure
from ..assessment.profiling import with_profile
from .probe import Preprocessing

_ABOVE_CHANCE = 0.01  # of balanced accuracy; a model that gains less has its columns mixed up
_NAMES_SHOWN = 8


class Findings(NamedTuple):
    """What a table tells of the estimator's inputs."""

    target: str
    names: list[str] | None  # of its other columns, if there is one for each input
    is_sparse: bool
    boolean_inputs: list[int]


def study(
    source: Any, preprocessing: Preprocessing, target: str | None, options: ReadOptions
) -> Findings:
    fitted_names = preprocessing.names or []
    expected = fitted_names
    if target and not fitted_names:
        expected = [target]
    with open_table(source, options, expected) as table:
        target = _target(table, fitted_names, target)
        others = [name for name in table.names if name != target]
        names = None
        if len(others) == preprocessing.width:
            names = others
        elif not fitted_names and not table.sparse:
            raise InputError(
                f"The model was fitted on {preprocessing.width} unnamed columns, and "
                f"{table.source} has {len(others)} besides the target: give just those, in order."
            )
        boolean_inputs = _boolean_inputs(table, fitted_names or names or [])
    return Findings(
        target=target, names=names, is_sparse=table.sparse, boolean_inputs=boolean_inputs
    )


def with_measurements(model: Model, data: Dataset) -> Model:
    measure(model, data)  # refuses rows that overflow
    is_known = data.labels >= 0
    rows = data.rows[is_known]
    labels = data.labels[is_known]
    if len(labels) < 2:
        raise InputError("--data needs more labelled rows.")
    _, scores = model.scorer.decide(rows)
    calibration = model.calibration  # that of a calibrated original is kept
    if calibration is None:
        calibration = Calibration(temperature=fit_temperature(labels, scores, np.ones(len(labels))))
    model = replace(
        model,
        encoding=replace(model.encoding, schema=_with_ranges(model.schema, data.rows.cells)),
        calibration=calibration,
    )
    model = with_profile(model, rows, labels, np.random.default_rng(0))
    card = model.card.copy()
    card["metrics"] = {"test": measure(model, data)}
    card["curves"] = curves(labels, model.probabilities(scores))
    return replace(model, card=card)


def check_column_order(model: Model) -> None:
    """An array's columns are named by position, and only the answers can show a wrong order."""
    *inputs, _target = model.schema.layout
    order = ", ".join(inputs[:_NAMES_SHOWN])
    metrics = model.card["metrics"]["test"]
    classes_present = [each for each in metrics["per_class"] if each["rows"] > 0]
    chance = 1 / len(model.classes)
    if len(classes_present) > 1 and metrics["balanced_accuracy"] <= chance + _ABOVE_CHANCE:
        raise InputError(
            f"The model does no better than chance on --data: was it fitted on the columns in this "
            f"order ({order})?"
        )
    model.card["notes"].append(f"Its columns were named by position, beginning {order}.")


def _target(table: Table, fitted_names: list[str], given: str | None) -> str:
    """If none is given, and just one column is no input of the estimator, it is that one."""
    if fitted_names and table.has_header and not given:
        inputs = {normal_spelling(name) for name in fitted_names}
        others = [name for name in table.names if normal_spelling(name) not in inputs]
        if len(others) == 1:
            return others[0]
    return table.names[find_target(table, given)]


def _boolean_inputs(table: Table, names: list[str]) -> list[int]:
    """The inputs whose column holds true and false, judged on the table's first piece."""
    spellings = Spellings(table.names)
    positions = {}
    for at, name in enumerate(names):
        position = spellings.find(name)
        if position is not None:
            positions[at] = position
    wanted = dict.fromkeys(positions.values(), False)
    first_piece = next(table.pieces([0, *wanted]), Piece.empty(table.sparse))
    columns = first_piece.parse(wanted).columns
    return [at for at in positions if _is_boolean(columns[positions[at]])]


def _is_boolean(column: Any) -> bool:
    cells, _ = distinct(column)
    words = {normal_spelling(cell_text(cell)) for cell in cells if cell not in (None, "")}
    return words == {"true", "false"}


def _with_ranges(schema: Schema, cells: Array) -> Schema:
    columns = []
    for column, values in zip(schema.columns, cells.T, strict=True):
        present = values[~np.isnan(values)]
        if isinstance(column, Number) and len(present) > 0:
            low = float(present.min())
            high = float(present.max())
            column = msgspec.structs.replace(column, low=low, high=high)
        columns.append(column)
    return msgspec.structs.replace(schema, columns=tuple(columns))
