"""What scikit-learn asks of a fitted classifier, so that its scorers and displays take a model."""

from abc import ABC, abstractmethod
from typing import Any, NoReturn

import numpy as np

from ..compute.arrays import Array, Floats
from ..errors import UnsupportedError


class AsClassifier(ABC):
    @property
    @abstractmethod
    def classes_(self) -> Array:
        """The classes, in the order of the scores' columns."""

    @abstractmethod
    def predict(self, data: Any) -> Array: ...

    @abstractmethod
    def decision_scores(self, data: Any) -> Floats: ...

    def decision_function(self, data: Any) -> Floats:
        """The scores in scikit-learn's shape: with two classes, one margin for the second."""
        scores = self.decision_scores(data)
        if len(self.classes_) == 2:
            return (scores[:, 1] - scores[:, 0]) / 2
        return scores

    def score(self, data: Any, labels: Any, sample_weight: Any = None) -> float:
        """The share of the rows that get their label."""
        return float(np.average(self.predict(data) == np.ravel(labels), weights=sample_weight))

    def fit(self, *_: Any, **__: Any) -> NoReturn:
        """scikit-learn looks for this method even where it does not call it."""
        raise UnsupportedError("A trained model is not fitted again: call svmserve.train.")

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags  # only it calls this

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
        )
