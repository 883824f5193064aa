from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from helpers import ROW, blobs, flip_a_bit, people, serving
from scipy import sparse
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA, FastICA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
)
from sklearn.svm import SVC, LinearSVC, NuSVC

import svmserve
from svmserve.models.columns.rows import Rows

pytestmark = pytest.mark.filterwarnings(
    "ignore:Found unknown categories", "ignore:FastICA", "ignore::svmserve.DataWarning"
)


def imported(cli, estimator, *options):
    joblib.dump(estimator, "model.joblib")
    result = cli("import", "model.joblib", "--name", "m", *options)
    assert result.code == 0 and "Unpickling" in result.err, result.err
    return svmserve.load("m")


def with_gaps(rows, seed):
    table = people(rows, seed).assign(level=lambda t: t.age % 3, since=lambda t: 1.7e9 + t.age)
    table.loc[::7, "income"], table.loc[::11, "region"] = np.nan, np.nan
    return table.drop(columns="label"), table.label


@pytest.mark.parametrize("classes", [2, 6])
@pytest.mark.parametrize(
    "estimator",
    [
        SVC(gamma=2),
        SVC(gamma=1e4),
        SVC(kernel="linear"),
        NuSVC(nu=0.8),
        LinearSVC(fit_intercept=False),
        make_pipeline(
            RobustScaler(), LinearSVC(multi_class="crammer_singer", max_iter=10**6, C=0.01)
        ),
        make_pipeline(MinMaxScaler(), "passthrough", PCA(2, whiten=True), SVC()),
        make_pipeline(FastICA(2, random_state=0), MaxAbsScaler(), SVC(kernel="linear")),
        GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": [1, 10]}, cv=2),
    ],
    ids=range(9),
)
def test_labels_are_the_originals_on_every_row(cli, estimator, classes):
    X, y = blobs(300, 3, classes, spread=2)
    rows = np.random.default_rng(1).normal(0, 3, (5000, 3))
    model = imported(cli, estimator.fit(X, y))
    decided = np.abs(model.model.scorer.margins(Rows(rows))).min(axis=1)
    clear = (decided > 1e-12) | (getattr(estimator, "gamma", 0) != 1e4)
    np.testing.assert_array_equal(model.predict(rows)[clear], estimator.predict(rows)[clear])


def test_vote_ties_go_as_in_libsvm(cli):
    X, y = blobs(300, 3, 6, spread=3)
    svm, rows = SVC(gamma=1).fit(X, y), np.random.default_rng(1).normal(0, 3, (3000, 3))
    model = imported(cli, svm)
    assert (model.decision_scores(rows).argmax(axis=1) != svm.predict(rows)).any()
    np.testing.assert_array_equal(model.predict(rows), svm.predict(rows))


@pytest.mark.parametrize("svm", [SVC(), LinearSVC()])
@pytest.mark.parametrize(
    "for_categories",
    [
        OneHotEncoder(handle_unknown="ignore"),
        OneHotEncoder(drop="first", handle_unknown="ignore"),
        OneHotEncoder(max_categories=2, handle_unknown="infrequent_if_exist"),
        make_pipeline(
            SimpleImputer(strategy="most_frequent"),
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            StandardScaler(),
        ),
    ],
    ids=range(4),
)
def test_a_column_transformer(cli, for_categories, svm):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    columns = make_column_transformer(
        (for_categories, ["region", "level"]), (numbers, ["income", "age", "since"])
    )
    pipeline = make_pipeline(columns, svm).fit(*with_gaps(300, 0))
    model, (rows, _) = imported(cli, pipeline), with_gaps(1000, 1)
    rows.loc[5, "region"] = "MARS"
    assert model.columns == ("age", "income", "region", "level", "since")
    np.testing.assert_allclose(
        model.decision_scores(rows)[:, 1], pipeline.decision_function(rows), atol=1e-6
    )


def test_a_remainder_and_an_encoder_that_refuses_unknown_values(cli):
    table = people().drop(columns=["id", "label"])
    steps = [("c", OneHotEncoder(), make_column_selector(dtype_exclude="number"))]
    pipeline = make_pipeline(
        ColumnTransformer(steps, remainder="passthrough"), StandardScaler(), PCA(3), SVC()
    )
    model = imported(cli, pipeline.fit(table, people().label))
    np.testing.assert_array_equal(model.predict(table), pipeline.predict(table))


