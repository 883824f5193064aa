"""A model under another decision rule, with its card brought up to date. Nothing is refitted."""

from dataclasses import replace

from ..compute.arrays import Floats
from ..errors import InputError
from ..models.held_out import HeldOut
from ..models.model import Model
from ..models.svm.decisions import DecisionRule
from ..models.svm.scorer import without_overflow
from ..tables.dataset import Dataset
from .assessment.decisions import described, shifts_for
from .assessment.evaluation import measure_once, summarise_held_out
from .assessment.warnings import silent_class_warnings
from .card import given_options, now
from .settings import Policy

_BOUNDARY_OPTIONS = ("cost", "min_recall", "min_precision")
_UNSURE_METRICS = ("unsure_share", "accuracy_when_sure")
_ORIGIN = " under another decision rule."


def with_policy(model: Model, policy: Policy, *, reset: bool, data: Dataset | None) -> Model:
    """What `policy` does not mention stays as it is, unless the rule is `reset`.

    Targets are met on `data` if it is given, and otherwise on the model's own held-out rows.
    """
    calibration = model.check_has_probabilities()
    settings = dict(model.card["settings"])
    options = dict(model.card.get("options", {}))

    shifts = model.decision.shifts
    if policy.moves_the_boundary or reset:
        shifts = calibration.biases  # under which the answer is the most probable class
        settings |= described(policy)
        for name in _BOUNDARY_OPTIONS:
            options.pop(name, None)
    if policy.moves_the_boundary:
        held_out = _held_out(model, policy, data)
        shifts = as_stored(shifts_for(policy, model.classes, calibration, held_out))

    unsure_below = model.decision.unsure_below
    if policy.unsure_below is not None or reset:
        unsure_below = policy.unsure_below and float(policy.unsure_below)
        settings["unsure_below"] = unsure_below
        options.pop("unsure_below", None)

    card = model.card.copy()
    card["created"] = now()
    card["settings"] = settings
    card["options"] = options | given_options(policy)
    if model.name:
        notes = [note for note in card["notes"] if not note.endswith(_ORIGIN)]
        card["notes"] = [*notes, f"It is {model.tag}{_ORIGIN}"]
    decision = DecisionRule(shifts=shifts, unsure_below=unsure_below)
    changed = replace(model, decision=decision, card=card)
    return _remeasured(changed, data, has_same_answers=shifts == model.decision.shifts)


def as_stored(shifts: Floats) -> tuple[float, ...] | None:
    if not shifts.any():
        return None
    return tuple(shifts.tolist())


def _held_out(model: Model, policy: Policy, data: Dataset | None) -> HeldOut | None:
    if data is not None:
        is_known = data.labels >= 0
        answers, published = model.scorer.decide(data.rows[is_known])
        without_overflow(answers)
        scores = model.decision.unshifted(published)
        return HeldOut(labels=data.labels[is_known], scores=scores, own_scores=scores)
    if model.held_out is None and not policy.cost:
        raise InputError(
            f"{model.tag} keeps no held-out scores, so a target needs data: "
            "give labelled rows that it was not fitted on."
        )
    return model.held_out


def _remeasured(model: Model, data: Dataset | None, *, has_same_answers: bool) -> Model:
    """Figures that the old rule gave are measured again, or else dropped unless they still hold."""
    metrics = {}
    if has_same_answers:
        for rows, figures in model.card["metrics"].items():
            metrics[rows] = {key: figures[key] for key in figures if key not in _UNSURE_METRICS}
    if model.held_out is not None:
        metrics["cv"] = summarise_held_out(model, model.held_out)
    if data is not None:
        metrics["test"] = measure_once(model, data)

    outdated = []
    for old_metrics in model.card["metrics"].values():
        outdated += silent_class_warnings(old_metrics)
    warnings = [warning for warning in model.card["warnings"] if warning not in outdated]
    if metrics:
        warnings += silent_class_warnings(next(iter(metrics.values())))

    card = model.card.copy()
    card["metrics"] = metrics
    card["warnings"] = warnings
    if not has_same_answers:
        card["baselines"] = None
    return replace(model, card=card)
