import io
import pickle
from functools import partial

import numpy as np
import pytest
from helpers import blobs
from scipy import sparse

from svmserve.errors import InputError
from svmserve.models.svm.kernels import LINEAR, RbfKernel
from svmserve.training.solvers.dual.hinge import Dual
from svmserve.training.solvers.linear.crammer_singer import CrammerSinger
from svmserve.training.solvers.linear.squared_hinge import SquaredHinge
from svmserve.training.solvers.nystroem import Nystroem


def budgeted(X, y, rule):
    return Nystroem(X, X[:9], rule, partial(SquaredHinge, labels=y, rule=rule))


@pytest.mark.parametrize(
    ("learner", "kernel"),
    [
        (Dual, RbfKernel(0.5)),
        (partial(Dual, searching=True), RbfKernel(0.5)),
        (Dual, LINEAR),
        (SquaredHinge, LINEAR),
        (CrammerSinger, LINEAR),
        (budgeted, RbfKernel(0.5)),
    ],
)
def test_a_learner_that_has_worked_pickles_nothing_packed_for_this_processor(learner, kernel):
    X, y = blobs(61, 3, 3)
    here = learner(X, y, "ovr")
    expected = next(here.path(np.ones(61), kernel, [1]))
    shapes = set()

    class Watcher(pickle.Pickler):
        def reducer_override(self, value):
            if isinstance(value, np.ndarray):
                shapes.update(value.shape)
            return NotImplemented

    file = io.BytesIO()
    Watcher(file).dump(here)
    assert not [size for size in shapes if size > 0 and size % 8 == 0]  # as padding would make
    fit = next(pickle.loads(file.getvalue()).path(np.ones(61), kernel, [1]))
    np.testing.assert_allclose(fit.machine.intercepts, expected.machine.intercepts, atol=1e-6)


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
@pytest.mark.parametrize("learner", [Dual, SquaredHinge, CrammerSinger])
def test_values_whose_squares_overflow_are_refused(learner, layout):
    X, y = blobs(30)
    with pytest.raises(InputError, match="overflow in the kernel"):
        learner(layout(X * 1e160), y, "ovr")
