"""The two-class problems of one machine, laid end to end over the positions of `gram`."""

import numpy as np

from ....compute.arrays import Array, Floats, Ints
from ....models.svm.multiclass import Rule
from ....models.svm.packing import padded
from ..learner import sides


class Problems:
    def __init__(self, labels: Ints, rule: Rule) -> None:
        self.labels, self.rule, self.classes = labels, rule, int(labels.max()) + 1
        by_class = [padded((labels == c).nonzero()[0]) for c in range(self.classes)]
        self.order = np.concatenate(by_class)  # the row at each position
        self.is_padding = np.concatenate([[False], self.order[1:] == self.order[:-1]])

        # A span of positions for each class that takes part in each problem.
        side = sides(rule, self.classes)
        problem, label = side.nonzero()
        lengths = np.array(list(map(len, by_class)))
        sizes, class_ends = lengths[label], lengths.cumsum()[label]
        # For each member: its position, its row, its sign, and the problem that it is in.
        self.members = np.arange(sizes.sum()) + (class_ends - sizes.cumsum()).repeat(sizes)
        self.rows = self.order[self.members]
        self.signs, self.owners = side[problem, label].repeat(sizes), problem.repeat(sizes)
        self.starts = self.owners.searchsorted(np.arange(len(side) + 1))
        self.largest = int((self.starts[1:] - self.starts[:-1]).max())

    def __len__(self) -> int:
        return len(self.starts) - 1

    def signed(self, weights: Array) -> Floats:
        """Each member's sign times its row's weight, or 0 for padding."""
        return np.where(self.is_padding[self.members], 0, weights[self.rows] * self.signs)

    def sums(self, values: Floats) -> Floats:
        """Over each problem's members."""
        return np.add.reduceat(values, self.starts[:-1])

    def coefficients(self, beta: Floats) -> tuple[Ints, Floats, Ints]:
        """The rows that are support vectors, with coefficients and groups as `Rbf` has them."""
        active = beta.nonzero()[0]
        is_support = np.zeros(len(self.labels), bool)
        is_support[rows := self.rows[active]] = True
        support, slots = is_support.nonzero()[0], self.owners[active]
        groups = np.array([len(support)])
        if self.rule == "ovo":
            first, second = np.triu_indices(self.classes, 1)
            slots = np.where(self.signs[active] > 0, second[slots] - 1, first[slots])
            groups = np.bincount(self.labels[support], minlength=self.classes)
        coefficients = np.zeros((self.classes - (self.rule != "ovr"), len(support)))
        coefficients[slots, is_support.cumsum()[rows] - 1] = beta[active]
        return support, coefficients, groups
