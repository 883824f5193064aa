"""From a user's joblib or pickle file, and perhaps labelled rows, to a model with its card."""

import hashlib
import logging
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import sklearn
from sklearn.calibration import CalibratedClassifierCV

from ...compute.threads import small_job
from ...errors import InputError
from ...models.card import Card
from ...models.model import Model
from ...tables.dataset import read_test
from ...tables.streams import rereadable
from ...tables.table import ReadOptions
from ..card import new_card
from .calibrated import CalibratedConversion
from .convert import Conversion
from .held_out import check_column_order, study, with_measurements
from .steps import split
from .svms import has_support_vectors, name_of
from .trial_rows import trial_rows
from .unpickling import unpickle

log = logging.getLogger(__name__)

_CHECKED_ROWS = 5000  # of the user's own; the original may be slow


@small_job(True)  # a few thousand rows are scored sooner than their routines are compiled
def import_pickle(path: Path, data: Any, target: str | None, options: ReadOptions) -> Model:
    log.info("Unpickling %s. Only the steps that can be converted are built.", path)
    estimator, release = unpickle(path)
    with _running_the_original(path, release):
        conversion = _conversion_of(estimator)

    def convert(names: list[str] | None, target: str) -> Model:
        with _running_the_original(path, release):
            model = conversion.model(names, target)
            conversion.check(model, trial_rows(model, conversion.vectorizers))
        return replace(model, card=_card(path, conversion.svm, model))

    if not data:
        return convert(None, target or "label")
    with rereadable(data) as source:
        found = study(source, conversion.preprocessing, target, options)
        conversion.adapt_to_data(is_sparse=found.is_sparse, boolean_inputs=found.boolean_inputs)
        model = convert(found.names, found.target)
        held_out = read_test(source, model.schema, model.classes, options)
    with _running_the_original(path, release):
        conversion.check(model, held_out.rows[:_CHECKED_ROWS])
    model = with_measurements(model, held_out)
    if found.names and not conversion.preprocessing.names:
        check_column_order(model)
    return model


def _conversion_of(estimator: Any) -> Conversion:
    steps, last = split(estimator)
    if type(last) is CalibratedClassifierCV:
        return CalibratedConversion(steps, last)
    return Conversion(steps, last)


@contextmanager
def _running_the_original(path: Path, release: str) -> Iterator[None]:
    """Whatever the user's estimator raises becomes one sentence."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of the unknown categories that it is probed with
            yield
    except InputError:
        raise
    except Exception as error:
        if release == sklearn.__version__:
            raise InputError(f"The pipeline in {path} fails on a plain row: {error}") from None
        raise InputError(
            f"{path} was fitted with scikit-learn {release} and does not run under "
            f"{sklearn.__version__} ({error}): install scikit-learn=={release} to import it."
        ) from None


def _card(path: Path, svm: Any, model: Model) -> Card:
    support_vectors = None
    if has_support_vectors(svm):
        support_vectors = len(svm.support_)
    return new_card(
        data={"file": path.name, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()},
        settings={"kernel": model.machine.kernel.name, "C": _cost(svm)},
        support_vectors=support_vectors,
        notes=[f"Imported from {name_of(svm)}."],
    )


def _cost(svm: Any) -> float | str | None:
    """As JSON can hold it. A NuSVC has none."""
    if not getattr(svm, "C", None):
        return None
    if math.isinf(svm.C):
        return "inf"
    return float(svm.C)
