"""The textbook SVM: plain features, a grid search, and validation on a fresh split."""

import math
from dataclasses import replace
from typing import Any

from ...compute.arrays import WIDE, Floats, Matrix
from ...models.columns.encoding import Encoding
from ...models.svm.kernels import LINEAR, RbfKernel, gamma_of
from ..settings import Metric, Settings
from ..solvers.landmarks import landmarks
from .grid_search import GridSearch
from .run import Run, Selection
from .training_set import TrainingSet
from .validation import Choice, Validation

SEARCH_ROWS = 8_000  # a larger table is searched on a sample
EXACT_ROWS = 50_000  # a larger table gets a budget, unless C and gamma are given
AUTOMATIC_BUDGET = 1000
_VERY_MANY_ROWS = 200_000  # past these, the budget is halved
_LANDMARK_ROWS = 50_000
_K_MEANS_ROUNDS = 10


def select(data: TrainingSet, encoding: Encoding, settings: Settings, run: Run) -> Selection:
    settings = _planned(settings, len(data), encoding.features, run)
    vectors = _landmarks(data, encoding, settings, run)

    def validation_of(data: TrainingSet, *, searching: bool) -> Validation:
        return Validation(
            encoding=encoding,
            data=data.balanced() if settings.class_weight else data,
            settings=settings,
            landmarks=vectors,
            searching=searching,
        )

    choice = _given_choice(settings)
    record = []
    if choice is None:
        # The search has folds of its own, or the reported figures would share its luck.
        sample = run.search_sample(data, SEARCH_ROWS).with_new_folds(run.rng)
        search = GridSearch(validation_of(sample, searching=True), run)
        choice = search.best()
        record = search.record()
    if isinstance(choice.kernel, RbfKernel) and settings.budget:
        data = run.sample_to_fit(data, settings.budget)

    run.progress("Fitting", 0)
    validation = validation_of(data, searching=False)
    fit = validation.fit(choice)

    def scores_of_fold(fold: int) -> Floats:
        return next(validation.held_out_scores(choice.kernel, [choice.C], fold))

    def refit(other: TrainingSet) -> Floats:
        paths = validation_of(other, searching=False)
        return next(paths.held_out_scores(choice.kernel, [choice.C], 0))

    return Selection(
        encoding=encoding,
        fit=fit,
        rule=validation.learner(choice.kernel).rule,
        out_of_fold=run.validate(data, scores_of_fold),
        settings=_described(choice, settings),
        search=record,
        refit=refit,
    )


def _planned(settings: Settings, rows: int, features: int, run: Run) -> Settings:
    """With what the table's size decides."""
    settings = replace(settings, metric=settings.metric or _usual_metric(settings))
    if settings.kernel == "auto" and features > max(WIDE, rows):
        run.note("There are more features than rows, so the kernel is linear.")
        settings = replace(settings, kernel="linear")
    is_settled = settings.kernel == "linear" or (settings.gamma and settings.C)
    if rows <= EXACT_ROWS or is_settled or settings.budget or settings.wants_hinge:
        return settings
    budget = AUTOMATIC_BUDGET
    if rows > _VERY_MANY_ROWS:
        budget //= 2
    run.note(
        f"Past {EXACT_ROWS:,} rows, an RBF model is built on {budget} landmarks. "
        "Give -C and --gamma for an exact one."
    )
    return replace(settings, budget=budget)


def _usual_metric(settings: Settings) -> Metric:
    if settings.policy.moves_the_boundary:
        return "log-loss"  # the rule will place the boundary, by the probabilities
    if settings.class_weight:
        return "balanced-accuracy"
    if settings.features == "plain":
        return "accuracy"
    return "log-loss"


def _landmarks(
    data: TrainingSet, encoding: Encoding, settings: Settings, run: Run
) -> Matrix | None:
    if not settings.budget:
        return None
    run.progress("Placing landmarks", 0)
    features = encoding.encode(data.sample(_LANDMARK_ROWS, run.rng).rows)
    return landmarks(features, settings.budget, rounds=_K_MEANS_ROUNDS, seed=settings.seed)


def _given_choice(settings: Settings) -> Choice | None:
    if settings.C and settings.gamma:
        return Choice(RbfKernel(settings.gamma), settings.C)
    if settings.C and settings.kernel == "linear":
        return Choice(LINEAR, settings.C)
    return None


def _described(choice: Choice, settings: Settings) -> dict[str, Any]:
    is_rbf = isinstance(choice.kernel, RbfKernel)
    budget = settings.budget if is_rbf else None
    if settings.multiclass == "joint":
        loss = "crammer-singer"
    elif settings.wants_hinge or (is_rbf and not budget):
        loss = "hinge"
    else:
        loss = "squared-hinge"
    return {
        "features": "plain",
        "C": choice.C if math.isfinite(choice.C) else "inf",  # JSON has no infinity
        "gamma": gamma_of(choice.kernel),
        "loss": loss,
        "budget": budget,
        "metric": settings.metric,
    }
