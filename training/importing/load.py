"""From a user's joblib or pickle file, and perhaps labelled rows, to a model with its card."""

import hashlib
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import msgspec
import numpy as np

from ...errors import InputError
from ...models.columns.schema import Column, Number, Spellings, cell_text, normal_spelling
from ...models.model import Model
from ...tables.cells.conversion import distinct
from ...tables.dataset import Dataset, find_target, read_test
from ...tables.sources import open_table, rereadable
from ...tables.table import Piece, ReadOptions
from ..assessment.calibration import fit_temperature
from ..assessment.curves import curves
from ..assessment.evaluation import measure
from ..assessment.profiling import with_profile
from ..card import new_card
from .convert import Conversion

log = logging.getLogger(__name__)


def import_pickle(path: Path, data: Any, target: str | None, options: ReadOptions) -> Model:
    log.info("Unpickling %s, which runs any code that it holds. Import only what you trust.", path)
    try:
        estimator = joblib.load(path)
    except Exception as error:  # a pickle can raise anything
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        raise InputError(f"{path} is no model file, or cannot be unpickled ({cause}).") from None
    conversion = Conversion(estimator)
    with rereadable(data) as source:
        names, target = _study(conversion, source, target, options) if data else (None, target)
        try:
            conversion.check(model := conversion.model(names, target or "label"))
        except InputError:
            raise
        except (ValueError, TypeError) as error:
            raise InputError(f"The pipeline in {path} fails on a plain row: {error}") from None
        rows = read_test(source, model.schema, model.classes, options) if data else None
    svm = conversion.svm
    card = new_card(
        data={"file": path.name, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()},
        settings={"kernel": model.machine.kernel, "C": _finite(getattr(svm, "C", None))},
        support_vectors=len(svm.support_) if hasattr(svm, "support_") else None,
        notes=[f"Imported from scikit-learn's {type(svm).__name__}."],
    )
    model = replace(model, card=card)
    if rows:
        conversion.check(model, rows.rows)
        model = _fitted_to(model, rows)
    if names and not conversion.before.names:
        _check_order(model)
    return model


def _check_order(model: Model) -> None:
    """An array's columns are named by position, and only the answers can show a wrong order."""
    order, metrics = ", ".join(model.schema.layout[:-1][:8]), model.card["metrics"]["test"]
    present = sum(found["rows"] > 0 for found in metrics["per_class"])
    if present > 1 and metrics["balanced_accuracy"] <= 1 / len(model.classes) + 0.01:
        raise InputError(
            f"The model does no better than chance on --data: was it fitted on the columns in this "
            f"order ({order})?"
        )
    model.card["notes"].append(f"Its columns were named by position, beginning {order}.")


def _study(
    conversion: Conversion, source: Any, target: str | None, options: ReadOptions
) -> tuple[list[str] | None, str]:
    """The data's other columns, if they can name an array's, and its target."""
    known = conversion.before.names or []
    with open_table(source, options, known or [target] * bool(target)) as table:  # type: ignore[list-item]
        others = [
            name
            for name in table.names
            if normal_spelling(name) not in set(map(normal_spelling, known))
        ]
        is_obvious = known and table.has_header and not target and len(others) == 1
        target = others[0] if is_obvious else table.names[find_target(table, target)]
        inputs = [name for name in table.names if name != target]
        names = inputs if len(inputs) == conversion.before.width else None
        if not (known or names or table.sparse):
            raise InputError(
                f"The model was fitted on {conversion.before.width} unnamed columns, and "
                f"{table.source} has {len(inputs)} besides the target: give just those, in order."
            )
        find = Spellings(table.names).find
        places = {at: find(name) for at, name in enumerate(known or names or ())}
        wanted = {place: False for place in places.values() if place is not None}
        cells = next(table.pieces([0, *wanted]), Piece.empty(table.sparse)).parse(wanted).columns
    booleans = [at for at, place in places.items() if place in cells and _is_boolean(cells[place])]
    conversion.fit_to(table.sparse, booleans)
    return names, target


def _is_boolean(cells: Any) -> bool:
    words = {
        normal_spelling(cell_text(cell)) for cell in distinct(cells)[0] if cell not in (None, "")
    }
    return words == {"true", "false"}


def _fitted_to(model: Model, data: Dataset) -> Model:
    """With what needs rows: the columns' ranges, the temperature, the profile, and metrics."""

    def with_range(at: int, column: Column) -> Column:
        present = data.rows[~np.isnan(data.rows[:, at]), at]
        if not isinstance(column, Number) or not len(present):
            return column
        return msgspec.structs.replace(column, low=float(present.min()), high=float(present.max()))

    columns = tuple(with_range(*each) for each in enumerate(model.schema.columns))
    schema = msgspec.structs.replace(model.schema, columns=columns)
    measure(model, data)  # refuses rows that overflow
    known = np.flatnonzero(data.labels >= 0)
    _, scores = model.scorer.decide(data.rows[known])
    if len(known) < 2:
        raise InputError("--data needs more labelled rows.")
    temperature = fit_temperature(data.labels[known], scores, np.ones(len(known)))
    model = replace(model, encoding=replace(model.encoding, schema=schema), temperature=temperature)
    model = with_profile(model, data.rows[known], data.labels[known], np.random.default_rng(0))
    measured = {
        "metrics": {"test": measure(model, data)},
        "curves": curves(data.labels[known], model.probabilities(scores)),
    }
    return replace(model, card=model.card | measured)


def _finite(cost: float | None) -> float | str | None:
    return "inf" if cost == np.inf else float(cost) if cost else None
