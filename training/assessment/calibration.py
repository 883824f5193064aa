"""From out-of-fold scores to probabilities: a temperature, and perhaps a bias for each class.

The logits are sharpness * scores + offsets, whose cross-entropy is convex in both. Newton's method
minimises it.
"""

import numpy as np

from ...compute.arrays import Bools, Floats, Ints
from ...models.svm.decisions import Calibration

# In units of the scores' own spread. The lowest is all but uniform, for scores that tell nothing.
_LOWEST_SHARPNESS = 1e-3
_OFFSET_PRECISION = 4.0  # of the prior that holds the offset of a class with few rows near zero
_MAX_STEPS = 50
_MAX_HALVINGS = 20
_SETTLED = 1e-6  # a fall in the mean loss that is not worth another step


def fit_temperature(truth: Ints, scores: Floats, weights: Floats) -> float:
    """The T for which softmax(scores / T) has the least cross-entropy."""
    return fit_calibration(truth, scores, weights, biased=False).temperature


def fit_calibration(truth: Ints, scores: Floats, weights: Floats, *, biased: bool) -> Calibration:
    """The calibration with the least cross-entropy for `scores` (rows, classes)."""
    by_class = np.array(scores.T, order="C")  # sums over classes are then sums of whole arrays
    by_class -= by_class.mean(axis=0)
    spread = float(np.abs(by_class).mean()) or 1.0
    loss = _CrossEntropy(truth, by_class / spread, weights / weights.mean())

    parameters = np.zeros(1 + len(by_class))  # the sharpness, then the offsets
    parameters[0] = 1
    is_free = np.full(len(parameters), biased)
    is_free[0] = True
    parameters = _minimised(loss, parameters, is_free)
    if parameters[0] < _LOWEST_SHARPNESS:
        parameters[0] = _LOWEST_SHARPNESS
        is_free[0] = False
        parameters = _minimised(loss, parameters, is_free)

    temperature = spread / float(parameters[0])
    if not biased:
        return Calibration(temperature=temperature)
    return Calibration(
        temperature=temperature, biases=tuple((parameters[1:] * temperature).tolist())
    )


class _CrossEntropy:
    """Summed over rows, for `scores` (classes, rows).

    As in Platt (1999), the n rows have the target (n + 1) / (n + 2) and not 1, or the temperature
    would fall to zero on separable data.
    """

    def __init__(self, truth: Ints, scores: Floats, weights: Floats) -> None:
        classes, count = scores.shape
        doubt = 1 / (count + 2)
        targets = np.full(scores.shape, doubt / (classes - 1))
        targets[truth, np.arange(count)] = 1 - doubt
        self.scores = scores
        self.weights = weights
        self.wanted = self._totals(targets)
        self.precisions = np.append(0, np.full(classes, _OFFSET_PRECISION))

    def at(self, parameters: Floats) -> tuple[float, Floats]:
        """The loss, and the probabilities."""
        logits = parameters[0] * self.scores + parameters[1:, None]
        largest = logits.max(axis=0)
        odds = np.exp(logits - largest)
        totals = odds.sum(axis=0)
        loss = self.weights @ (np.log(totals) + largest) - self.wanted @ parameters
        return float(loss + self.precisions @ parameters**2 / 2), odds / totals

    def gradient(self, parameters: Floats, probabilities: Floats) -> Floats:
        gradient: Floats = self._totals(probabilities) - self.wanted + self.precisions * parameters
        return gradient

    def hessian(self, probabilities: Floats, with_offsets: bool) -> Floats:
        deviations = self.scores - (probabilities * self.scores).sum(axis=0)
        weighted = probabilities * self.weights
        hessian = np.diag(self.precisions)
        hessian[0, 0] = np.vdot(weighted, deviations**2) + 1e-12
        if with_offsets:
            hessian[0, 1:] = hessian[1:, 0] = (weighted * deviations).sum(axis=1)
            hessian[1:, 1:] += np.diag(weighted.sum(axis=1)) - weighted @ probabilities.T
        return hessian

    def _totals(self, probabilities: Floats) -> Floats:
        """The expected score, then the expected weight of each class."""
        return np.append(
            (probabilities * self.scores).sum(axis=0) @ self.weights, probabilities @ self.weights
        )


def _minimised(loss: _CrossEntropy, parameters: Floats, is_free: Bools) -> Floats:
    value, probabilities = loss.at(parameters)
    for _ in range(_MAX_STEPS):
        gradient = loss.gradient(parameters, probabilities)[is_free]
        hessian = loss.hessian(probabilities, with_offsets=is_free[1])[is_free][:, is_free]
        step = np.zeros(len(parameters))
        step[is_free] = np.linalg.solve(hessian, gradient)
        if step[is_free] @ gradient < _SETTLED * len(loss.weights):
            break
        for _ in range(_MAX_HALVINGS):
            new_value, new_probabilities = loss.at(parameters - step)
            if new_value < value:
                break
            step /= 2
        else:
            break
        parameters = parameters - step
        value = new_value
        probabilities = new_probabilities
    return parameters
