"""The kernel matrix of the training rows, as much of it as the solver asks for.

Entries are computed from the exponent t of `models.svm.packing`, which also draws how rows stand
at *positions*. An RBF entry is 2^(gamma_ratio t), so one table of exponents serves every gamma. For
the linear kernel the half norms are set to zero, which makes t = x·y the entry itself.

The functions here work on one problem: they take the positions of its members, and name rows and
columns by member.
"""

from typing import NamedTuple

import numpy as np

from ....compute.arrays import Array, Bools, Floats, Ints
from ....compute.compiler import compiled, inlined, subroutine
from ....compute.simd import aligned, exp2, fma, lane_count, load, splat, store
from ....models.svm.kernel_blocks import BLOCK_POINTS, BLOCK_ROWS, exponentiate, exponents
from ....models.svm.packing import PANEL, PackedPoints, ScaledRows, pack
from .cache import Cache, empty_cache, full_cache


class Gram(NamedTuple):
    rows: ScaledRows
    width: int  # of `rows`
    points: PackedPoints  # the same rows, by position
    order: Ints  # the row at each position
    is_padding: Bools
    group_starts: Ints
    is_linear: bool
    gamma_ratio: float  # the kernel's gamma, over the one that the rows are scaled for
    has_table: bool
    table: Array  # every exponent: (positions, positions)


@compiled
def new_cache(gram: Gram, positions: Ints, memory: Array) -> Cache:
    if gram.has_table:
        return full_cache(gram.table, positions, holds_exponents=True)
    return empty_cache(len(positions), memory)


@compiled
def fill(gram: Gram, positions: Ints, cache: Cache, missing: Ints, first: int, last: int) -> None:
    """Compute the columns from `first` to `last` of the rows that were just claimed."""
    if len(missing) == 0:
        return
    tile = _new_tile(gram)
    rows = _rows_of(gram, positions, missing)
    keeps_exponents = cache.holds_exponents or gram.is_linear
    gamma_ratio = splat(gram.gamma_ratio, tile)
    while first < last:
        size = _consecutive(positions, first, last)
        position = positions[first]
        for top in range(0, len(missing), BLOCK_ROWS):
            which = rows[top : top + BLOCK_ROWS]
            exponents(gram.rows, which, gram.points, position, position + size, tile)
            for r in range(len(which)):
                start = cache.slots[missing[top + r]] * cache.store.shape[1] + first
                for k in range(0, size, lane_count(tile)):
                    entries = load(tile, r * BLOCK_POINTS + k)
                    if not keeps_exponents:
                        entries = exp2(entries * gamma_ratio)
                    store(cache.store, start + k, entries)
        first += size


@subroutine
def block_of(gram: Gram, positions: Ints, cache: Cache, working: Ints) -> Array:
    """The kernel among the `working` members, each row padded to whole panels."""
    count = len(working)
    size = (count + PANEL - 1) // PANEL * PANEL
    block = aligned(count * size, gram.rows.values).reshape(count, size)
    if cache.is_in_use:
        _gather_block(cache, working, block)
    else:
        _compute_block(gram, _rows_of(gram, positions, working), block)
    if _has_exponents(cache) and not gram.is_linear:
        exponentiate(block, gram.gamma_ratio)
    return block


@subroutine
def _gather_block(cache: Cache, working: Ints, block: Array) -> None:
    count, size = block.shape
    held = cache.store
    columns = np.zeros(size, np.uint32)
    for c in range(count):
        columns[c] = cache.columns[working[c]]
    for r in range(count):
        slot = np.uintp(cache.slots[working[r]])
        for c in range(size):
            block[r, c] = held[slot, columns[c]]


@subroutine
def _compute_block(gram: Gram, rows: Ints, block: Array) -> None:
    count, size = block.shape
    order = np.empty(size, np.intp)
    half_norms = np.empty(size, block.dtype)
    for c in range(size):
        order[c] = rows[min(c, count - 1)]
        half_norms[c] = gram.rows.half_norms[order[c]]
    points = PackedPoints(
        half_norms=half_norms,
        is_by_feature=gram.points.is_by_feature,  # never: such points always have a cache
        needs_differences=gram.points.needs_differences,
        is_quantised=gram.points.is_quantised,
        panels=pack(gram.rows, order, gram.width),
        starts=gram.points.starts,
        positions=gram.points.positions,
        values=gram.points.values,
    )
    exponents(gram.rows, rows, points, 0, size, block)


@compiled
def update_residual(
    gram: Gram,
    positions: Ints,
    cache: Cache,
    moved: Ints,
    moves: Floats,
    residual: Floats,
    first: int,
    last: int,
) -> None:
    """residual[first:last] -= moves @ K[moved, first:last]."""
    rows = _rows_of(gram, positions, moved)
    if gram.is_linear:
        _update_linear(gram, positions, rows, moves, residual, first, last)
        return
    tile = _new_tile(gram)
    source = tile
    if cache.is_in_use:
        source = cache.store
    has_exponents = _has_exponents(cache)
    sums = aligned(BLOCK_POINTS, tile)
    gamma_ratio = splat(gram.gamma_ratio, tile)
    while first < last:
        size = _consecutive(positions, first, last)
        position = positions[first]
        for top in range(0, len(moved), BLOCK_ROWS):
            which = rows[top : top + BLOCK_ROWS]
            if not cache.is_in_use:
                exponents(gram.rows, which, gram.points, position, position + size, tile)
            sums[:] = 0
            for r in range(len(which)):
                start = r * BLOCK_POINTS
                if cache.is_in_use:
                    start = cache.slots[moved[top + r]] * source.shape[1] + cache.columns[first]
                move = splat(moves[top + r], tile)
                for k in range(0, size, lane_count(tile)):
                    entries = load(source, start + k)
                    if has_exponents:
                        entries = exp2(entries * gamma_ratio)
                    store(sums, k, fma(move, entries, load(sums, k)))
            for k in range(size):
                residual[np.uintp(first + k)] -= sums[k]
        first += size


@subroutine
def _update_linear(
    gram: Gram, positions: Ints, rows: Ints, moves: Floats, residual: Floats, first: int, last: int
) -> None:
    """The linear kernel needs no rows of K: K @ moves = X @ (X.T @ moves)."""
    starts, features, values, _ = gram.rows
    direction = np.zeros(gram.width)
    for r, row in enumerate(rows):
        for entry in range(starts[row], starts[row + 1]):
            direction[features[entry]] += moves[r] * values[entry]
    for member in range(first, last):
        row = gram.order[positions[member]]
        change = 0.0
        for entry in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
            change += direction[features[entry]] * values[entry]
        residual[member] -= change


@inlined
def _has_exponents(cache: Cache) -> bool:
    """Whether the entries at hand, be they held or just computed, are still exponents."""
    return cache.holds_exponents or not cache.is_in_use


@subroutine
def _consecutive(positions: Ints, first: int, last: int) -> int:
    """How many members from `first` stand at consecutive positions, up to one block."""
    size = min(BLOCK_POINTS, last - first)
    while positions[first + size - 1] != positions[first] + size - 1:
        size -= PANEL
    return size


@subroutine
def _rows_of(gram: Gram, positions: Ints, members: Ints) -> Ints:
    rows = np.empty_like(members)
    for at, member in enumerate(members):
        rows[at] = gram.order[positions[member]]
    return rows


@subroutine
def _new_tile(gram: Gram) -> Array:
    return aligned(BLOCK_ROWS * BLOCK_POINTS, gram.rows.values).reshape(BLOCK_ROWS, BLOCK_POINTS)
