"""Reading a joblib or pickle file without running the code that it names.

A pickle builds objects by calling whatever it names. Here only the estimators that can be converted
and the arrays inside them are real. Every other name gets a `Placeholder`, and nothing is imported
for it. So the scorer and the folds of a search do no harm, and an unknown step is refused by name.
"""

import warnings
from collections.abc import Callable
from decimal import Decimal
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import sklearn
from joblib.numpy_pickle import NumpyArrayWrapper, NumpyUnpickler
from joblib.numpy_pickle_utils import _validate_fileobject_and_memmap as decompressed
from scipy import sparse
from sklearn import calibration
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA, FastICA, TruncatedSVD
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    RobustScaler,
    StandardScaler,
)
from sklearn.svm import SVC, LinearSVC, NuSVC

from ...errors import InputError

SVMS = (SVC, NuSVC, LinearSVC)
SCALERS = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler)
PROJECTIONS = (PCA, FastICA, TruncatedSVD)
VECTORIZERS = (CountVectorizer, TfidfVectorizer)
_TEXT_STEPS = (*VECTORIZERS, TfidfTransformer, FeatureUnion)
# The last of these came with scikit-learn 1.8.
_CALIBRATION_PARTS = [
    getattr(calibration, name)
    for name in ("_CalibratedClassifier", "_SigmoidCalibration", "_TemperatureScaling")
    if hasattr(calibration, name)
]
_OTHER_STEPS = (Pipeline, ColumnTransformer, FunctionTransformer, SimpleImputer, OneHotEncoder)

# Pickles of ordinary models call into these packages, for settings that a conversion never reads.
_USUAL_PACKAGES = {
    *("collections", "copyreg", "datetime", "functools", "pathlib"),
    *("joblib", "numpy", "pandas", "pyarrow", "scipy", "sklearn"),
}
_PYTHON_2_NAMES = {"__builtin__": "builtins", "copy_reg": "copyreg"}  # written by protocols 0 to 2


class Placeholder:
    """Stands for an object that is not built. It keeps its attributes, and does nothing."""

    package: ClassVar[str]

    def __new__(cls, *_arguments: Any, **_keywords: Any) -> "Placeholder":
        return super().__new__(cls)

    def __init__(self, *_arguments: Any) -> None:
        """Reached only where the pickle calls the name, as it would call a function."""
        name = f"{self.package}.{type(self).__name__}"
        if self.package not in _USUAL_PACKAGES and name != "builtins.getattr":
            raise InputError(f"The file asks to run {name}, which is no part of an SVM pipeline.")

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, dict):
            vars(self).update(state)

    def __setitem__(self, key: Any, value: Any) -> None:
        """Called for a subclass of dict."""

    def append(self, item: Any) -> None:
        """Called for a subclass of list."""


class Unpickled(NamedTuple):
    estimator: Any
    release: str  # of the scikit-learn that fitted it


def unpickle(path: Path) -> Unpickled:
    try:
        with warnings.catch_warnings(record=True) as caught, path.open("rb") as file:
            warnings.simplefilter("always")
            with decompressed(file, str(path)) as (stream, _):
                estimator = _Unpickler(str(path), stream, ensure_native_byte_order=True).load()
    except InputError:
        raise
    except Exception as error:  # a damaged pickle can raise anything
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        raise InputError(f"{path} is no model file, or cannot be unpickled ({cause}).") from None
    for warning in caught:
        if isinstance(warning.message, InconsistentVersionWarning):
            return Unpickled(estimator, str(warning.message.original_sklearn_version))
    return Unpickled(estimator, sklearn.__version__)


class _Unpickler(NumpyUnpickler):  # type: ignore[misc]
    def find_class(self, module: str, name: str) -> Any:
        """joblib also asks this for the pickles that it nests inside arrays of objects."""
        # Only the package counts, since classes move between its modules from release to release.
        package = module.partition(".")[0]
        package = _PYTHON_2_NAMES.get(package, package)
        if (package, name) in _REAL:
            return _REAL[package, name]
        if (package, name) in (("svmserve", "SVC"), ("pandas", "NA")):  # few files need these
            return getattr(import_module(package), name)
        return type(name, (Placeholder,), {"package": package})


def _empty_array(_class: Any, _shape: Any, _dtype: Any) -> Any:
    """The pickle then sets its shape, type and content."""
    return np.empty(0)


def _empty_object(kind: type, _base: Any, _state: Any) -> Any:
    """How protocols 0 and 1 make an instance."""
    return object.__new__(kind)


def _as_bytes(text: str, _encoding: str) -> bytes:
    """How protocols 0 to 2 spell bytes."""
    return text.encode("latin1")


def _by_name(package: str, *things: Any) -> dict[tuple[str, str], Callable[..., Any]]:
    return {(package, thing.__name__): thing for thing in things}


_NUMPY_NUMBERS = {np.dtype(code).type for code in "?bBhHiIlLqQefd"}
_REAL = {
    **_by_name("sklearn", *SVMS, *SCALERS, *PROJECTIONS, *_OTHER_STEPS, *_TEXT_STEPS),
    **_by_name("sklearn", calibration.CalibratedClassifierCV, *_CALIBRATION_PARTS),
    **_by_name("scipy", sparse.csr_matrix, sparse.csr_array),
    **_by_name("joblib", NumpyArrayWrapper),
    **_by_name("numpy", np.dtype, *_NUMPY_NUMBERS),
    **_by_name("builtins", bool, int, float, str, bytes, bytearray, object),
    **_by_name("builtins", slice, range, set, frozenset, list, dict),
    **_by_name("decimal", Decimal),
    # numpy names the functions that rebuild its scalars and arrays when it is asked to pickle one.
    ("numpy", "scalar"): np.float64(0).__reduce__()[0],
    ("numpy", "_frombuffer"): np.zeros(1).__reduce_ex__(5)[0],
    ("numpy", "_reconstruct"): _empty_array,
    ("numpy", "bool_"): np.bool_,
    ("copyreg", "_reconstructor"): _empty_object,
    ("_codecs", "encode"): _as_bytes,
}
