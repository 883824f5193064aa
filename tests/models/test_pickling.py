import io
import pickle

import numpy as np
import pytest
from helpers import people
from made_models import made_model

import svmserve


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_use_adds_nothing_to_a_pickle(kernel):
    model, rows = made_model(0, kernel, "ovo", shifted=True, knots=(4,), components=3)
    labels, scores = model.scorer.decide(rows)
    model.explainer.explain(rows, model.scorer.labels(rows))
    for used in (model, model.scorer):
        assert modules_in(pickle.dumps(used)).isdisjoint({"expansion", "packing", "blocks"})
    loaded = pickle.loads(pickle.dumps(model))
    assert vars(loaded).keys() == vars(made_model(0)[0]).keys()
    np.testing.assert_array_equal(loaded.scorer.decide(rows)[1], scores)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model.scorer)).labels(rows), labels)


def test_a_predictor_is_pickled_with_nothing_laid_out_for_this_processor():
    predictor = svmserve.train(people(), C=1, gamma=0.5)
    expected = predictor.predict(people())
    pickled = pickle.dumps(predictor)
    assert modules_in(pickled).isdisjoint({"expansion", "packing", "scorer"})
    np.testing.assert_array_equal(pickle.loads(pickled).predict(people()), expected)


def modules_in(pickled):
    modules = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module.rpartition(".")[2])
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickled)).load()
    return modules
