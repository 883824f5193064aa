"""Training from end to end: choose and fit a model, calibrate it, decide, and assess it."""

import math
from dataclasses import fields, replace
from typing import Any

import numpy as np

from ..compute.arrays import Floats
from ..compute.threads import small_job
from ..errors import InputError
from ..models.held_out import HeldOut
from ..models.model import Model
from ..models.svm.decisions import Calibration, DecisionRule
from ..tables.dataset import Dataset
from .assessment import decisions, warnings
from .assessment.baselines import compare
from .assessment.calibration import fit_calibration
from .assessment.curves import curves
from .assessment.evaluation import summarise_held_out
from .assessment.profiling import with_profile
from .card import new_card
from .checks import trainable
from .columns.choice import choose, with_columns_of
from .columns.later_rows import later_rows_warnings
from .selection.folds import ALWAYS_TRAIN
from .selection.run import OutOfFold, Progress, Run, Selection
from .selection.tasks import one_blas_thread
from .selection.training_set import TrainingSet
from .settings import Settings
from .threshold import as_stored

_LISTED_CLASSES = 10
# Up to this size, compiled code would save less time than it takes to load.
_SMALL_ROWS = 3000
_SMALL_CELLS = 200_000


def train_model(data: Dataset, settings: Settings, progress: Progress | None = None) -> Model:
    settings = settings.resolved()
    run = Run(
        rng=np.random.default_rng(settings.seed),
        progress=progress or _say_nothing,
        time_limit=settings.time_limit or math.inf,
    )
    with one_blas_thread(), small_job(_is_small(data, settings)):
        return _trained(trainable(data), settings, run)


def _is_small(data: Dataset, settings: Settings) -> bool:
    if settings.features == "plain":  # the textbook's solver is compiled in any case
        return False
    return len(data.rows) <= _SMALL_ROWS and data.rows.cells.size <= _SMALL_CELLS


def _trained(data: Dataset, settings: Settings, run: Run) -> Model:
    decisions.check_classes(settings.policy, data.classes)
    training_set = TrainingSet.of(data, run.rng)
    if settings.scale is None:
        settings = replace(settings, scale="none" if data.schema.sparse_width else "standard")
    selection, is_automatic = choose(data, training_set, settings, run)
    data = with_columns_of(selection.encoding.schema, data)
    _note_unvalidated_classes(data, training_set, run)
    if data.times is not None and data.groups is not None:
        run.note("The folds follow time, so a group may have rows both before and after a split.")

    model = Model(
        encoding=selection.encoding,
        machine=selection.fit.machine,
        classes=data.classes,
        rule=selection.rule,
        calibration=Calibration(temperature=1.0),
        card=new_card(
            data=data.facts,
            settings=_described(settings, selection),
            support_vectors=selection.fit.support_vectors,
            margin=selection.fit.margin,
            search=selection.search,
            notes=run.notes,
        ),
    )
    out_of_fold = selection.out_of_fold
    if out_of_fold is not None:
        model = _calibrated(model, out_of_fold, settings, is_automatic)
        model = replace(model, decision=_decision_rule(model, out_of_fold, settings, is_automatic))
        model = _assessed(model, out_of_fold, selection, run)
        model.card["warnings"] += later_rows_warnings(training_set, selection, run)
    elif settings.policy.moves_the_boundary or settings.policy.unsure_below:
        raise InputError("A decision rule needs held-out rows of at least two classes.")
    else:
        model.card["warnings"] = [warnings.unvalidated_warning(training_set)]
    return with_profile(model, data.rows, data.labels, run.rng)


def _calibrated(
    model: Model, out_of_fold: OutOfFold, settings: Settings, is_automatic: bool
) -> Model:
    """With its calibration and its held-out scores."""
    scores = out_of_fold.scores
    calibration = _calibration(out_of_fold, settings, is_automatic)
    if is_automatic and calibration.biases and model.rule != "ovo":
        # In the intercepts, they leave the label, the best score and the likeliest class as one.
        biases = np.array(calibration.biases)
        biases -= biases.mean()
        by_output = biases[1:] if model.rule == "binary" else biases
        machine = replace(model.machine, intercepts=model.machine.intercepts + by_output)
        model = replace(model, machine=machine)
        calibration = Calibration(temperature=calibration.temperature)
        scores = scores + biases
    _, own_scores = model.scorer.decide(out_of_fold.data.rows[out_of_fold.rows])
    held_out = HeldOut(labels=out_of_fold.labels, scores=scores, own_scores=own_scores)
    return replace(model, calibration=calibration, held_out=held_out)


