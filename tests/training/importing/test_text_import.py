"""Imported vectorizers and calibrated SVMs, against scikit-learn's own answers."""

import joblib
import numpy as np
import pandas as pd
import pytest
from helpers import blobs, people
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

import svmserve
from svmserve.models.columns.rows import Rows
from svmserve.models.columns.text import TermBlock
from svmserve.models.text.tokenizer import hashes_of
from svmserve.training.examples import tickets
from svmserve.training.importing.vectorizers import Vectorizer

pytestmark = pytest.mark.filterwarnings("ignore:The parameter", "ignore:Your stop_words")

AWKWARD = "abAB_1 \t\n\x1c\xa0.,'éÉİßΣς中文हिंदी😀ﬁ²\u0301\x00"
TEXTS = st.lists(st.text(AWKWARD, max_size=30) | st.text(max_size=10), min_size=1, max_size=8)
COUNTING = st.fixed_dictionaries(
    {
        "analyzer": st.sampled_from(["word", "char", "char_wb"]),
        "ngram_range": st.sampled_from([(1, 1), (1, 2), (2, 2), (2, 5), (4, 6)]),
        "lowercase": st.booleans(),
        "strip_accents": st.sampled_from([None, "ascii", "unicode"]),
        "token_pattern": st.sampled_from(
            [r"(?u)\b\w\w+\b", r"(?u)\b\w+\b", r"\w{1,}", r"\S+", r"[^,]+", r"a(\w*)", r"^\w+"]
        ),
        "stop_words": st.sampled_from([None, "english", ["a", "ab", "é"]]),
        "binary": st.booleans(),
    }
)
WEIGHING = st.fixed_dictionaries(
    {
        "norm": st.sampled_from(["l1", "l2", None]),
        "use_idf": st.booleans(),
        "smooth_idf": st.booleans(),
        "sublinear_tf": st.booleans(),
    }
)


def fitted(vectorizer, texts):
    try:
        return vectorizer.fit(texts)
    except ValueError:  # no text has a term
        assume(False)


@settings(max_examples=300)
@given(TEXTS, COUNTING)
def test_the_tokenizer_finds_scikit_learns_terms(texts, options):
    original = fitted(CountVectorizer(**options), texts)
    tokenizer = Vectorizer(original).vocabulary.tokenizer
    hashes, _, starts = tokenizer.terms(tokenizer.letters(texts))
    for text, found in zip(texts, np.split(hashes, starts[1:-1]), strict=True):
        assert sorted(found) == sorted(hashes_of(original.build_analyzer()(text)))


@settings(max_examples=200)
@given(TEXTS, TEXTS, COUNTING, WEIGHING)
def test_the_weights_are_scikit_learns(known, new, counting, weighing):
    original = fitted(TfidfVectorizer(**counting, **weighing), known)
    ours = Vectorizer(original, original._tfidf)
    block = TermBlock(vocabularies=[ours.vocabulary], slot=0, first=0, basis_width=len(ours.terms))
    found = block.encode(Rows.from_columns([np.array(known + new, dtype=object)]))
    expected = original.transform(known + new)[:, ours.order]
    np.testing.assert_allclose(found.toarray(), expected.toarray(), rtol=1e-12)


def imported(cli, estimator, *options):
    joblib.dump(estimator, "model.joblib")
    result = cli("import", "model.joblib", "--name", "m", *options)
    assert result.code == 0, result.err
    return svmserve.load("m")


def refusal(cli, estimator):
    joblib.dump(estimator, "model.joblib")
    result = cli("import", "model.joblib", "--name", "m")
    assert result.code != 0
    return " ".join(result.err.split())


@pytest.fixture(scope="module")
def table():
    table = pd.DataFrame(tickets(360))
    return table.assign(age=people(360).age + 1e6, region=people(360).region)


def words_and_grams():
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 3), sublinear_tf=True)
    return make_union(TfidfVectorizer(ngram_range=(1, 2), dtype=np.float32), grams)


@pytest.mark.parametrize(
    "pipeline",
    [
        make_pipeline(TfidfVectorizer(stop_words="english"), LinearSVC()),
        make_pipeline(CountVectorizer(), TfidfTransformer(), SVC()),
        make_pipeline(CountVectorizer(binary=True), SVC(kernel="linear")),
        make_pipeline(words_and_grams(), MaxAbsScaler(), LinearSVC()),
        make_pipeline(words_and_grams(), StandardScaler(with_mean=False), SVC()),
        make_pipeline(TfidfVectorizer(), TruncatedSVD(8, random_state=0), SVC()),
    ],
    ids=range(6),
)
def test_a_pipeline_of_bare_texts_answers_as_the_original(cli, table, pipeline):
    pipeline.fit(table.message[:300], table.label[:300])
    model = imported(cli, pipeline)
    new = table.message[300:].tolist()
    assert model.columns == ("text",)
    assert model.predict(new).tolist() == pipeline.predict(new).tolist()


