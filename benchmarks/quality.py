"""The default model beside LightGBM on 24 tables: its quality, and the time to train and score.

A table's reference is the better of tuned LightGBM and the first release's default, as
suite/reference.csv records them. A ratio is (error + 0.005) or (log loss + 0.01) over the
reference's.
"""

import statistics
import time
import warnings
from dataclasses import dataclass

import lightgbm
import numpy as np
import pandas as pd
from harness import Row, geometric_mean, settle
from peers.timing import best_time
from sklearn.metrics import log_loss

import svmserve

SCORED_ROWS = 50_000
ERROR_FLOOR = 0.005
LOG_LOSS_FLOOR = 0.01


@dataclass(frozen=True, kw_only=True)
class Quality:
    error: float
    log_loss: float

    @classmethod
    def of(cls, truth, probabilities):
        classes = np.arange(probabilities.shape[1])
        return cls(
            error=float(np.mean(probabilities.argmax(axis=1) != truth)),
            log_loss=log_loss(truth, probabilities, labels=classes),
        )

    def over(self, reference):
        return Quality(
            error=(self.error + ERROR_FLOOR) / (reference.error + ERROR_FLOOR),
            log_loss=(self.log_loss + LOG_LOSS_FLOOR) / (reference.log_loss + LOG_LOSS_FLOOR),
        )


@dataclass(frozen=True, kw_only=True)
class Result:
    name: str
    ours: Quality
    trees: Quality
    reference: Quality
    optimism: float  # the reported accuracy less that on the test file
    training: Row
    scoring: Row


def suite(data, _folder):
    references = pd.read_csv(data / "suite" / "reference.csv", index_col="set")
    warnings.simplefilter("ignore", svmserve.DataWarning)  # some test files have new categories
    _measure(data, "churn", references)  # loads both libraries' code
    results = []
    for name in references.index:
        results.append(_measure(data, name, references))
        yield results[-1].training
        yield results[-1].scoring

    ours = sum(result.training.ours for result in results)
    theirs = sum(min(result.training.peers.values()) for result in results)
    yield Row("**train, all the tables**", ours, {"tuned LightGBM": theirs})
    yield geometric_mean("probabilities", [result.scoring for result in results])
    yield _summary("svmserve", {each.name: each.ours.over(each.reference) for each in results})
    yield _summary(
        "tuned LightGBM", {each.name: each.trees.over(each.reference) for each in results}
    )
    yield _summary("svmserve over tuned LightGBM", {r.name: r.ours.over(r.trees) for r in results})
    optimism = statistics.mean(result.optimism for result in results)
    yield f"| **reported less test accuracy, mean** | | | | {100 * optimism:+.2f} points |"


def _measure(data, name, references):
    train, test, labels, test_labels = _tables(data, name)
    classes = sorted(set(labels))
    truth = pd.Categorical(test_labels, classes).codes
    codes = pd.Categorical(labels, classes).codes

    model, our_training = _timed(lambda: svmserve.train(train, labels))
    tuned, their_training = _timed(lambda: _tuned_trees(train, codes))
    order = [model.classes.index(label) for label in classes]
    ours = Quality.of(truth, model.predict_proba(test)[:, order])
    trees = Quality.of(truth, _by_class(tuned.predict(test)))

    rows = test.sample(SCORED_ROWS, replace=True, random_state=0)
    untuned = lightgbm.LGBMClassifier(verbose=-1).fit(train, codes)
    settle()
    our_scoring = best_time(lambda: model.predict_proba(rows), budget=0.5)
    their_scoring = best_time(lambda: untuned.predict_proba(rows), budget=0.5)

    recorded = references.loc[name]
    note = (
        f"error {ours.error:.2%} against {trees.error:.2%}, "
        f"log loss {ours.log_loss:.3f} against {trees.log_loss:.3f}"
    )
    return Result(
        name=name,
        ours=ours,
        trees=trees,
        reference=Quality(
            error=min(recorded.trees_error, recorded.released_error),
            log_loss=min(recorded.trees_log_loss, recorded.released_log_loss),
        ),
        optimism=model.card["metrics"]["cv"]["accuracy"] - (1 - ours.error),
        training=Row(f"train, {name}", our_training, {"tuned LightGBM": their_training}, note),
        scoring=Row(
            f"probabilities, {name}", our_scoring, {"LightGBM": their_scoring}, _described(model)
        ),
    )


def _tables(data, name):
    """Both sides get the same data frames, with their text as categories."""
    train = pd.read_csv(data / "suite" / f"{name}-train.csv.gz")
    test = pd.read_csv(data / "suite" / f"{name}-test.csv.gz")
    both = pd.concat([train, test], ignore_index=True)
    labels = both.pop("label").to_numpy()
    texts = both.select_dtypes(exclude=["number", "bool"]).columns
    both = both.astype(dict.fromkeys(texts, "category"))
    split = len(train)
    return both[:split], both[split:], labels[:split], labels[split:]


def _tuned_trees(table, codes):
    """Five-fold cross-validation chooses 6 or 31 leaves, and the number of rounds."""
    parameters = {
        "objective": "binary",
        "learning_rate": 0.05,
        "feature_fraction": 0.7,
        "bagging_fraction": 0.8,
        "bagging_freq": 1,
        "verbose": -1,
    }
    classes = int(codes.max()) + 1
    if classes > 2:
        parameters |= {"objective": "multiclass", "num_class": classes}
    curves = {}
    for leaves in (6, 31):
        found = lightgbm.cv(
            parameters | {"num_leaves": leaves},
            lightgbm.Dataset(table, codes),
            num_boost_round=1000,
            nfold=5,
            callbacks=[lightgbm.early_stopping(30, verbose=False)],
        )
        (curves[leaves],) = (curve for key, curve in found.items() if key.endswith("-mean"))
    leaves = min(curves, key=lambda each: curves[each][-1])
    rounds = int(1.1 * len(curves[leaves]))  # all the rows bear a few more than four fifths did
    return lightgbm.train(
        parameters | {"num_leaves": leaves}, lightgbm.Dataset(table, codes), rounds
    )


def _by_class(predicted):
    if predicted.ndim == 1:
        return np.column_stack([1 - predicted, predicted])
    return predicted


def _timed(work):
    settle()
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def _described(model):
    settings = model.card["settings"]
    described = f"{settings['kernel']} on {settings['features']} features"
    if settings["kernel"] == "rbf":
        described += f", {model.card['support_vectors']:,} vectors"
    return described


def _summary(title, ratios):
    error = statistics.geometric_mean(ratio.error for ratio in ratios.values())
    loss = statistics.geometric_mean(ratio.log_loss for ratio in ratios.values())
    worst = max(ratios, key=lambda name: ratios[name].log_loss)
    note = f"error {error:.3f}, log loss {loss:.3f}, worst {ratios[worst].log_loss:.2f} ({worst})"
    return f"| **quality ratios, {title}** | | | | {note} |"
