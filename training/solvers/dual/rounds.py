"""The solver's loop on one thread, compiled so that many small problems cost no Python."""

from typing import Any, NamedTuple

import numpy as np

from ....compute.arrays import Array, Floats, Ints
from ....compute.compiler import compiled
from .cache import Cache, claim
from .gram import Gram, fill, new_cache, update_residual
from .state import Problem, State, check_in, check_out
from .working_set import choose, improve

_ZERO: Any = np.intp(0)  # for a literal 0, numba would compile the callee once more

# Work is counted in multiplications.
_WORK_PER_CALL = 2e9  # between returns to Python, where Ctrl-C is felt
_WORK_OF_AN_EXPONENTIAL = 32
_WORK_OF_A_SCAN = 32  # for each member of the working set, in each step of SMO


class Limits(NamedTuple):
    tolerance: float
    max_steps: int  # for each problem


class Progress(NamedTuple):
    """Where `advance` goes on from."""

    problem_index: int
    # A plain tuple, since numba crashes if Ctrl-C arrives as it returns one named tuple in another.
    cache_fields: tuple[Any, ...]
    working: Ints


@compiled
def begin(gram: Gram, state: State, index: int, memory: Array) -> Progress:
    cache = new_cache(gram, check_out(gram, state, index).positions, memory)
    return Progress(problem_index=index, cache_fields=cache[:], working=np.empty(0, np.intp))


@compiled
def advance(
    gram: Gram, state: State, limits: Limits, progress: Progress, last: int, memory: Array
) -> Progress:
    """Work for a short while on the problems before `last`, with their caches in `memory`."""
    index, cache_fields, working = progress
    cache = Cache(*cache_fields)
    problem = check_out(gram, state, index)
    work = 0.0
    while work < _WORK_PER_CALL:
        working, state.gaps[index] = choose(problem, working, limits.tolerance)
        if is_finished(state, index, limits):
            check_in(gram, state, index, problem)
            index += 1
            working = working[:0]
            if index == last:
                return Progress(problem_index=index, cache_fields=cache[:], working=working)
            problem = check_out(gram, state, index)
            cache = new_cache(gram, problem.positions, memory)
            continue
        positions = problem.positions
        members = len(positions)
        steps_before = state.steps[index]
        fill(gram, positions, cache, claim(cache, working), _ZERO, members)
        moved, moves = take_steps(gram, state, index, limits, problem, cache, working)
        update_residual(gram, positions, cache, moved, moves, problem.residual, _ZERO, members)
        steps = state.steps[index] - steps_before
        work += len(working) * (members * work_per_entry(gram) + steps * _WORK_OF_A_SCAN)
    check_in(gram, state, index, problem)
    return Progress(problem_index=index, cache_fields=cache[:], working=working)


@compiled
def is_finished(state: State, index: int, limits: Limits) -> bool:
    """Whether a problem is solved, or out of steps, or has a gap that is not a number."""
    return not (state.gaps[index] >= limits.tolerance and state.steps[index] < limits.max_steps)


@compiled
def take_steps(
    gram: Gram,
    state: State,
    index: int,
    limits: Limits,
    problem: Problem,
    cache: Cache,
    working: Ints,
) -> tuple[Ints, Floats]:
    """Solve the working set roughly, and return the members that moved, and how far."""
    # Polishing is wasted while members outside the set are far from right.
    tolerance = max(0.5 * limits.tolerance, 0.1 * state.gaps[index])
    steps_left = limits.max_steps - state.steps[index]
    moved, moves, steps = improve(gram, problem, cache, working, tolerance, steps_left)
    state.steps[index] += steps
    if steps == 0:  # the same round would repeat for ever
        state.steps[index] = limits.max_steps
    return moved, moves


@compiled
def work_per_entry(gram: Gram) -> float:
    nonzeros_per_row = len(gram.rows.values) / len(gram.rows.half_norms)
    return nonzeros_per_row + _WORK_OF_AN_EXPONENTIAL