@pytest.mark.parametrize("svm", [SVC(), make_pipeline(MaxAbsScaler(), LinearSVC())])
def test_a_sparse_model(cli, svm):
    X, y = sparse.random_array((90, 5000), density=0.01, format="csr", rng=0), np.arange(90) % 3
    np.testing.assert_array_equal(imported(cli, svm.fit(X, y)).predict(X), svm.predict(X))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (make_pipeline(PolynomialFeatures(), SVC()), "PolynomialFeatures cannot be converted"),
        (make_pipeline(MinMaxScaler(clip=True), SVC()), "clip=True"),
        (make_pipeline(SimpleImputer(add_indicator=True), SVC()), "SimpleImputer cannot"),
        (SVC(kernel="poly"), "kernel is 'poly'"),
        (LogisticRegression(), "LogisticRegression cannot"),
    ],
)
def test_what_cannot_be_converted_is_refused_by_name(cli, estimator, message):
    joblib.dump(estimator.fit(*blobs()), "model.joblib")
    result = cli("import", "model.joblib", "--name", "m")
    assert result.code == 1 and message in result.err


def test_data_gives_names_ranges_and_probabilities(cli, store):
    X, y = blobs(400, 2)
    svm = SVC().fit(X[:200], y[:200])
    imported(cli, svm)
    pd.DataFrame({"kind": y, "a": X[:, 0], "b": X[:, 1]})[200:].to_csv("rows.csv", index=False)
    imported(cli, svm, "--data", "rows.csv", "--target", "kind")
    with serving(store) as server:
        for path in ("/predict_proba", "/explain"):
            refusal = server.ask([0, 0], path=path)
            assert refusal.status_code == 409 and "without --data" in refusal.text
            reply = server.ask({"a": 99, "b": 0}, path=path, model="m:2").json()
            assert reply["warnings"][0]["column"] == "a"
    assert svmserve.load("m:2").card["metrics"]["test"]["accuracy"] == svm.score(X[200:], y[200:])


def test_an_export_opens_in_another_store_and_is_never_unpickled(cli, churn):
    assert cli("export", "churn", "-o", "churn.svm").code == 0
    result = cli("import", "churn.svm", "--store", "other")
    assert result.code == 0 and "Unpickling" not in result.err
    assert (
        svmserve.load("churn", "other").predict_proba([ROW]) == churn.predict_proba([ROW])
    ).all()
    flip_a_bit(Path("churn.svm"))
    assert "is damaged" in cli("import", "churn.svm").err
    joblib.dump(SVC(), "pickle.svm")
    assert "Unpickling" not in cli("import", "pickle.svm", "--name", "m").err


@pytest.mark.parametrize(
    ("cells", "imputer"),
    [
        (np.array(["a", "b", None], object), SimpleImputer(strategy="most_frequent")),
        (
            np.array(["a", "b", None], object),
            SimpleImputer(strategy="most_frequent", missing_values=None),
        ),
        (np.array([True, False, np.nan], object), "passthrough"),
        (10**17 + np.arange(3), "passthrough"),
        (np.array([0.1, 0.2, np.nan], np.float32), "passthrough"),
    ],
    ids=["None", "imputed None", "booleans", "huge integers", "float32"],
)
def test_categories_of_every_type(cli, cells, imputer):
    y = np.arange(90) % 3
    table = pd.DataFrame({"c": pd.Series(cells[y], dtype=cells.dtype), "x": np.arange(90.0) % 7})
    columns = make_column_transformer(
        (make_pipeline(imputer, OneHotEncoder()), ["c"]), (StandardScaler(), ["x"])
    )
    pipeline = make_pipeline(columns, SVC()).fit(table, y == 2)
    scores = imported(cli, pipeline).decision_scores(table)
    np.testing.assert_allclose(scores[:, 1], pipeline.decision_function(table), atol=1e-6)


def test_data_shows_which_columns_are_booleans(cli):
    table = people()[["age"]].assign(member=lambda t: t.age % 2 == 0, label=people().label)
    table.to_csv("rows.csv", index=False)
    pipeline = make_pipeline(StandardScaler(), SVC()).fit(table[["age", "member"]], table.label)
    model = imported(cli, pipeline, "--data", "rows.csv")
    np.testing.assert_array_equal(model.predict(table), pipeline.predict(table[["age", "member"]]))


def test_a_wide_dense_linear_model_stays_dense(cli):
    X, y = blobs(60, 1100, 2)
    assert (
        len(imported(cli, make_pipeline(StandardScaler(), LinearSVC()).fit(X, y)).columns) == 1100
    )


def test_an_arrays_columns_must_be_given_whole_and_in_order(cli):
    table = people()
    fitted = make_pipeline(StandardScaler(), SVC()).fit(
        table[["income", "age"]].values, table.label
    )
    joblib.dump(fitted, "model.joblib")

    def with_columns(*names):
        table[[*names, "label"]].to_csv("rows.csv", index=False)
        return cli("import", "model.joblib", "--name", "m", "--data", "rows.csv")

    assert "no better than chance" in with_columns("age", "income").err
    assert "fitted on 2 unnamed columns" in with_columns("id", "income", "age").err
    assert "named by position, beginning income, age" in with_columns("income", "age").out
    assert cli("list").out.count("%") == 1
