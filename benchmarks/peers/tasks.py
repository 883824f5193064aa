"""What a user would run in place of svmserve. `tasks.py NAME JSON` prints the result as JSON."""

import json
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
from timing import best_time

warnings.simplefilter("ignore")


def _svc(library, **settings):
    if library == "intelex":
        from sklearnex.svm import SVC
    else:
        from sklearn.svm import SVC
    return SVC(cache_size=1024, **settings)


def _load(path):
    return pickle.loads(Path(path).read_bytes())


def onnx_session(model, example, threads=0):
    import onnxruntime
    from skl2onnx import convert_sklearn
    from skl2onnx.algebra.type_helper import guess_initial_types
    from sklearn.linear_model import LogisticRegression

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    onnxruntime.disable_telemetry_events()
    if hasattr(model, "steps") and hasattr(model[-1], "penalty"):
        # skl2onnx fails on a pipeline that ends in LinearSVC. This gives the same ONNX operator.
        stand_in = LogisticRegression()
        vars(stand_in).update({k: v for k, v in vars(model[-1]).items() if k.endswith("_")})
        model.steps[-1] = ("linear", stand_in)
    graph = convert_sklearn(
        model, initial_types=guess_initial_types(example, None), options={"zipmap": False}
    )
    return onnxruntime.InferenceSession(graph.SerializeToString(), options)


def fit_and_score(library, data, C, gamma):
    """Seconds to fit, to label the test rows and to score them, in each precision."""
    X, y, test, truth = _load(data)
    found = {"fit": {}, "labels": {}, "scores": {}}
    for dtype in ("float64", "float32") if library == "intelex" else ("float64",):
        name = f"intelex {dtype}" if library == "intelex" else library
        svm = _svc(library, C=C, gamma=gamma)
        rows = test.astype(dtype)
        found["fit"][name] = best_time(lambda s=svm, X=X.astype(dtype): s.fit(X, y))  # noqa: B008
        found["labels"][name] = best_time(lambda s=svm, rows=rows: s.predict(rows))
        if dtype == "float64":
            found["scores"][name] = best_time(lambda s=svm, rows=rows: s.decision_function(rows))
    if library != "intelex":
        found["accuracy"] = svm.score(test, truth)
        Path(data).with_suffix(".svc").write_bytes(pickle.dumps(svm))
        if isinstance(test, np.ndarray):
            rows = test.astype(np.float32)
            session = onnx_session(svm, rows[:1])
            found["labels"]["ONNX Runtime"] = best_time(lambda: session.run(["label"], {"X": rows}))
    return found


def linear(data, C):
    """Seconds for LinearSVC to fit with five-fold validation, and to label all rows and one."""
    from sklearn.model_selection import cross_val_score
    from sklearn.svm import LinearSVC

    X, y, test, _ = _load(data)
    svm = LinearSVC(C=C)
    return {
        "train": best_time(lambda: (cross_val_score(svm, X, y), svm.fit(X, y))),
        "labels": best_time(lambda: svm.predict(test)),
        "one row": best_time(lambda: svm.predict(test[:1])),
    }


def evaluate(data, C, gamma):
    from sklearn.metrics import classification_report, confusion_matrix

    X, y, test, truth = _load(data)
    svm = _svc("scikit-learn", C=C, gamma=gamma).fit(X, y)

    def measure():
        answers = svm.predict(test)
        return classification_report(truth, answers), confusion_matrix(truth, answers)

    return best_time(measure)


def explain(data, C, gamma):
    """KernelExplainer's default sampling, against one typical row as svmserve has it."""
    import shap

    X, y, test, _ = _load(data)
    svm = _svc("scikit-learn", C=C, gamma=gamma).fit(X, y)
    explainer = shap.KernelExplainer(svm.decision_function, np.median(X, axis=0)[None])
    return best_time(lambda: explainer.shap_values(test[:1], silent=True))


def grid_search(data):
    """The Practical Guide's grid, on standardised columns as svmserve has them by default."""
    import time

    from sklearn.metrics import log_loss
    from sklearn.model_selection import GridSearchCV
    from sklearn.preprocessing import StandardScaler

    X, y, test, truth = _load(data)
    scaler = StandardScaler().fit(X)
    X = scaler.transform(X)
    test = scaler.transform(test)
    grid = {"C": 2.0 ** np.arange(-5, 16, 2), "gamma": 2.0 ** np.arange(-15, 4, 2)}
    started = time.perf_counter()
    search = GridSearchCV(_svc("scikit-learn"), grid, cv=5, n_jobs=2).fit(X, y)
    seconds = time.perf_counter() - started
    libsvm = _svc("scikit-learn", probability=True, random_state=0, **search.best_params_).fit(X, y)
    loss = log_loss(truth, libsvm.predict_proba(test))
    return {"seconds": seconds, "accuracy": search.score(test, truth), "log_loss": loss}


def fit_pipeline(library, table, out, C, gamma, scale):
    """A pipeline for a CSV file whose target is `label`: linear if there is no gamma."""
    import joblib
    import pandas as pd
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler
    from sklearn.svm import LinearSVC

    X = pd.read_csv(table, keep_default_na=False, na_values=[""])
    y = X.pop("label")
    numbers = list(X.select_dtypes("number"))
    categories = [name for name in X if name not in numbers]
    steps = [StandardScaler()] if scale else []
    if categories:
        for_numbers = make_pipeline(SimpleImputer(strategy="median"), *steps)
        one_hot = OneHotEncoder(handle_unknown="ignore")
        steps = [make_column_transformer((for_numbers, numbers), (one_hot, categories))]
    else:
        X = X.to_numpy(float)
    svm = _svc(library, C=C, gamma=gamma) if gamma else LinearSVC(C=C)
    joblib.dump(make_pipeline(*steps, svm).fit(X, y) if steps else svm.fit(X, y), out)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))