def _calibration(out_of_fold: OutOfFold, settings: Settings, is_automatic: bool) -> Calibration:
    # What made up for the folds' lack of a class would tilt the final model, which has its rows.
    misjudged = out_of_fold.misjudged_classes()
    is_used = ~np.isin(out_of_fold.labels, misjudged)
    if len(np.unique(out_of_fold.labels[is_used])) < 2:
        is_used[:] = True
    if is_automatic:
        biased = not len(misjudged)
    else:
        # A textbook SVM keeps its boundary, so it has biases only to take back its class weights.
        biased = settings.class_weight is not None
    return fit_calibration(
        out_of_fold.labels[is_used],
        out_of_fold.scores[is_used],
        out_of_fold.weights[is_used],
        biased=biased,
    )


def _decision_rule(
    model: Model, out_of_fold: OutOfFold, settings: Settings, is_automatic: bool
) -> DecisionRule:
    assert model.held_out is not None
    policy = settings.policy
    calibration = model.check_has_probabilities()
    shifts: Floats = np.zeros(len(model.classes))
    if policy.moves_the_boundary:
        shifts = decisions.shifts_for(policy, model.classes, calibration, model.held_out)
    elif is_automatic:
        # The default model is fitted to the data as they are, and only its rule favours a class.
        costs = decisions.costs_for_metric(
            "balanced-accuracy" if settings.class_weight else settings.metric or "log-loss",
            out_of_fold.labels,
            calibration.probabilities(model.held_out.scores),
            out_of_fold.weights,
        )
        shifts = decisions.shifts_for_costs(costs, calibration)
    unsure_below = policy.unsure_below and float(policy.unsure_below)
    return DecisionRule(shifts=as_stored(shifts), unsure_below=unsure_below)


def _assessed(model: Model, out_of_fold: OutOfFold, selection: Selection, run: Run) -> Model:
    held_out = model.held_out
    assert held_out is not None
    run.progress("Comparing", 0)
    metrics = summarise_held_out(model, held_out)
    probabilities = model.check_has_probabilities().probabilities(held_out.scores)
    answers = model.decision.shifted(held_out.scores).argmax(axis=1)
    # Beside a search of RBF kernels, three linear fits cost little.
    has_searched_rbf = any(tried["gamma"] for tried in selection.search)
    has_searched_rbf &= not model.schema.text_slots  # whose plain features are not its terms

    card = model.card.copy()
    card["metrics"] = {"cv": metrics}
    card["curves"] = curves(held_out.labels, probabilities)
    card["baselines"] = compare(
        out_of_fold, answers, model.encoding.plain, with_linear=has_searched_rbf
    )
    card["warnings"] = [
        *warnings.chance_warnings(metrics),
        *warnings.leak_warnings(out_of_fold.data, metrics, run.rng),
        *warnings.misjudged_class_warnings(out_of_fold, model.classes),
        *warnings.silent_class_warnings(metrics),
    ]
    return replace(model, card=card, held_out=held_out.thinned(run.rng))


def _note_unvalidated_classes(data: Dataset, training_set: TrainingSet, run: Run) -> None:
    is_held_out = training_set.folds.of_rows != ALWAYS_TRAIN
    counts = np.bincount(data.labels[is_held_out], minlength=len(data.classes))
    names = [repr(data.classes[at]) for at in np.flatnonzero(counts == 0)[:_LISTED_CLASSES]]
    if not names or not is_held_out.any():  # the second has a warning of its own
        return
    lack = "too few distinct rows"
    if data.times is not None:
        lack = "no later rows"
    elif data.groups is not None:
        lack = "too few groups"
    run.note(f"These classes have {lack} to be validated: {', '.join(names)}.")


def _described(settings: Settings, selection: Selection) -> dict[str, Any]:
    """The settings as they turned out, whether they were given or chosen."""
    described = {field.name: getattr(settings, field.name) for field in fields(settings)}
    del described["sigma"], described["policy"]
    described |= selection.settings
    described |= decisions.described(settings.policy)
    described["unsure_below"] = settings.policy.unsure_below
    described["kernel"] = selection.fit.machine.kernel.name
    described["whiten"] = bool(settings.whiten)
    described["components"] = None
    if selection.encoding.projection is not None:
        described["components"] = selection.encoding.features
    if settings.multiclass != "joint":
        described["multiclass"] = None if selection.rule == "binary" else selection.rule
    return described


def _say_nothing(_stage: str, _done: float) -> None:
    pass
