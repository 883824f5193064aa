"""The two-class problems of one machine, and which rows take part in each."""

import numpy as np

from ....compute.arrays import Floats, Ints, Matrix
from ....models.svm.machines import pair_outputs
from ....models.svm.multiclass import Rule
from ..learner import output_classes


class Problems:
    """One problem for each output, over rows that are sorted by class.

    The rows form *groups*: one for each class under one-vs-one, and otherwise one of them all. A
    problem has a multiplier for each row of its groups. The multipliers of all the problems lie end
    to end, with those of problem p from starts[p] to starts[p + 1].
    """

    def __init__(self, labels: Ints, rule: Rule) -> None:
        self.labels = labels
        self.is_pairwise = rule == "ovo"
        self.classes = int(labels[-1]) + 1
        classes = output_classes(rule, self.classes)
        if self.is_pairwise:
            self.group_sizes = np.bincount(labels)
            self.groups = classes  # of each problem
        else:
            self.group_sizes = np.array([len(labels)])
            self.groups = np.zeros((len(classes), 1), np.intp)

        sizes = self.group_sizes[self.groups]
        problem_sizes = sizes.sum(axis=1)
        self.largest = int(problem_sizes.max())
        self.starts = np.concatenate([[0], problem_sizes.cumsum()])

        # For each multiplier: its problem, its row, and its side y.
        self.owners = np.arange(len(classes)).repeat(problem_sizes)
        group_ends = self.group_sizes.cumsum()[self.groups]
        self.rows = _ranges(group_ends.ravel(), sizes.ravel())
        favoured = classes[:, 0].repeat(problem_sizes)
        self.signs = np.where(labels[self.rows] == favoured, 1.0, -1.0)

    def __len__(self) -> int:
        return len(self.groups)

    def sums(self, values: Floats) -> Floats:
        """Over each problem's multipliers."""
        return np.add.reduceat(values, self.starts[:-1])

    def coefficients(self, beta: Floats) -> tuple[Ints, Floats, Ints]:
        """The rows that are support vectors, with coefficients and groups as `Rbf` has them."""
        nonzero = beta.nonzero()[0]
        rows = self.rows[nonzero]
        problems = self.owners[nonzero]
        is_support = np.zeros(len(self.labels), bool)
        is_support[rows] = True
        support = is_support.nonzero()[0]
        columns = is_support.cumsum()[rows] - 1

        if not self.is_pairwise:
            coefficients = np.zeros((len(self), len(support)))
            coefficients[problems, columns] = beta[nonzero]
            return support, coefficients, np.array([len(support)])
        # Coefficient row j is for the j-th of the other classes.
        first, second = self.groups.T
        rivals = np.where(self.signs[nonzero] > 0, second[problems] - 1, first[problems])
        coefficients = np.zeros((self.classes - 1, len(support)))
        coefficients[rivals, columns] = beta[nonzero]
        return support, coefficients, np.bincount(self.labels[support], minlength=self.classes)

    def weights(self, vectors: Matrix, coefficients: Floats, groups: Ints) -> Floats:
        """w = sum_i beta_i x_i for each problem, under the linear kernel: (features, problems)."""
        if not self.is_pairwise:
            return np.ascontiguousarray(vectors.T @ coefficients.T)
        weights = np.zeros((vectors.shape[1], len(self)))
        outputs = pair_outputs(self.classes)
        first = 0
        for label, size in enumerate(groups):
            own = slice(first, first + size)
            its_pairs = np.delete(outputs[label], label)
            weights[:, its_pairs] += vectors[own].T @ coefficients[:, own].T
            first += size
        return weights


def _ranges(ends: Ints, sizes: Ints) -> Ints:
    """range(end - size, end) for each end and size, joined."""
    joined_ends = sizes.cumsum()
    ranges: Ints = np.arange(joined_ends[-1]) + (ends - joined_ends).repeat(sizes)
    return ranges
