"""The dual SVM problem, solved by decomposition (Wen et al., ThunderSVM, JMLR 19, 2018).

With beta = y * alpha, and a cost C_i for each row:

    maximise  y·beta - beta·K·beta / 2
    subject to  sum(beta) = 0,  min(0, y_i C_i) <= beta_i <= max(0, y_i C_i).

The gradient is the *residual* y - K beta, kept in float64. The *gap* is the largest residual of a
multiplier that can rise, less the smallest of one that can fall. As in LIBSVM, a problem is solved
when its gap is under the tolerance.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ....compute.arrays import Array, Floats, Ints
from ....compute.compiler import compiled
from ....compute.simd import aligned
from ....compute.threads import checkpoint, free_cores, parallel_map
from ....models.svm.kernel_blocks import BLOCK_POINTS
from .gram import ZERO, Cache, Gram, claim, fill, new_cache, subtract
from .working_set import WORKING_SET, Problem, choose, improve, intercept, violators

_CACHE_FROM_NONZEROS = 48  # under this many a row, recomputing beats reading memory
_MIRROR_FROM_WIDTH = 128  # narrower rows are quicker to multiply than to mirror
_MIRROR_FROM_VIOLATORS = 0.6  # as a share of the members
_MIRRORED_STRIP, _STRIP_ROWS = 128, 1024
_SHARE_FROM_WORK = 160_000  # multiplications in a kernel row, from which threads share a problem
_SHARE_FROM_ENTRIES = 1_000_000  # and cached entries, from which they share an update
_WORK_PER_CALL = 2e9  # multiplications between returns to Python, where Ctrl-C is felt


class Batch(NamedTuple):
    """Problems end to end: problem p is the slice from starts[p] to starts[p + 1]."""

    starts: Ints
    whole: Problem
    gaps: Floats
    steps: Ints  # of SMO, so far
    intercepts: Floats


class Limits(NamedTuple):
    tolerance: float
    max_steps: int  # for each problem


def solve(
    gram: Gram, batch: Batch, limits: Limits, cache_bytes: int, check: Callable[[int], None]
) -> None:
    """Solve every problem in place. `check` is called often, and may raise to stop the work."""
    sizes = batch.starts[1:] - batch.starts[:-1]
    count, largest, threads = len(sizes), int(sizes.max()), free_cores()
    is_large = largest > 2 * BLOCK_POINTS and largest * _work_per_entry(gram) >= _SHARE_FROM_WORK
    if count < threads and is_large:
        memory = _cache_memory(gram, largest, cache_bytes)
        for p in range(count):
            _solve_on_threads(gram, batch, p, limits, memory, check)
        return

    spare: list[Array] = []  # the first touch of memory is slow, so threads pass theirs on

    def solve_range(bounds: tuple[int, int]) -> None:
        try:
            memory = spare.pop()
        except IndexError:
            memory = _cache_memory(gram, largest, cache_bytes // min(threads, count))
        (p, last), cached, working = bounds, -1, np.empty(0, np.intp)
        while p < last:
            check(p)
            if cached != p:
                cached, cache = p, new_cache(gram, _problem(batch, p).members, memory)
            p, working = _sweep(gram, batch, p, last, limits, cache, working)
        spare.append(memory)

    parallel_map(solve_range, _ranges(count, 1 if threads == 1 else 16 * threads))


def tabulate(gram: Gram) -> Gram:
    """`gram` with all of its exponents, for many solves to share."""
    everyone = np.arange(len(gram.order))
    table = _allocate(len(everyone) ** 2, gram).reshape(len(everyone), -1)
    _fill_whole(gram, everyone, table)
    return gram._replace(table=table)


def _fill_whole(gram: Gram, members: Ints, table: Array) -> Cache:
    """Every exponent among `members`. Where mirroring repays, only half are computed."""
    every, is_mirrored = np.arange(len(members)), _is_mirrored(gram)
    cache = Cache(table, every, every, every)

    def fill_strip(bounds: tuple[int, int]) -> None:
        first, last = bounds
        # A few rows at a time, since the first touch of their memory can take a second.
        for top in range(first if is_mirrored else 0, len(every), _STRIP_ROWS):
            checkpoint()
            fill(gram, members, cache, every[top : top + _STRIP_ROWS], first, last)
        if is_mirrored:
            table[first:last, last:] = table[last:, first:last].T

    width = _MIRRORED_STRIP if is_mirrored else BLOCK_POINTS
    parallel_map(fill_strip, _ranges(len(every), len(every), width))
    return cache


def _is_mirrored(gram: Gram) -> bool:
    """Only rows that list every entry give the same bits in either order."""
    is_full = len(gram.rows.values) == len(gram.rows.halves) * gram.width
    return is_full and gram.width >= _MIRROR_FROM_WIDTH


def recompute_residuals(gram: Gram, batch: Batch, signs: Floats) -> None:
    """Set the residuals afresh from the multipliers, as after a change of precision."""
    batch.whole.residual[:] = signs
    for p in range(len(batch.gaps)):
        members, _, _, beta, residual = _problem(batch, p)
        support, cache = np.flatnonzero(beta), new_cache(gram, members, gram.rows.values[:0])
        work = partial(subtract, gram, members, cache, support, beta[support], residual)
        _by_columns(work, len(members), parts=len(members))


def _ranges(count: int, parts: int, unit: int = 1) -> list[tuple[int, int]]:
    step = -(-count // (parts * unit)) * unit
    return list(pairwise([*range(0, count, step), count]))


def _by_columns(work: Callable[[int, int], None], columns: int, parts: int) -> None:
    parallel_map(lambda part: work(*part), _ranges(columns, parts, BLOCK_POINTS))


def _cache_memory(gram: Gram, members: int, limit: int) -> Array:
    values = gram.rows.values
    is_cheap = not gram.factor or len(values) < _CACHE_FROM_NONZEROS * len(gram.rows.halves)
    # Wide sparse points cannot be packed into a block, which must then come from the cache.
    if len(gram.table) or (is_cheap and not len(gram.points.starts)):
        return values[:0]
    rows = min(members, max(WORKING_SET, limit // values.itemsize // members))
    return _allocate(rows * members, gram)


def _allocate(size: int, gram: Gram) -> Array:
    """numpy asks for huge pages, which numba's allocator does not."""
    return aligned.py_func(size, gram.rows.values)  # type: ignore[attr-defined, no-any-return]


