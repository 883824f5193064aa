"""What `import` builds from a pickle, and pickles from older releases of scikit-learn."""

import json
import os
import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import blobs
from scipy.stats import loguniform
from sklearn.model_selection import RandomizedSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import svmserve
from svmserve.errors import InputError
from svmserve.tables.table import ReadOptions
from svmserve.training.importing.load import import_pickle

FIXTURES = Path(__file__).parents[2] / "fixtures" / "scikit-learn"
RELEASES = ["1.2.2", "1.3.2", "1.4.2", "1.5.2", "1.6.1", "1.7.2"]


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("made",)


def converted(path):
    return svmserve.Predictor(import_pickle(Path(path), None, None, ReadOptions()))


def inside_an_svm(value):
    svm = SVC().fit(*blobs(30))
    svm.classes_ = np.array([value, 1, 2], dtype=object)
    return svm


@pytest.mark.parametrize("wrap", [lambda value: value, inside_an_svm])
def test_code_that_a_pickle_names_is_not_run(cli, wrap):
    joblib.dump(wrap(MakesAFolder()), "model.joblib")
    result = cli("import", "model.joblib", "--name", "m")
    assert result.code == 1 and "asks to run posix.mkdir" in result.err
    assert not Path("made").exists()


def test_a_module_that_a_pickle_names_is_not_imported(store, monkeypatch):
    Path("planted.py").write_text("import os; os.mkdir('made')")
    monkeypatch.syspath_prepend(Path.cwd())
    Path("model.pkl").write_bytes(b"cplanted\nModel\n)\x81.")
    with pytest.raises(InputError, match="Model cannot be converted"):
        converted("model.pkl")
    assert not Path("made").exists()


def test_a_step_with_a_function_is_refused_by_name(store):
    joblib.dump(make_pipeline(FunctionTransformer(np.abs), SVC()).fit(*blobs(30)), "model.joblib")
    with pytest.raises(InputError, match="FunctionTransformer cannot be converted"):
        converted("model.joblib")


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_search_with_objects_of_its_own_converts_from_any_protocol(store, protocol):
    X, y = blobs(60)
    search = RandomizedSearchCV(
        make_pipeline(StandardScaler(), SVC(random_state=np.random.RandomState(0))),
        {"svc__C": loguniform(0.1, 10)},
        n_iter=1,
        scoring="f1_macro",
        cv=ShuffleSplit(1, test_size=0.5, random_state=0),
        random_state=0,
    )
    Path("model.pkl").write_bytes(pickle.dumps(search.fit(X, y), protocol))
    np.testing.assert_array_equal(converted("model.pkl").predict(X), search.predict(X))


@pytest.mark.parametrize("options", [{}, {"kernel": "linear"}, {"multiclass": "ovr"}])
def test_a_pipeline_may_hold_svmserves_own_svc(store, options):
    X, y = blobs(200, 3, 4, spread=2)
    pipeline = make_pipeline(StandardScaler(), svmserve.SVC(**options)).fit(X, y)
    joblib.dump(pipeline, "model.joblib")
    scores = converted("model.joblib").decision_scores(X)
    np.testing.assert_allclose(scores, pipeline.decision_function(X), atol=1e-6)


@pytest.mark.parametrize("name", ["remainder", "passthrough", "search", "independent"])
@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.filterwarnings("ignore::svmserve.DataWarning")
def test_a_pipeline_of_an_older_release_gives_the_margins_that_it_gave_there(release, name):
    expected = json.loads((FIXTURES / release / "margins.json").read_text())[name]
    model = converted(FIXTURES / release / f"{name}.joblib")
    scores = model.decision_scores(pd.read_csv(FIXTURES / "rows.csv"))
    np.testing.assert_allclose(scores[:, 1], expected, atol=1e-6)


def test_a_pipeline_that_this_release_cannot_run_names_the_release_to_install(store, monkeypatch):
    pipeline = make_pipeline(StandardScaler(), SVC()).fit(*blobs(30))
    del pipeline[0].scale_
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "0.24.2")
        joblib.dump(pipeline, "model.joblib")
    with pytest.raises(InputError, match=r"install scikit-learn==0\.24\.2 to import it"):
        converted("model.joblib")
