"""What the report says. tests/pages/ looks at it in a browser."""

import html
import re
import shlex
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from helpers import blobs, people, train_linear
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC

import svmserve
from svmserve.models.card import empty_card
from svmserve.models.store.registry import Registry
from svmserve.service.http.json_routes import routes_of
from svmserve.training.assessment.metrics import summarise
from svmserve.training.report.effects import column_effects
from svmserve.training.report.page import render
from svmserve.training.report.search import search_table
from svmserve.training.report.thresholds import threshold_table
from svmserve.training.report.verdict import judge


def text_of(predictor):
    body = render(predictor.model).partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", body.replace("</dt>", " "))).split())


@pytest.mark.parametrize(
    ("rare_share", "separation", "grade"),
    [
        (0.5, 5, "far better"),
        (0.5, 2, "much better"),
        (0.5, 0.6, "better"),
        (0.03, 1, "ranks"),
        (0.5, 0, "no better"),
        (0.03, 0, "no better"),
    ],
)
def test_the_grade_follows_how_far_the_classes_lie_apart(rare_share, separation, grade):
    rng = np.random.default_rng(0)
    truth = (rng.random(3000) < rare_share).astype(int)
    values = rng.normal(separation * truth)
    odds = separation * (values - separation / 2) + np.log(rare_share / (1 - rare_share))
    metrics = summarise(
        truth=truth,
        answers=(odds > 0).astype(int),
        scores=np.column_stack([-values, values]),
        probabilities=None,
        classes=(0, 1),
    )
    assert judge(metrics, None).grade == grade


@pytest.mark.parametrize(("rival", "standing"), [(0.7, "ahead"), (0.81, "level"), (0.9, "behind")])
def test_a_gap_to_a_simple_model_counts_only_if_it_is_more_than_luck(churn, rival, standing):
    accuracy = {"svm": 0.8, "majority_class": 0.95, "perceptron": 0.5, "least_squares": rival}
    found = judge(churn.model.card["metrics"]["cv"], {"rows": 1000, "accuracy": accuracy}).rival
    assert (found.name, found.standing) == ("least_squares", standing)


def test_each_thresholds_command_gives_what_its_row_promises(cli):
    table = people(600).replace({"no": "it's fine", "yes": "-$HOME"})
    table["label"] = table.label.where(table.index % 7 > 0, "it's fine")
    model = train_linear(table, class_weight="balanced").model
    listed = threshold_table(model, sought=0)
    assert len(listed) > 4
    for threshold in listed:
        metrics = model.card["metrics"]
        if threshold.option:
            metrics = cli("threshold", "churn:1", *shlex.split(threshold.option), "--json").json
            metrics = metrics["metrics"]
        (caught, missed), (false_alarms, _) = metrics["cv"]["confusion"]
        assert (caught, missed) == (threshold.caught, threshold.missed)
        assert false_alarms == threshold.false_alarms
        probabilities = model.calibration.probabilities(model.held_out.scores)[:, 0]
        assert np.sum(probabilities > threshold.probability) == caught + false_alarms


def test_a_curve_is_what_the_model_answers_for_the_typical_row(store):
    table = people()
    table.loc[0, "income"] = 999_999
    trained = train_linear(table)
    typical = {column.name: column.example for column in trained.model.schema.columns}
    drawn = {effect.name: effect for effect in column_effects(trained.model, sought=1).drawn}
    for name, values in (("age", drawn["age"].sweep.cells), ("region", ["EU", "NA", "US"])):
        expected = trained.predict_proba([typical | {name: value} for value in values])[:, 1]
        np.testing.assert_allclose(drawn[name].probabilities[1], expected, atol=1e-6)
    assert drawn["income"].sweep.cells.max() < 200_000


def test_a_text_lists_its_strongest_words_and_no_rare_one(store):
    rng = np.random.default_rng(0)
    filler = ["please", "the", "today", "thanks", "about", "my", "order"]
    labels = rng.choice(["refund", "parcel", "password"], 150)
    texts = [" ".join([*rng.choice(filler, 5), label.title()]) for label in labels]
    texts[0] += " Zebedee"
    trained = train_linear(pd.DataFrame({"note": texts, "label": labels}), text=["note"])
    words = trained.model.card["words"]["note"]
    assert [of_class[0] for of_class in words] == ["parcel", "password", "refund"]
    assert "The strongest words in note" in text_of(trained)
    assert "zebedee" not in text_of(trained).lower()


@pytest.mark.parametrize("first", [0, 1])
def test_sparse_features_have_the_numbers_of_their_file(store, first):
    rng = np.random.default_rng(0)
    lines = [f"{row % 2} {first}:{rng.random()} 7:{row % 2} 9:1\n" for row in range(80)]
    Path("rows.libsvm").write_text("".join(lines))
    assert next(iter(column_effects(train_linear("rows.libsvm").model, 1).strengths)) == "feature 7"