@pytest.mark.parametrize("svm", [LinearSVC(), SVC()], ids=["linear", "rbf"])
def test_a_text_converts_beside_numbers_and_categories_and_is_explained(cli, table, svm):
    columns = make_column_transformer(
        (StandardScaler(), ["age"]), (TfidfVectorizer(), "message"), (OneHotEncoder(), ["region"])
    )
    inputs = table[["region", "message", "age"]]
    pipeline = make_pipeline(columns, svm).fit(inputs[:300], table.label[:300])
    table[300:].to_csv("held.csv", index=False)
    model = imported(cli, pipeline, "--data", "held.csv")
    assert model.predict(inputs).tolist() == pipeline.predict(inputs).tolist()
    explained = model.explain(inputs[:1])
    words = explained["words"][0]["message"]
    assert sum(words.values()) == pytest.approx(explained["contributions"][0]["message"])


def test_a_words_contribution_is_its_weight_times_its_value(cli, table):
    table = table[table.label.isin(["app", "billing"])][["message", "label"]]
    pipeline = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(table.message, table.label)
    table.to_csv("held.csv", index=False)
    texts = ["The app, the APP keeps crashing", "My invoice was charged twice, qwerty"]
    found = imported(cli, pipeline, "--data", "held.csv").explain(texts)
    shares = pipeline[0].transform(texts).toarray() * pipeline[1].coef_ * [[-1], [1]]
    for words, by_term in zip(found["words"], shares, strict=True):
        expected = zip(pipeline[0].get_feature_names_out(), by_term, strict=True)
        assert words["message"] == pytest.approx({word: each for word, each in expected if each})


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "pipeline",
    [
        make_pipeline(TfidfVectorizer(), CalibratedClassifierCV(LinearSVC(), cv=3)),
        make_pipeline(TfidfVectorizer(), CalibratedClassifierCV(LinearSVC(), ensemble=False)),
        CalibratedClassifierCV(make_pipeline(words_and_grams(), LinearSVC()), cv=2),
    ],
    ids=range(3),
)
def test_a_calibrated_svm_keeps_its_probabilities(cli, table, pipeline, classes):
    table = table[table.label.isin(table.label.unique()[:classes])][["message", "label"]]
    pipeline.fit(table.message[30:], table.label[30:])
    table[:30].to_csv("held.csv", index=False)
    model = imported(cli, pipeline, "--data", "held.csv")
    expected = pipeline.predict_proba(table.message)
    np.testing.assert_allclose(model.predict_proba(table), expected, atol=1e-6)
    assert model.predict(table).tolist() == pipeline.predict(table.message).tolist()
    explained = model.explain(table[:5])
    for margin, baseline, shares in zip(
        explained["margins"], explained["baselines"], explained["contributions"], strict=True
    ):
        assert baseline + shares["message"] == pytest.approx(margin)


@pytest.mark.parametrize(
    ("classes", "calibrated"),
    [
        (3, CalibratedClassifierCV(make_pipeline(StandardScaler(), LinearSVC()))),
        (2, CalibratedClassifierCV(SVC(kernel="linear"))),
        (2, make_pipeline(StandardScaler(), CalibratedClassifierCV(SVC(), ensemble=False))),
    ],
    ids=range(3),
)
def test_a_calibrated_svm_of_numbers_keeps_its_probabilities(cli, classes, calibrated):
    rows, labels = blobs(classes=classes, spread=3)
    model = imported(cli, calibrated.fit(rows + 5, labels))
    np.testing.assert_allclose(model.predict_proba(rows), calibrated.predict_proba(rows), atol=1e-6)


def test_what_cannot_be_held_is_refused_with_its_reason(cli, table):
    own_code = make_pipeline(TfidfVectorizer(), LinearSVC())
    own_code.fit(table.message, table.label)[0].tokenizer = people
    assert "its tokenizer is a function" in refusal(cli, own_code)
    rows, labels = blobs(classes=2)
    isotonic = CalibratedClassifierCV(LinearSVC(), method="isotonic").fit(rows, labels)
    assert "'isotonic'" in refusal(cli, isotonic)
    assert "ensemble=False" in refusal(cli, CalibratedClassifierCV(SVC()).fit(rows, labels))
