"""The two spaces in which the default model is sought: plain features, and learned ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...compute.arrays import Array, Floats, dense
from ...models.columns.encoding import Encoding
from ..selection.training_set import TrainingSet
from .bank import FeatureBank
from .components import principal_components
from .relevance import learn_relevance
from .scaling import total_variance

LEARNED_GAMMA = 0.5  # the one for which the weights are learned

_NARROW = 64  # up to this many plain features, a projection would cost more than it saves
_SAMPLE_ROWS = 4000
_MOST_WEIGHTED_FEATURES = 800  # the time to find components grows with the cube of their number


@dataclass(frozen=True, eq=False, kw_only=True)
class Space:
    encoding: Encoding  # any projection has its longest components first
    gamma: float  # a good one to start from
    rbf_components: int  # more would not change an RBF kernel

    def for_rbf(self, components: int) -> Encoding:
        """With at most this many components."""
        components = min(components, self.rbf_components)
        projection = self.encoding.projection
        if projection is None or projection.shape[1] <= components:
            return self.encoding
        return replace(self.encoding, projection=np.ascontiguousarray(projection[:, :components]))


def plain_space(plain: Encoding, data: TrainingSet) -> Space:
    """For an RBF kernel. It does not depend on the labels, so all folds share it."""
    features = dense(plain.encode(data.rows[:: len(data) // _SAMPLE_ROWS + 1]))
    gamma = 2.0 ** -round(np.log2(total_variance(features)))
    if plain.features <= _NARROW and not plain.schema.sparse_width:
        return Space(encoding=plain, gamma=gamma, rbf_components=plain.features)
    components = principal_components(features * np.sqrt(2 * gamma))
    encoding = replace(plain, projection=components.axes)
    return Space(encoding=encoding, gamma=gamma, rbf_components=components.for_rbf)


class FeatureLearner:
    """Learns a weight for each feature of the bank, and makes a space from such weights."""

    def __init__(self, plain: Encoding, data: TrainingSet, seed: int) -> None:
        self._data = data
        self._seed = seed
        self._bank = FeatureBank(plain, data.rows)
        self._features: Array = self._bank.features(data.rows)

    def for_fold(self, fold: int) -> tuple[Floats, Space]:
        """The log weights and their space, from the labels that the fold trains on."""
        rows = np.flatnonzero(self._data.folds.is_trained_on(fold))
        log_weights = self._log_weights(rows, seed=self._seed + fold)
        return log_weights, self._space(log_weights)

    def for_all_rows(self, of_folds: Sequence[Floats]) -> Space:
        """The mean of the folds' log weights is steadier than any one of them, and is free."""
        if not of_folds:
            of_folds = [self._log_weights(np.arange(len(self._data)), seed=self._seed)]
        return self._space(np.mean(of_folds, axis=0))

    def _log_weights(self, rows: Array, seed: int) -> Floats:
        return learn_relevance(
            self._bank,
            self._features[rows],
            labels=self._data.labels[rows],
            weights=self._data.weights[rows],
            groups=self._data.groups[rows],
            seed=seed,
        )

    def _space(self, log_weights: Floats) -> Space:
        weights = np.exp(log_weights)
        sample = self._features[:: len(self._features) // _SAMPLE_ROWS + 1]
        kept = np.sort(np.argsort(-weights * sample.std(axis=0))[:_MOST_WEIGHTED_FEATURES])
        components = principal_components(sample[:, kept] * weights[kept])
        axes = np.zeros((len(weights), components.axes.shape[1]))
        axes[kept] = weights[kept, None] * components.axes
        encoding = self._bank.encoding(axes)
        return Space(encoding=encoding, gamma=LEARNED_GAMMA, rbf_components=components.for_rbf)
