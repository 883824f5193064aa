"""Fitting, labels and scores in Python, against scikit-learn, intelex and ONNX Runtime."""

import pickle

import numpy as np
import public_sets
from harness import Row, ask_peer, geometric_mean, settle
from peers.timing import best_time
from sklearn.metrics.pairwise import rbf_kernel

import svmserve
from svmserve.compute.arrays import dense


def suite(data, folder):
    rows = {"fit": [], "labels": [], "scores": []}
    for name, (scale, C, gamma) in public_sets.SETTINGS.items():
        parts = public_sets.read(data, name, 10_000 if name == "fashion" else None)
        for row, kind in zip(
            compare(name, public_sets.scaled(parts, scale), C, gamma, folder), rows, strict=True
        ):
            rows[kind].append(row)
    for kind, found in rows.items():
        yield from found
        # The first five sets are those that the scorer is held to.
        yield geometric_mean(kind, found if kind == "fit" else found[:5])


def compare(name, parts, C, gamma, folder, with_libsvm=True):
    """Rows for the fit, the labels and the scores of one set."""
    X, y, test, truth = parts
    task = {"data": public_sets.for_peer(parts, folder), "C": C, "gamma": gamma}
    intel = ask_peer("intelex", "fit_and_score", library="intelex", **task)
    plain = (
        ask_peer("sklearn", "fit_and_score", library="scikit-learn", **task)
        if with_libsvm
        else intel
    )

    svm = svmserve.SVC(C=C, gamma=gamma).fit(X, y)
    settle()
    ours = {"fit": best_time(lambda: svm.fit(X, y))}
    every = [f"column_{at + 1}" for at in range(X.shape[1])] if isinstance(X, np.ndarray) else []
    model = svmserve.train(X, y, C=C, gamma=gamma, scale="none", number=every)
    settle()
    ours["labels"] = best_time(lambda: model.predict(test))
    ours["scores"] = best_time(lambda: model.decision_scores(test))
    if not with_libsvm:
        return [Row(f"{kind}, {name}", ours[kind], intel[kind]) for kind in ours]

    reference = pickle.loads(task["data"].with_suffix(".svc").read_bytes())
    gap = np.abs(_objectives(svm, gamma) / _objectives(reference, gamma) - 1).max()
    accuracy = np.mean(model.predict(test) == truth)
    notes = {
        "fit": f"dual objective within {gap:.0e} of LIBSVM's",
        "labels": f"accuracy {accuracy:.2%}, LIBSVM {plain['accuracy']:.2%}",
        "scores": "float64",
    }
    return [
        Row(f"{kind}, {name}", ours[kind], plain[kind] | intel[kind], notes[kind]) for kind in ours
    ]


def _objectives(svm, gamma):
    """The dual objective of each pair of classes."""
    coefficients = dense(svm.dual_coef_)
    groups = np.split(np.arange(len(svm.support_)), np.cumsum(svm.n_support_)[:-1])
    found = []
    for i, j in zip(*np.triu_indices(len(groups), 1), strict=True):
        beta = np.concatenate([coefficients[j - 1, groups[i]], coefficients[i, groups[j]]])
        vectors = svm.support_vectors_[np.concatenate([groups[i], groups[j]])][beta != 0]
        beta = beta[beta != 0]
        found.append(np.abs(beta).sum() - beta @ rbf_kernel(vectors, gamma=gamma) @ beta / 2)
    return np.array(found)
