"""Where the solver stands: on all the problems, and on the one that a thread is working on.

Only the problem in hand is padded to whole panels. With many small classes, the padding of all the
pairs would take many times the memory of their multipliers.
"""

from typing import NamedTuple

import numpy as np

from ....compute.arrays import Floats, Ints
from ....compute.compiler import compiled, inlined
from .gram import Gram


class State(NamedTuple):
    """Of all the problems, laid out as `Problems` says."""

    # For each problem:
    starts: Ints
    groups: Ints
    gaps: Floats
    steps: Ints  # of SMO, so far
    intercepts: Floats
    # For each multiplier:
    bounds: Floats  # y C, so that the multiplier lies between this and 0
    beta: Floats
    residual: Floats


class Problem(NamedTuple):
    """One problem, with an entry for each of its *members*. Padding has lower = upper = 0."""

    positions: Ints  # in the Gram
    lower: Floats
    upper: Floats
    beta: Floats
    residual: Floats


@inlined
def is_free(beta: float, lower: float, upper: float) -> bool:
    """Whether a multiplier can both rise and fall."""
    return lower < beta < upper


@compiled
def check_out(gram: Gram, state: State, index: int) -> Problem:
    """A padded copy of one problem."""
    size = 0
    for group in state.groups[index]:
        size += gram.group_starts[group + 1] - gram.group_starts[group]
    positions = np.empty(size, np.intp)
    lower = np.zeros(size)
    upper = np.zeros(size)
    beta = np.zeros(size)
    residual = np.zeros(size)

    member = 0
    multiplier = state.starts[index]
    for group in state.groups[index]:
        for position in range(gram.group_starts[group], gram.group_starts[group + 1]):
            positions[member] = position
            if not gram.is_padding[position]:
                lower[member] = min(state.bounds[multiplier], 0.0)
                upper[member] = max(state.bounds[multiplier], 0.0)
                beta[member] = state.beta[multiplier]
                residual[member] = state.residual[multiplier]
                multiplier += 1
            member += 1
    return Problem(positions=positions, lower=lower, upper=upper, beta=beta, residual=residual)


@compiled
def check_in(gram: Gram, state: State, index: int, problem: Problem) -> None:
    """Record the work that was done on the copy from `check_out`."""
    multiplier = state.starts[index]
    for member, position in enumerate(problem.positions):
        if not gram.is_padding[position]:
            state.beta[multiplier] = problem.beta[member]
            state.residual[multiplier] = problem.residual[member]
            multiplier += 1
    state.intercepts[index] = intercept(problem)


@compiled
def intercept(problem: Problem) -> float:
    """The mean residual of the free members, or the middle of the range that the others allow."""
    _, lower, upper, beta, residual = problem
    free_count = 0
    free_sum = 0.0
    top = -np.inf
    bottom = np.inf
    for k in range(len(beta)):
        if is_free(beta[k], lower[k], upper[k]):
            free_count += 1
            free_sum += residual[k]
        elif beta[k] < upper[k]:
            top = max(top, residual[k])
        elif beta[k] > lower[k]:
            bottom = min(bottom, residual[k])
    if free_count > 0:
        return free_sum / free_count
    return (top + bottom) / 2


def count_violators(problem: Problem) -> int:
    """How many members would move, if the intercept stayed as it is."""
    wants_to_rise = problem.residual > intercept(problem)
    can_rise = problem.beta < problem.upper
    can_fall = problem.beta > problem.lower
    return int(np.count_nonzero(np.where(wants_to_rise, can_rise, can_fall)))