def _solve_on_threads(
    gram: Gram, batch: Batch, p: int, limits: Limits, memory: Array, check: Callable[[int], None]
) -> None:
    """The rounds of `_sweep` for one large problem, with the kernel's columns split by thread."""
    problem = _problem(batch, p)
    members, parts = problem.members, 4 * free_cores()
    cache, working = new_cache(gram, members, memory), np.empty(0, np.intp)
    may_hold_all = len(cache.store) == len(members) and not len(gram.table) and _is_mirrored(gram)
    while len(working := _next_set(batch, p, limits, working)):
        check(p)
        if may_hold_all and batch.steps[p]:
            # If most members are still wrong after a round, most of their rows will be wanted.
            may_hold_all = False
            if violators(problem) > _MIRROR_FROM_VIOLATORS * len(members):
                cache = _fill_whole(gram, members, cache.store)
        if len(missing := claim(cache, working)):
            _by_columns(partial(fill, gram, members, cache, missing), len(members), parts)
        changed, moves, steps = improve(
            gram, problem, cache, working, batch.gaps[p], limits.tolerance
        )
        batch.steps[p] += steps or limits.max_steps
        work = partial(subtract, gram, members, cache, changed, moves, problem.residual)
        is_quick = len(cache.store) and len(changed) * len(members) < _SHARE_FROM_ENTRIES
        _by_columns(work, len(members), 1 if is_quick else parts)


@compiled
def _sweep(
    gram: Gram, batch: Batch, p: int, last: int, limits: Limits, cache: Cache, working: Ints
) -> tuple[int, Ints]:
    """Work on problems p to `last` for a short while, and return where to go on from."""
    work = 0.0
    per_entry = _work_per_entry(gram)
    while p < last and work < _WORK_PER_CALL:
        working = _next_set(batch, p, limits, working)
        if not len(working):
            p += 1
            if p == last or len(cache.store) > len(gram.table):
                break  # the caller sets up the next problem's own cache
            cache = new_cache(gram, _problem(batch, p).members, gram.rows.values[:0])
            continue
        problem = _problem(batch, p)
        members = problem.members
        fill(gram, members, cache, claim(cache, working), ZERO, len(members))
        changed, moves, steps = improve(
            gram, problem, cache, working, batch.gaps[p], limits.tolerance
        )
        batch.steps[p] += steps or limits.max_steps  # a round with no step would repeat for ever
        subtract(gram, members, cache, changed, moves, problem.residual, ZERO, len(members))
        work += len(working) * (len(members) * per_entry + 32 * steps)
    return p, working


@compiled
def _next_set(batch: Batch, p: int, limits: Limits, last: Ints) -> Ints:
    """The next working set of problem p, which is empty once it is solved or out of steps."""
    problem = _problem(batch, p)
    working, batch.gaps[p] = choose(problem, last, limits.tolerance)
    if batch.gaps[p] >= limits.tolerance and batch.steps[p] < limits.max_steps:
        return working
    batch.intercepts[p] = intercept(problem)
    return working[:0]


@compiled
def _work_per_entry(gram: Gram) -> float:
    return 32 + len(gram.rows.values) / len(gram.rows.halves)


@compiled
def _problem(batch: Batch, p: int) -> Problem:
    members, lower, upper, beta, residual = batch.whole
    a, b = batch.starts[p], batch.starts[p + 1]
    return Problem(members[a:b], lower[a:b], upper[a:b], beta[a:b], residual[a:b])
