"""Short scripts that a user would write in place of a command: scripts.py NAME ARGUMENT..."""

import sys


def _read(path):
    import pandas as pd

    table = pd.read_csv(path)
    return table.drop(columns="label").to_numpy(), table["label"]


def train(table, out, C=None, gamma=None):
    """Scale, fit, cross-validate and save, with scikit-learn's defaults unless others are given."""
    import joblib
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    X, y = _read(table)
    model = make_pipeline(
        StandardScaler(), SVC(C=float(C or 1), gamma=float(gamma) if gamma else "scale")
    )
    print(cross_val_score(model, X, y, n_jobs=2 if len(y) > 2000 else None).mean())
    joblib.dump(model.fit(X, y), out)


def evaluate(model, table):
    import joblib
    from sklearn.metrics import classification_report, confusion_matrix

    X, y = _read(table)
    answers = joblib.load(model).predict(X)
    print(classification_report(y, answers), confusion_matrix(y, answers))


def report(model, table, out):
    """Two of the report's charts."""
    import joblib
    from matplotlib import pyplot
    from sklearn.decomposition import PCA
    from sklearn.metrics import ConfusionMatrixDisplay

    X, y = _read(table)
    X = X[:600]
    y = y[:600]
    (_, (left, right)) = pyplot.subplots(1, 2)
    ConfusionMatrixDisplay.from_estimator(joblib.load(model), X, y, ax=left, include_values=False)
    right.scatter(*PCA(2).fit_transform(X).T, c=y)
    pyplot.savefig(out)


def convert(model):
    """The usual way to a model that is served without a pickle."""
    import joblib
    import numpy as np
    from tasks import onnx_session

    fitted = joblib.load(model)
    row = np.zeros((1, fitted.n_features_in_), np.float32)
    onnx_session(fitted, row).run(None, {"X": row})


globals()[sys.argv[1]](*sys.argv[2:])
