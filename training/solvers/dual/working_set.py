"""One round of the decomposition: choose a working set, and solve it with the rest held still."""

from typing import NamedTuple

import numpy as np

from ....compute.arrays import Floats, Ints
from ....compute.compiler import compiled
from .gram import Cache, Gram, block_of
from .smo import optimise

WORKING_SET = 512
_SMALL_SET_BELOW = 4096  # members; a smaller problem takes a working set of half the size
_STEPS_PER_MEMBER = 100


class Problem(NamedTuple):
    """One two-class problem. A member that takes no part has lower = upper = 0."""

    members: Ints
    lower: Floats
    upper: Floats
    beta: Floats
    residual: Floats


@compiled
def choose(problem: Problem, last: Ints, tolerance: float) -> tuple[Ints, float]:
    """The next working set, and the optimality gap.

    It holds the free members of the `last` set and the worst violators. In place of a sort, the
    members are dealt into piles, and each pile gives its most eager to rise and to fall.
    """
    _, lower, upper, beta, residual = problem
    count = len(beta)
    size = WORKING_SET if count >= _SMALL_SET_BELOW else WORKING_SET // 2
    working, taken = np.empty(size, np.intp), np.zeros(count, np.bool_)
    chosen, top, bottom = 0, -np.inf, np.inf
    for k in last[::-1]:
        if chosen < size * 3 // 4 and lower[k] < beta[k] < upper[k]:
            working[chosen], taken[k] = k, True
            top, bottom = max(top, residual[k]), min(bottom, residual[k])
            chosen += 1
    working[:chosen] = working[:chosen][::-1].copy()  # oldest first, so that they leave first

    piles = min(count, (size - chosen) // 2)
    rises, falls = np.full(piles, -np.inf), np.full(piles, np.inf)
    risers, fallers = np.zeros(piles, np.intp), np.zeros(piles, np.intp)
    for first in range(0, count, piles):
        for pile in range(min(piles, count - first)):
            k = np.uintp(first + pile)
            g = residual[k]
            rise = (beta[k] < upper[k]) & ~taken[k] & (g > rises[pile])
            fall = (beta[k] > lower[k]) & ~taken[k] & (g < falls[pile])
            rises[pile] = g if rise else rises[pile]
            risers[pile] = first + pile if rise else risers[pile]
            falls[pile] = g if fall else falls[pile]
            fallers[pile] = first + pile if fall else fallers[pile]
    for pile in range(piles):
        top, bottom = max(top, rises[pile]), min(bottom, falls[pile])

    for pile in range(piles):
        for k, excess in ((risers[pile], rises[pile] - bottom), (fallers[pile], top - falls[pile])):
            if excess > tolerance / 4 and not taken[k]:
                working[chosen], taken[k] = k, True
                chosen += 1
    return working[:chosen], top - bottom


@compiled
def improve(
    gram: Gram, problem: Problem, cache: Cache, working: Ints, gap: float, tolerance: float
) -> tuple[Ints, Floats, int]:
    """Solve the working set roughly. Return the members that moved, how far, and the SMO steps."""
    count = len(working)
    local = np.empty((4, count))
    for at, k in enumerate(working):
        local[0, at], local[1, at] = problem.residual[k], problem.beta[k]
        local[2, at], local[3, at] = problem.lower[k], problem.upper[k]
    block = block_of(gram, problem.members, cache, working)
    # Polishing is wasted while members outside the set are far from right.
    enough = max(0.5 * tolerance, 0.1 * gap)
    steps = optimise(
        block, local[0], local[1], local[2], local[3], enough, _STEPS_PER_MEMBER * count
    )
    changed, moves, moved = np.empty(count, np.intp), np.empty(count), 0
    for at, k in enumerate(working):
        if local[1, at] != problem.beta[k]:
            changed[moved], moves[moved] = k, local[1, at] - problem.beta[k]
            problem.beta[k] = local[1, at]
            moved += 1
    return changed[:moved], moves[:moved], steps


@compiled
def intercept(problem: Problem) -> float:
    """The mean residual of the free members, or the middle of the range that the others allow."""
    _, lower, upper, beta, residual = problem
    total, free, top, bottom = 0.0, 0, -np.inf, np.inf
    for k in range(len(beta)):
        if lower[k] < beta[k] < upper[k]:
            total, free = total + residual[k], free + 1
        elif beta[k] < upper[k]:
            top = max(top, residual[k])
        elif beta[k] > lower[k]:
            bottom = min(bottom, residual[k])
    return total / free if free else (top + bottom) / 2


def violators(problem: Problem) -> int:
    """How many members would move, if the intercept stayed as it is."""
    _, lower, upper, beta, residual = problem
    excess = residual - intercept(problem)
    return int(np.count_nonzero(np.where(excess > 0, beta < upper, beta > lower)))
