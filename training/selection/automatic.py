"""The default model: the best of linear and RBF machines, on plain and on learned features."""

from ...compute.arrays import WIDE, Floats
from ...errors import InputError, NotConvergedError
from ...models.columns.encoding import Encoding
from ...models.svm.kernels import gamma_of
from ..settings import Settings
from .run import Run, Selection
from .staged_search import StagedSearch
from .training_set import TrainingSet
from .trials import Trials, try_on_fold

SEARCH_ROWS = 60_000  # a larger table is searched on a sample
_SEARCH_SCORES = 1_500_000  # and so is one of more rows times classes
_FEWEST_SEARCH_ROWS = 8_000
MOST_INPUTS = 2048


def is_wanted(data: TrainingSet, settings: Settings) -> bool:
    """Whether this is the way to train, and not the textbook's."""
    schema = data.schema
    inputs = schema.cells + (schema.sparse_width or 0)
    can_learn = inputs <= MOST_INPUTS and (schema.sparse_width or 0) <= WIDE
    if settings.features == "learned":
        if not can_learn:
            raise InputError(
                f"Features are learned for up to {MOST_INPUTS:,} columns or {WIDE:,} sparse "
                f"features, and there are {inputs:,}."
            )
        return True
    # Whoever asks for a linear model expects a weight for each of their own columns.
    if settings.features == "plain" or settings.kernel == "linear":
        return False
    return can_learn and inputs <= max(WIDE, len(data))


def select(data: TrainingSet, plain: Encoding, settings: Settings, run: Run) -> Selection:
    search_rows = min(SEARCH_ROWS, max(_FEWEST_SEARCH_ROWS, _SEARCH_SCORES // data.classes))
    trials = Trials(run.search_sample(data, search_rows), plain, settings, run)
    search = StagedSearch(trials)
    best = search.best()
    design = best.design
    encoding = trials.final_encoding(design)
    if design.loss(encoding) == "smooth-hinge":
        data = run.sample_to_fit(data, encoding.features + (design.size.landmarks or 0))

    def scores_of_fold(fold: int) -> Floats:
        trial = trials.found(best, fold)
        if trial is None or data is not trials.data:
            (trial,) = try_on_fold(design, trials.encoding(design, fold), data, fold, [best.C])
        if trial is None:
            raise NotConvergedError("No model could be fitted to these rows.")
        return trial.scores

    out_of_fold = run.validate(data, scores_of_fold)
    run.progress("Fitting", 0)
    fit = next(design.path(encoding, data, [best.C], settings.seed))

    def refit(other: TrainingSet) -> Floats:
        (trial,) = try_on_fold(design, encoding, other, 0, [best.C])
        if trial is None:
            raise NotConvergedError("No model could be fitted to these rows.")
        return trial.scores

    return Selection(
        encoding=encoding,
        fit=fit,
        rule=design.rule(data.classes),
        out_of_fold=out_of_fold,
        settings={
            "features": design.features,
            "C": best.C,
            "gamma": gamma_of(design.kernel),
            "loss": design.loss(encoding),
            "budget": design.size.landmarks and fit.support_vectors,
            "metric": settings.metric or "log-loss",
        },
        search=trials.record(search.scouts),
        refit=refit,
    )
