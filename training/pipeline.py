"""Training from end to end: encode, search, fit, validate on a fresh split, calibrate."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

from ..compute.arrays import WIDE, Floats, Ints
from ..errors import InputError
from ..models.columns.schema import cell_text
from ..models.model import Model
from ..tables.dataset import Dataset
from .assessment.baselines import compare
from .assessment.calibration import fit_temperature, recall_shift
from .assessment.curves import curves
from .assessment.metrics import summarise
from .assessment.profiling import with_profile
from .card import new_card
from .checks import recall_class, trainable
from .features.scaling import learn_encoding
from .selection.folds import FOLDS, assign_folds, groups_of, stratified_sample
from .selection.search import Search
from .selection.tasks import Deadline, one_blas_thread
from .selection.validation import Choice, Validation
from .settings import Settings

SEARCH_ROWS = 8_000  # a larger table is searched on a sample
EXACT_ROWS = 50_000  # a larger table gets a budget, unless C and gamma are given
AUTOMATIC_BUDGETS = (1000, 500)  # up to 200,000 rows, and past that
BUDGET_CELLS = 500_000_000  # rows times landmarks: 2 GB of float32 features
VALIDATION_ROWS = 20_000  # no further fold is fitted once this many rows have been held out

Progress = Callable[[str, float], None]  # the stage, and the share of it that is done

log = logging.getLogger(__name__)


class HeldOut(NamedTuple):
    rows: Ints
    scores: Floats


def train_model(data: Dataset, settings: Settings, progress: Progress = lambda *_: None) -> Model:
    with one_blas_thread():
        return _Training(data, settings.resolved(), progress).run()


class _Training:
    def __init__(self, data: Dataset, settings: Settings, progress: Progress) -> None:
        self.started, self.progress = time.time(), progress
        self.notes: list[str] = []
        self.data = data = trainable(data)
        self.recall_class = recall_class(data, settings)
        self.rng = np.random.default_rng(settings.seed)
        scale = settings.scale or ("none" if data.schema.sparse_width else "standard")
        self.settings = settings = replace(settings, scale=scale)
        self.encoding = learn_encoding(data.schema, data.rows, settings)
        self.groups = groups_of(data.rows) if data.groups is None else data.groups
        self.weights = np.ones(len(data.labels)) if data.weights is None else data.weights
        if settings.class_weight:
            totals = np.bincount(data.labels, self.weights)
            self.weights = self.weights * (totals.mean() / totals)[data.labels]
        self.landmarks = None

    def run(self) -> Model:
        self._plan()
        choice, search = self._choose()
        rows = len(self.data.labels)
        if choice.gamma and self.settings.budget and rows * self.settings.budget > BUDGET_CELLS:
            rows = BUDGET_CELLS // self.settings.budget
            self._note(f"To bound memory, the model is fitted on a sample of {rows:,} rows.")
        candidates = self._candidates(rows, searching=False)
        self.progress("Fitting", 0)
        fit = candidates.fit(choice)
        rule = candidates.learner(choice.gamma).rule
        model = Model(self.encoding, fit.machine, self.data.classes, rule, temperature=1.0)
        measured: dict[str, Any] = {}
        if held_out := self._validate(candidates, choice):
            model, measured = self._calibrate(model, candidates, held_out)
        elif self.settings.min_recall:
            raise InputError("--min-recall needs rows enough to validate both classes.")
        card = new_card(
            data=self.data.facts,
            settings=self._describe(choice, rule),
            support_vectors=fit.support_vectors,
            margin=fit.margin,
            search=search,
            notes=self.notes,
            **measured,
        )
        return with_profile(replace(model, card=card), self.data.rows, self.data.labels, self.rng)

    def _plan(self) -> None:
        """Settle what the table's size decides."""
        settings, rows = self.settings, len(self.data.labels)
        if settings.kernel == "auto" and self.encoding.features > max(WIDE, rows):
            self._note("There are more features than rows, so the kernel is linear.")
            settings = replace(settings, kernel="linear")
        is_exact = settings.kernel == "linear" or (settings.gamma and settings.C)
        if rows > EXACT_ROWS and not (is_exact or settings.budget or settings.wants_hinge):
            settings = replace(settings, budget=AUTOMATIC_BUDGETS[rows > 200_000])
            self._note(
                f"Past {EXACT_ROWS:,} rows, an RBF model is built on {settings.budget} landmarks. "
                "Give -C and --gamma for an exact one."
            )
        if settings.budget:
            from .solvers.nystroem import landmarks

            self.progress("Placing landmarks", 0)
            sample = stratified_sample(self.data.labels, 50_000, self.rng)
            features = self.encoding.encode(self.data.rows[sample])
            self.landmarks = landmarks(features, settings.budget, settings.seed)
        self.settings = settings

    def _choose(self) -> tuple[Choice, list[dict[str, Any]]]:
        settings = self.settings
        if settings.C and (settings.gamma or settings.kernel == "linear"):
            return Choice(settings.gamma, settings.C), []
        if len(self.data.labels) > SEARCH_ROWS:
            self._note(f"The search uses a sample of {SEARCH_ROWS:,} rows.")
        self.progress("Searching", 0)
        candidates = self._candidates(SEARCH_ROWS, searching=True)
        deadline = Deadline(self.started + 0.7 * (settings.time_limit or math.inf))
        search = Search(candidates, deadline, lambda done: self.progress("Searching", done))
        choice = search.run()
        if search.timed_out:
            self._note("The time limit cut the search short.")
        return choice, search.record()

    def _candidates(self, size: int, searching: bool) -> Validation:
        """About `size` rows, with new folds."""
        rows, labels = self.data.rows, self.data.labels
        sample = np.arange(len(labels))
        if size < len(labels):
            sample = stratified_sample(labels, size, self.rng)
            rows, labels = rows[sample], labels[sample]
        # A sample has extra rows of the rare classes, which its weights take back.
        shares = np.bincount(self.data.labels) / np.bincount(labels) * len(labels)
        weights = self.weights[sample] * (shares / len(self.data.labels))[labels]
        folds = assign_folds(labels, self.groups[sample], self.rng)
        parts = (self.encoding, rows, labels, weights, folds, self.settings, self.landmarks)
        return Validation(*parts, searching)

    def _validate(self, candidates: Validation, choice: Choice) -> HeldOut | None:
        rows: list[Ints] = []
        scores: list[Floats] = []
        for fold in np.unique(candidates.folds[candidates.folds >= 0]).tolist():
            is_late = time.time() > self.started + (self.settings.time_limit or math.inf)
            if rows and (is_late or sum(map(len, rows)) >= VALIDATION_ROWS):
                break
            self.progress("Validating", fold / FOLDS)
            rows.append(np.flatnonzero(candidates.folds == fold))
            scores.extend(candidates.held_out_scores(choice.gamma, [choice.C], fold))
        validated = set(candidates.labels[candidates.folds >= 0].tolist())
        if lonely := [label for c, label in enumerate(self.data.classes) if c not in validated]:
            names = ", ".join(map(repr, lonely[:10]))
            self._note(f"These classes have too few distinct rows to be validated: {names}.")
        return HeldOut(np.concatenate(rows), np.concatenate(scores)) if rows else None

    def _calibrate(
        self, model: Model, candidates: Validation, held_out: HeldOut
    ) -> tuple[Model, dict[str, Any]]:
        truth, scores, machine = candidates.labels[held_out.rows], held_out.scores, model.machine
        if self.settings.min_recall and (c := self.recall_class) is not None:
            if c not in truth:
                raise InputError("--min-recall needs rows enough to validate its class.")
            shift = recall_shift(scores[truth == c, c], self.settings.min_recall[1]) * (2 * c - 1)
            machine = replace(machine, intercepts=machine.intercepts + shift)
            scores = scores + np.array([-shift, shift])
        temperature = fit_temperature(truth, scores, candidates.weights[held_out.rows])
        model = replace(model, machine=machine, temperature=temperature)
        answers = scores.argmax(axis=1)
        self.progress("Comparing", 0)
        return model, {
            "metrics": {"cv": summarise(truth, answers, scores, temperature, model.classes)},
            "curves": curves(truth, model.probabilities(scores)),
            "baselines": compare(candidates, held_out.rows, answers),
        }

    def _describe(self, choice: Choice, rule: str) -> dict[str, Any]:
        settings = self.settings
        budget = settings.budget if choice.gamma else None
        loss = "hinge" if settings.wants_hinge or (choice.gamma and not budget) else "squared-hinge"
        is_joint, recall = settings.multiclass == "joint", settings.min_recall
        described = asdict(settings) | {
            "kernel": choice.kernel,
            "C": choice.C if math.inf > choice.C else "inf",  # JSON has no infinity
            "gamma": choice.gamma,
            "loss": "crammer-singer" if is_joint else loss,
            "multiclass": "joint" if is_joint else None if rule == "binary" else rule,
            "budget": budget,
            "whiten": bool(settings.whiten),
            "min_recall": recall and f"{cell_text(recall[0])}={recall[1]:g}",
        }
        del described["sigma"]
        return described

    def _note(self, note: str) -> None:
        self.notes.append(note)
        log.info(note)
