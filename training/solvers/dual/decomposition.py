"""The dual SVM problem, solved by decomposition (Wen et al., ThunderSVM, JMLR 19, 2018).

With beta = y * alpha, and a cost C_i for each row:

    maximise  y·beta - beta·K·beta / 2
    subject to  sum(beta) = 0,  min(0, y_i C_i) <= beta_i <= max(0, y_i C_i).

The gradient is the *residual* y - K beta, kept in float64. The *gap* is the largest residual of a
multiplier that can rise, less the smallest of one that can fall. As in LIBSVM, a problem is solved
when its gap is under the tolerance.

Each round chooses a working set, solves it by SMO, and updates every residual. Threads take whole
problems, unless the problems are few and large, when they share the columns of each. The result is
the same either way.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ....compute.arrays import Array, Floats
from ....compute.threads import free_cores
from ....models.svm.kernel_blocks import BLOCK_POINTS
from .cache import claim
from .gram import Gram, fill, new_cache, update_residual
from .rounds import Limits, advance, begin, is_finished, take_steps, work_per_entry
from .state import State, check_in, check_out, count_violators
from .table import allocate, fill_all, for_each_range, is_worth_mirroring, share_columns
from .working_set import WORKING_SET, choose

_CACHE_FROM_NONZEROS = 48  # under this many a row, recomputing beats reading memory,
_CACHE_UP_TO_MEMBERS = 3072  # unless the rows in use stay in the processor's own cache
_FILL_ALL_FROM_VIOLATORS = 0.6  # with this share still wrong after a round, most rows are wanted
_SHARE_FROM_WORK = 160_000  # multiplications in a kernel row, from which threads share a problem
_SHARE_FROM_ENTRIES = 1_000_000  # and cached entries, from which they share an update
# Several tasks for each thread, so that the threads end together.
_PROBLEM_RANGES_PER_THREAD = 16
_COLUMN_RANGES_PER_THREAD = 4


def solve(
    gram: Gram, state: State, limits: Limits, cache_bytes: int, check: Callable[[int], None]
) -> None:
    """Solve every problem in place. `check(index)` is called often, and may raise to stop."""
    count = len(state.gaps)
    threads = free_cores()
    padded_group_sizes = gram.group_starts[1:] - gram.group_starts[:-1]
    largest = int(padded_group_sizes[state.groups].sum(axis=1).max())
    is_large = largest > 2 * BLOCK_POINTS and largest * work_per_entry(gram) >= _SHARE_FROM_WORK
    if count < threads and is_large:
        memory = _cache_memory(gram, largest, cache_bytes)
        for index in range(count):
            _solve_on_threads(gram, state, index, limits, memory, check)
        return

    spare: list[Array] = []  # the first touch of memory is slow, so threads pass theirs on

    def solve_range(first: int, last: int) -> None:
        try:
            memory = spare.pop()
        except IndexError:
            memory = _cache_memory(gram, largest, cache_bytes // min(threads, count))
        progress = begin(gram, state, first, memory)
        while progress.problem_index < last:
            check(progress.problem_index)
            progress = advance(gram, state, limits, progress, last, memory)
        spare.append(memory)

    if threads == 1:
        solve_range(0, count)
    else:
        size = math.ceil(count / (_PROBLEM_RANGES_PER_THREAD * threads))
        for_each_range(solve_range, count, size=size)


def recompute_residuals(gram: Gram, state: State, signs: Floats) -> None:
    """Set the residuals afresh from the multipliers, as after a change of precision."""
    state.residual[:] = signs
    no_memory = allocate(0, gram)
    for index in range(len(state.gaps)):
        problem = check_out(gram, state, index)
        positions, _, _, beta, residual = problem
        support = np.flatnonzero(beta)
        cache = new_cache(gram, positions, no_memory)
        update = partial(update_residual, gram, positions, cache, support, beta[support], residual)
        for_each_range(update, len(positions), size=BLOCK_POINTS)
        check_in(gram, state, index, problem)


def _cache_memory(gram: Gram, members: int, max_bytes: int) -> Array:
    if not _needs_cache(gram, members):
        return gram.rows.values[:0]
    rows_that_fit = max_bytes // (gram.rows.values.itemsize * members)
    rows = min(members, max(WORKING_SET, rows_that_fit))
    return allocate(rows * members, gram)


def _needs_cache(gram: Gram, members: int) -> bool:
    if gram.has_table:
        return False
    if gram.points.is_by_feature:  # a working set cannot be packed, so its block is gathered
        return True
    nonzeros_per_row = len(gram.rows.values) / len(gram.rows.half_norms)
    is_quicker = nonzeros_per_row >= _CACHE_FROM_NONZEROS or members <= _CACHE_UP_TO_MEMBERS
    return is_quicker and not gram.is_linear


def _solve_on_threads(
    gram: Gram,
    state: State,
    index: int,
    limits: Limits,
    memory: Array,
    check: Callable[[int], None],
) -> None:
    """The rounds of `advance` for one large problem, with the kernel's columns split by thread."""
    problem = check_out(gram, state, index)
    positions = problem.positions
    members = len(positions)
    parts = _COLUMN_RANGES_PER_THREAD * free_cores()
    cache = new_cache(gram, positions, memory)
    may_fill_all = not gram.has_table and len(cache.store) == members and is_worth_mirroring(gram)
    working = np.empty(0, np.intp)
    while True:
        working, state.gaps[index] = choose(problem, working, limits.tolerance)
        check_in(gram, state, index, problem)
        if is_finished(state, index, limits):
            return
        check(index)
        if may_fill_all and state.steps[index] > 0:
            may_fill_all = False
            if count_violators(problem) > _FILL_ALL_FROM_VIOLATORS * members:
                cache = fill_all(gram, positions, cache.store, holds_exponents=False)
        missing = claim(cache, working)
        if len(missing) > 0:
            share_columns(partial(fill, gram, positions, cache, missing), members, parts=parts)
        moved, moves = take_steps(gram, state, index, limits, problem, cache, working)
        update = partial(update_residual, gram, positions, cache, moved, moves, problem.residual)
        if cache.is_in_use and len(moved) * members < _SHARE_FROM_ENTRIES:
            update(0, members)
        else:
            share_columns(update, members, parts=parts)