def test_the_search_keeps_designs_with_one_gamma_and_c_apart():
    def tried(features, landmarks, score):
        design = {"features": features, "landmarks": landmarks, "gamma": 0.5}
        return {**design, "C": 4.0, "folds": 2, "score": score}

    card = empty_card()
    card["search"] = [tried("plain", 64, 0.4), tried("learned", 64, 0.3), tried("learned", 32, 0.2)]
    card["settings"] = {"features": "learned", "gamma": 0.5, "C": 4.0, "budget": 61}
    cells = [by_cost[4.0] for by_cost in search_table(card).rows.values()]
    assert {cell.score: cell.is_chosen for cell in cells} == {0.4: False, 0.3: True, 0.2: False}


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"C": 1, "gamma": 0.5}, ["support vectors"]),
        ({"kernel": "rbf", "budget": 16}, ["landmarks"]),
        ({"kernel": "linear", "features": "learned"}, []),
    ],
)
def test_only_support_vectors_are_called_so(cli, options, kept):
    trained = svmserve.train(people(), name="churn", **options)
    for text in (text_of(trained), cli("show", "churn").out):
        assert re.findall(r"(support vectors|landmarks) +\d+\s", text)[-1:] == kept


def test_skipped_baselines_are_named(cli):
    trained = train_linear()
    assert "least squares, perceptron) were skipped" in text_of(trained)
    assert "Skipped, to save time: logistic regression" in cli("show", "churn").out


def test_an_imported_model_is_described_as_one(cli):
    X, y = blobs(200, 2, 2)
    joblib.dump(SVC(gamma=0.37).fit(X[:100], y[:100]), "fitted.joblib")
    pd.DataFrame(X[100:]).add_prefix("x").assign(label=y[100:]).to_csv("rows.csv", index=False)
    cli("import", "fitted.joblib", "--name", "bare")
    cli("import", "fitted.joblib", "--name", "measured", "--data", "rows.csv")

    measured = text_of(svmserve.load("measured"))
    for truth in ("100 of the rows that were given", "gamma 0.37", "SHA-256 of the imported file"):
        assert truth in measured
    for untruth in ("of the training rows", "(a support vector)", "did not see", "of the data"):
        assert untruth not in measured
    assert "--name bare --data" in text_of(svmserve.load("bare"))


def test_an_import_that_brings_its_probabilities_lacks_only_the_rest(cli):
    calibrated = CalibratedClassifierCV(SVC(kernel="linear"), ensemble=False)
    joblib.dump(calibrated.fit(*blobs(60, 2, 2)), "fitted.joblib")
    cli("import", "fitted.joblib", "--name", "m")
    assert "it has no metrics, no explanations" in text_of(svmserve.load("m"))
    routes = routes_of(Registry(None).describe("m", 1))
    assert routes == ["predict", "decision_scores", "predict_proba"]


def test_the_boundary_leads_only_if_exact_and_is_left_out_if_it_would_mislead(store):
    def sections(X, y):
        trained = svmserve.train(X, y, name="m", C=4, gamma=0.5)
        return re.findall(r'<section id="(\w+)"', render(trained.model))

    assert sections(*blobs(200, 2, 3))[:3] == ["verdict", "boundary", "effects"]
    assert sections(*blobs(200, 5, 3))[-3:] == ["boundary", "settings", "columns"]
    X = np.random.default_rng(0).normal(size=(400, 2)).repeat(2, axis=1)
    X[:, 1] += np.random.default_rng(1).normal(0, 0.5, 400)
    assert "boundary" not in sections(X, X[:, 1] > X[:, 0])


@pytest.mark.parametrize("seed", range(12))
def test_any_table_has_a_report_whose_marks_are_numbers(store, seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([6, 25, 120]))
    labels = np.arange(rows) % rng.choice([2, 2, 3])
    signal = labels * rng.choice([0, 1, 50]) + rng.normal(size=rows)
    columns = {
        "huge": signal * 1e30,
        "tiny": signal * 1e-120,
        "offset": signal + 1.7e9,
        "flag": (signal > 0).astype(int),
        "gaps": np.where(rng.random(rows) < 0.5, np.nan, signal),
        "kind": [f"k{value:.0f}" for value in signal % 12],
    }
    table = pd.DataFrame(columns).sample(rng.integers(1, 4), axis=1, random_state=seed)
    options = [{}, {"C": 1, "gamma": 1}, {"C": 1, "kernel": "linear", "unsure_below": 0.99}]
    trained = svmserve.train(table, labels, name="m", **options[seed % 3 if rows > 6 else 1])
    assert not re.search(r"\b(nan|inf|None)\b", render(trained.model))
