"""One round of the decomposition: choose a working set, and solve it with the rest held still."""

import numpy as np

from ....compute.arrays import Bools, Floats, Ints
from ....compute.compiler import compiled, subroutine
from .cache import Cache
from .gram import Gram, block_of
from .smo import optimise
from .state import Problem, is_free

WORKING_SET = 512

_SMALL_SET_BELOW = 4096  # members; a smaller problem takes a working set of half the size
_KEPT_SHARE = 0.75  # of a working set, at most, so that there is always room for new violators
_STEPS_PER_MEMBER = 100  # after which a fresh working set is the better use of time


@compiled
def choose(problem: Problem, previous: Ints, tolerance: float) -> tuple[Ints, float]:
    """The next working set, and the optimality gap.

    The set holds the free members of the `previous` one, and the worst violators.
    """
    _, lower, upper, beta, residual = problem
    size = WORKING_SET
    if len(beta) < _SMALL_SET_BELOW:
        size = WORKING_SET // 2
    working = np.empty(size, np.intp)
    is_taken = np.zeros(len(beta), np.bool_)
    count = 0
    top = -np.inf  # the largest residual of a member that can rise
    bottom = np.inf  # the smallest of one that can fall
    for k in previous[::-1]:
        if count < _KEPT_SHARE * size and is_free(beta[k], lower[k], upper[k]):
            working[count] = k
            is_taken[k] = True
            count += 1
            top = max(top, residual[k])
            bottom = min(bottom, residual[k])
    _reverse(working[:count])  # oldest first, so that they leave first

    piles = min(len(beta), (size - count) // 2)
    risers, highest, fallers, lowest = _extremes_of_piles(problem, is_taken, piles)
    for pile in range(piles):
        top = max(top, highest[pile])
        bottom = min(bottom, lowest[pile])
    for pile in range(piles):
        riser = (risers[pile], highest[pile] - bottom)
        faller = (fallers[pile], top - lowest[pile])
        for k, violation in (riser, faller):
            if violation > tolerance / 4 and not is_taken[k]:
                working[count] = k
                is_taken[k] = True
                count += 1
    return working[:count], top - bottom


@subroutine
def _reverse(members: Ints) -> None:
    """In place. Assigning a reversed slice would take numba seconds to compile."""
    for front in range(len(members) // 2):
        back = len(members) - 1 - front
        members[front], members[back] = members[back], members[front]


@subroutine
def _extremes_of_piles(
    problem: Problem, is_taken: Bools, piles: int
) -> tuple[Ints, Floats, Ints, Floats]:
    """In place of a sort, deal the members that are not taken into piles.

    Return each pile's member most eager to rise and its residual, and the same for falling.
    """
    _, lower, upper, beta, residual = problem
    risers = np.zeros(piles, np.intp)
    highest = np.full(piles, -np.inf)
    fallers = np.zeros(piles, np.intp)
    lowest = np.full(piles, np.inf)
    for first in range(0, len(beta), piles):
        # With `&` and with selections in place of branches, this loop runs on vectors.
        for pile in range(min(piles, len(beta) - first)):
            member = first + pile
            k = np.uintp(member)
            value = residual[k]
            is_riser = (beta[k] < upper[k]) & ~is_taken[k] & (value > highest[pile])
            is_faller = (beta[k] > lower[k]) & ~is_taken[k] & (value < lowest[pile])
            highest[pile] = value if is_riser else highest[pile]
            risers[pile] = member if is_riser else risers[pile]
            lowest[pile] = value if is_faller else lowest[pile]
            fallers[pile] = member if is_faller else fallers[pile]
    return risers, highest, fallers, lowest


@subroutine
def improve(
    gram: Gram, problem: Problem, cache: Cache, working: Ints, tolerance: float, max_steps: int
) -> tuple[Ints, Floats, int]:
    """Solve the working set. Return the members that moved, how far, and the SMO steps."""
    count = len(working)
    residual = np.empty(count)
    beta = np.empty(count)
    lower = np.empty(count)
    upper = np.empty(count)
    for at, k in enumerate(working):
        residual[at] = problem.residual[k]
        beta[at] = problem.beta[k]
        lower[at] = problem.lower[k]
        upper[at] = problem.upper[k]
    block = block_of(gram, problem.positions, cache, working)
    max_steps = min(max_steps, _STEPS_PER_MEMBER * count)
    steps = optimise(block, residual, beta, lower, upper, tolerance, max_steps)

    moved = np.empty(count, np.intp)
    moves = np.empty(count)
    moved_count = 0
    for at, k in enumerate(working):
        if beta[at] != problem.beta[k]:
            moved[moved_count] = k
            moves[moved_count] = beta[at] - problem.beta[k]
            problem.beta[k] = beta[at]
            moved_count += 1
    return moved[:moved_count], moves[:moved_count], steps
