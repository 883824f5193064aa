"""Training on texts, dates and vectors."""

import numpy as np
import pandas as pd
import pytest
from helpers import people
from made_tables import WORDS, notes, visits

import svmserve
from svmserve.models.inspection.drift import Drift
from svmserve.models.text.tokenizer import hashes_of
from svmserve.monitoring.drift import MAX_DRIFT, count_rows, drift_by_histograms
from svmserve.tables.reader import read_rows
from svmserve.training.columns import linear_search, vocabularies
from svmserve.training.examples import tickets


@pytest.fixture(scope="module")
def desk():
    table = tickets(400)
    table["message"][0] += " my password is hunter2xyz"
    return svmserve.train(table)


def test_text_is_learned_and_explained_by_its_words(desk):
    new = tickets(300, seed=1)
    assert desk.evaluate(new)["accuracy"] > 0.85
    explained = desk.explain(["Hello, my PARCEL has not arrived?!", "qq"])
    assert explained["predictions"][0] == "delivery"
    words = explained["words"][0]["message"]
    assert next(iter(words)) in ("parcel", "arrived")
    assert sum(words.values()) == pytest.approx(explained["contributions"][0]["message"])
    assert explained["words"][1] == {"message": {}}


def test_a_term_that_one_row_has_is_not_stored(desk):
    words, grams = desk.model.encoding.vocabularies[0]
    assert (words.places_of(hashes_of(["password", "hunter2xyz"])) >= 0).tolist() == [True, False]
    assert grams.places_of(hashes_of(["r2xy"])) < 0
    assert "hunter" not in str(desk.card) + str(desk.model.schema)


def test_foreign_text_is_untypical_and_shows_as_drift(desk):
    def moves(texts):
        rows = read_rows(desk.model.schema, texts)
        return Drift.of(desk.model, rows, np.ones(len(texts))).summary(desk.model)

    usual = moves(tickets(300, seed=1)["message"])
    foreign = moves([f"Wo bleibt meine Bestellung {at}, bitte sehr?" for at in range(50)])
    assert usual["unfamiliar_share"] < 0.06 and usual["moved_most"]["message"] < 0.4
    assert foreign["unfamiliar_share"] > 0.9 and foreign["moved_most"]["message"] > 2


def test_other_words_at_the_same_length_are_drift_to_the_monitor(desk):
    def drift(texts):
        counts = count_rows(desk.model, read_rows(desk.model.schema, texts), 1.0)
        return drift_by_histograms(desk.model, counts, MAX_DRIFT)["message"].drifted

    usual = tickets(400, seed=1)["message"]
    assert not drift(usual)
    assert drift([text[::-1] for text in usual])


def test_a_script_without_spaces_is_learned():
    rng = np.random.default_rng(0)
    labels = rng.choice(["退款", "快递"], 200)
    fillers = ["".join(rng.choice(list("我的你好请问今天退快"), 8)) for _ in labels]
    texts = [text[:3] + label + text[3:] for text, label in zip(fillers, labels, strict=True)]
    assert svmserve.train(texts, labels).card["metrics"]["cv"]["accuracy"] > 0.95


def test_each_kind_is_read_where_it_helps():
    model = svmserve.train(visits(), kernel="linear")
    assert model.columns == ("age", "note", "vector", "came", "shop")
    assert model.evaluate(visits(seed=1))["accuracy"] > 0.92


def test_each_kind_is_left_out_where_it_does_not_unless_asked_for():
    table = people(400).join(visits()[["note", "vector", "came"]])
    model = svmserve.train(table, kernel="linear")
    assert model.columns == ("age", "income", "region")
    assert "did not help on the folds (--text" in model.card["data"]["left_out"]["note"]
    assert len(model.predict(table)) == 400
    asked = svmserve.train(table, kernel="linear", text="note", date="came", vector="vector")
    assert asked.columns[3:] == ("note", "vector", "came")


def test_a_test_set_is_read_by_the_columns_that_stay():
    table = visits()[["came", "note", "vector"]].join(people(400))
    for test in (table, people(400)):
        model = svmserve.train(table, kernel="linear", test=test)
        assert model.card["metrics"]["test"] == model.evaluate(people(400))
    model = svmserve.train(visits(), kernel="linear", test=visits(seed=1))
    assert model.card["metrics"]["test"] == model.evaluate(visits(seed=1))


def test_irrelevant_columns_beside_a_text_change_nothing():
    table = pd.DataFrame(tickets(400))
    model = svmserve.train(table.join(visits()[["age", "shop"]]))
    assert model.columns == ("message",)
    assert (model.predict_proba(table) == svmserve.train(table).predict_proba(table)).all()


def test_a_weak_text_does_not_cost_the_other_columns_their_kernel():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(500, 2))
    labels = np.where(points.prod(axis=1) > 0, *WORDS)
    table = {"x": points[:, 0], "y": points[:, 1], "note": notes(labels, rng, 0.5)}
    model = svmserve.train(table, labels)
    assert model.columns == ("x", "y")
    assert model.card["metrics"]["cv"]["accuracy"] > 0.9


def test_figures_for_text_that_says_nothing_are_those_of_chance():
    table = visits(300)[["note"]].assign(label=people(300).label)
    repeated = pd.concat([table, table])
    assert svmserve.train(repeated).card["metrics"]["cv"]["roc_auc"] < 0.6


def test_much_text_is_read_by_words_alone_cut_to_size_and_searched_on_a_sample(monkeypatch):
    monkeypatch.setattr(vocabularies, "MOST_CHARACTERS_FOR_GRAMS", 1000)
    monkeypatch.setattr(vocabularies, "MOST_TERMS", 100)
    monkeypatch.setattr(linear_search, "_SEARCH_SCORES", 800)
    model = svmserve.train(tickets(300))
    assert "sample of 200 rows" in model.card["notes"][1]
    assert model.card["metrics"]["cv"]["rows"] == 300
    assert model.model.encoding.features == 100
    assert "words and pairs alone" in model.card["notes"][0]


def test_an_embedding_is_scaled_and_warned_about_as_one_column():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=400)
    vectors = rng.normal(size=(400, 48)) + rng.normal(size=(3, 48))[labels] / 2
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    model = svmserve.train({"embedding": vectors[:200]}, labels[:200])
    assert len(set(model.model.encoding.scale)) == 1
    assert np.mean(model.predict(vectors[200:]) == labels[200:]) > 0.9
    assert list(model.explain(vectors[:1])["contributions"][0]) == ["embedding"]

    inspector = model.model.inspector
    assert inspector.inspect(read_rows(model.model.schema, vectors[200:])) == []
    (warning,) = inspector.warnings(inspector.inspect(read_rows(model.model.schema, 9 * vectors)))
    assert warning.column == "embedding"


@pytest.mark.parametrize("changes", [True, False])
def test_training_says_when_later_rows_do_worse(changes):
    rng = np.random.default_rng(0)
    size = rng.normal(size=600)
    is_reversed = changes & (np.arange(600) >= 480)
    table = {
        "day": pd.date_range("2022-01-01", periods=600),
        "size": size,
        "label": (size + rng.normal(0, 0.5, 600) > 0) ^ is_reversed,
    }
    warnings = svmserve.train(table, kernel="linear").card["warnings"]
    assert any("--time day" in warning for warning in warnings) == changes
    in_order = svmserve.train(table, kernel="linear", time="day").card["warnings"]
    assert not any("--time" in warning for warning in in_order)
