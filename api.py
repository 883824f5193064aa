"""The Python interface: `train`, `threshold` and `load`, which each return a `Predictor`."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from .batch.cluster import joblib_on
from .errors import InputError
from .models.model import Model
from .models.store.archives import read_portable
from .models.store.registry import Registry
from .predictor import Predictor
from .tables.cells.notation import Mark
from .tables.dataset import Roles, read_test, read_training
from .tables.inputs import STANDARD_STREAM, is_path, plain_name
from .tables.streams import rereadable
from .tables.table import Format, ReadOptions
from .training.settings import (
    ClassWeight,
    Features,
    KernelName,
    Loss,
    Metric,
    Multiclass,
    Policy,
    Scale,
    Settings,
    Target,
)


def load(model: str | Path, store: str | Path | None = None) -> Predictor:
    """Load `NAME` (in production), `NAME:3`, `NAME:latest`, `NAME:ALIAS` or a .svm file."""
    if isinstance(model, Path) or model.lower().endswith(".svm"):
        return Predictor(read_portable(Path(model)))
    return Predictor(Registry(store).load(model))


def train(
    data: Any = None,
    target: Any = None,
    *,
    name: str | None = None,
    test: Any = None,
    store: str | Path | None = None,
    promote: bool = False,
    # Retraining
    like: str | None = None,
    reset: str | Sequence[str] = (),
    log: str | Path | None = None,
    labels: Any = None,
    id: str = "id",
    since: str | None = None,
    # The columns
    drop: str | Sequence[str] = (),
    number: str | Sequence[str] = (),
    category: str | Sequence[str] = (),
    text: str | Sequence[str] = (),
    date: str | Sequence[str] = (),
    vector: str | Sequence[str] = (),
    weight: str | None = None,
    group: str | None = None,
    time: str | None = None,
    # The search
    features: Features | None = None,
    kernel: KernelName | None = None,
    metric: Metric | None = None,
    budget: int | None = None,
    seed: int | None = None,
    time_limit: float | None = None,
    scheduler: str | None = None,
    # The textbook model
    C: float | None = None,
    gamma: float | None = None,
    sigma: float | None = None,
    scale: Scale | None = None,
    loss: Loss | None = None,
    multiclass: Multiclass | None = None,
    pca: int | None = None,
    whiten: bool = False,
    # The decision rule
    class_weight: ClassWeight | None = None,
    cost: Mapping[Any, float] | None = None,
    min_recall: Target | None = None,
    min_precision: Target | None = None,
    unsure_below: float | None = None,
    # The file
    format: Format | None = None,
    sheet: str | None = None,
    separator: str | None = None,
    decimal: Mark | None = None,
    missing: str | Sequence[str] = (),
    day_first: bool | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    progress: Callable[[str, float], None] | None = None,
) -> Predictor:
    """Train on a table, and store the model as a new version. A given setting is not searched.

    Args:
        data: A file, folder, glob or URL; a data frame; or a dense or sparse array.
        target: The name of the column to predict, or the labels themselves.
        name: The model's name, by default the file's. Data in memory is stored only if named.
        test: Labelled rows to measure the model on.
        store: The folder or s3:// URL of the models.
        promote: Put the new version in production.
        like: A version whose name, columns and options to reuse, where no others are given.
        reset: Options of `like` not to reuse, such as "C".
        log, labels, id, since: With `like`, also learn from a log, as `monitor` reads it.
        drop: Columns to leave out.
        number, category, text, date, vector: Columns to use as that kind, whatever they look like
            and whether or not they help. A vector may also be a .npy file with a row for each row.
        weight: The column of row weights.
        group: Rows that share this column's value share a fold.
        time: Tune, calibrate and report only on rows that are later by this column.
        features: "learned" or "plain"; by default "auto", whichever does better on the folds.
        kernel: "rbf" or "linear"; by default "auto", whichever does better on the folds.
        metric: What the search optimises: log loss, or accuracy for the textbook model.
        budget: The number of landmarks of an RBF model.
        seed: For the folds, samples and landmarks; 0 by default.
        time_limit: Seconds, after which to stop searching.
        scheduler: The address of a Dask scheduler to search on.
        C, gamma, sigma, scale, loss, multiclass, pca, whiten: Any of these gives the textbook
            model, on plain features.
        class_weight: "balanced" makes every class count alike.
        cost: What missing a row of a class costs, such as {"fraud": 20}. Others cost 1.
        min_recall, min_precision: A class and the share to reach, such as ("fraud", 0.9).
        unsure_below: A row is unsure if no class has this probability.
        format, sheet, separator, decimal, missing, day_first, encoding, header: How to read a
            file, where its name and content do not settle that.
        progress: Called with the stage and the share of it that is done.
    """
    # Serving and scoring load none of training.
    from .monitoring.log.location import is_log_of
    from .training.assessment.evaluation import measure_once
    from .training.card import given_options
    from .training.columns.choice import sure_columns
    from .training.like import Recipe, check_sources, inherit, read_like
    from .training.pipeline import train_model

    settings = Settings(
        features="auto" if features is None else features,
        kernel="auto" if kernel is None else kernel,
        metric=metric,
        budget=budget,
        seed=0 if seed is None else seed,
        time_limit=time_limit,
        C=C,
        gamma=gamma,
        sigma=sigma,
        scale=scale,
        loss=loss,
        multiclass=multiclass,
        pca=pca,
        whiten=whiten,
        class_weight=class_weight,
        policy=Policy(
            cost=cost, min_recall=min_recall, min_precision=min_precision, unsure_below=unsure_below
        ),
    )
    settings.resolved()  # a wrong setting costs no time
    target, own_labels = _name_or_labels(target, data)
    roles = Roles(
        target,
        drop=_listed(drop),
        number=_listed(number),
        category=_listed(category),
        text=_listed(text),
        date=_listed(date),
        vector=_listed(vector),
        weight=weight,
        group=group,
        time=time,
    )
    reading = ReadOptions(
        format=format,
        sheet=sheet,
        separator=separator,
        decimal=decimal,
        missing=_listed(missing),
        day_first=day_first,
        encoding=encoding,
        header=header,
    )
    registry = Registry(store)
    original = None if like is None else registry.load(like)
    if original is not None:
        if log is None and is_log_of(original.name, data):
            log = data
            data = None
        name = name or original.name
        # A default that is spelt out replaces the original's value, as any other does.
        spelt_out = {"features": features, "kernel": kernel, "seed": seed}
        replaced = [option for option, value in spelt_out.items() if value is not None]
        roles, reading, settings = inherit(
            original, Recipe(roles, reading, settings), data, reset=[*_listed(reset), *replaced]
        )
    elif not name and is_path(data):
        name = _slug(str(data))
    check_sources(data, like=like, reset=reset, log=log, labels=labels, since=since)
    if name:
        registry.check_can_add(name)

    if progress:
        progress("Reading", 0)
    if original is None:
        dataset = read_training(data, roles, reading, own_labels)
    elif log is None:
        dataset = read_like(original.schema, data, roles, reading, own_labels)
    else:
        from .monitoring.examples import read_examples  # it loads numba

        rows = read_examples(
            original, log, roles, reading, earlier=data, labels=labels, id_column=id, since=since
        )
        dataset = read_like(original.schema, rows.data, rows.roles, rows.reading, rows.labels)
    test_set = None
    with rereadable(test) as test_source:
        if test is not None:  # read before training, so that a bad test file costs no time
            test_set = read_test(test_source, sure_columns(dataset), dataset.classes, reading)
        with joblib_on(scheduler) if scheduler else nullcontext():
            model = train_model(dataset, settings, progress)
        if test_set is not None and test_set.schema != model.schema:
            test_set = read_test(test_source, model.schema, dataset.classes, reading)

    card = model.card.copy()
    card["options"] = given_options(roles, reading, settings, settings.policy)
    if test_set is not None:
        card["metrics"] = card["metrics"] | {"test": measure_once(model, test_set)}
    model = replace(model, card=card)
    if name:
        model = _stored(model, name, registry, promote)
    return Predictor(model)


def threshold(
    model: str | Predictor,
    *,
    cost: Mapping[Any, float] | None = None,
    min_recall: Target | None = None,
    min_precision: Target | None = None,
    unsure_below: float | None = None,
    reset: bool = False,
    data: Any = None,
    store: str | Path | None = None,
    promote: bool = False,
    reading: ReadOptions | None = None,
) -> Predictor:
    """The model under another decision rule, without a refit. Its probabilities stay the same.

    A stored model, such as `churn:2`, gets a new version. A `Predictor` is changed in memory.

    Args:
        cost, min_recall, min_precision, unsure_below: As for `train`. What is not given is kept.
        reset: Keep nothing of the model's own rule.
        data: Labelled rows on which to meet a target, in place of those held out in training.
    """
    from .training.threshold import with_policy

    policy = Policy(
        cost=cost, min_recall=min_recall, min_precision=min_precision, unsure_below=unsure_below
    )
    if policy == Policy() and not reset:
        raise InputError("Give a cost, a minimum recall or precision, or a limit for being unsure.")
    registry = Registry(store)
    original = registry.load(model) if isinstance(model, str) else model.model
    labelled = None
    if data is not None:
        labelled = read_test(data, original.schema, original.classes, reading or ReadOptions())
    changed = with_policy(original, policy, reset=reset, data=labelled)

    if isinstance(model, str):
        return Predictor(_stored(changed, original.name, registry, promote))
    return Predictor(replace(changed, name="", version=0))


def _stored(model: Model, name: str, registry: Registry, promote: bool) -> Model:
    model = registry.add(name, model)
    if promote:
        registry.promote(model.tag)
    return model


def _name_or_labels(target: Any, data: Any) -> tuple[str | None, Any]:
    if target is None:
        return None, None
    if isinstance(target, str | int):
        return str(target), None
    if is_path(data):
        raise InputError("For a file, the target is the name of a column.")
    return None, target


def _listed(names: str | Sequence[str]) -> tuple[str, ...]:
    if isinstance(names, str):
        return (names,)
    return tuple(names)


def _slug(path: str) -> str:
    stem = unicodedata.normalize("NFKD", plain_name(path).stem).encode("ascii", "ignore").decode()
    slug = re.sub(r"[^a-z0-9_]+", "-", stem)[:63].strip("-_")
    if not slug or path == STANDARD_STREAM:
        return "model"
    return slug
