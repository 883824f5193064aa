"""The kernel matrix of the training rows, as much of it as the solver asks for.

What is kept is the exponent t of `models.space`, and an entry is 2^(factor t): one table of
distances then serves every gamma. For the linear kernel, `factor` is 0 and t is the entry itself.

Rows stand at *positions*, sorted by class, each class padded to whole panels. A problem's
*members* are its positions, and the arrays of a problem are indexed like its members.
"""

from typing import Any, NamedTuple

import numpy as np

from ....compute.arrays import Array, Floats, Ints
from ....compute.compiler import compiled
from ....compute.simd import BYTES, aligned, exp2, fma, load, splat, store
from ....models.svm.kernel_blocks import BLOCK_POINTS, BLOCK_ROWS, exponentiate, exponents
from ....models.svm.packing import PANEL, PackedPoints, ScaledRows, pack

ZERO: Any = np.intp(0)  # for a literal 0, numba would compile the function once more


class Gram(NamedTuple):
    rows: ScaledRows
    points: PackedPoints  # by position
    order: Ints  # the row at each position
    width: int
    factor: float
    table: Array  # every exponent (positions, positions), or empty


class Cache(NamedTuple):
    """Rows of exponents for one problem: member r against member c is store[slots[r], columns[c]].

    It has no store if recomputing an exponent is quicker than fetching it from memory.
    """

    store: Array
    slots: Ints  # -1 for a row that is not held
    columns: Ints
    owners: Ints  # the member in each slot, then the next slot to give out


@compiled
def new_cache(gram: Gram, members: Ints, memory: Array) -> Cache:
    """A view of the shared table if there is one, or else an empty cache inside `memory`."""
    if len(gram.table):
        return Cache(gram.table, members, members, np.zeros(1, np.intp))
    size = len(members)
    capacity = min(len(memory) // size, size)
    owners = np.full(capacity + 1, -1, np.intp)
    owners[-1] = 0
    rows = memory[: capacity * size].reshape(capacity, size)
    return Cache(rows, np.full(size, -1, np.intp), np.arange(size), owners)


@compiled
def claim(cache: Cache, wanted: Ints) -> Ints:
    """Give a slot to each wanted row that lacks one, oldest slot first, and return those rows."""
    missing, count = np.empty_like(wanted), 0
    in_use = np.zeros(len(cache.store), np.bool_)
    if len(cache.store):
        for member in wanted:
            if cache.slots[member] >= 0:
                in_use[cache.slots[member]] = True
            else:
                missing[count] = member
                count += 1
    for member in missing[:count]:
        slot = cache.owners[-1]
        while in_use[slot]:
            slot = (slot + 1) % len(in_use)
        if cache.owners[slot] >= 0:
            cache.slots[cache.owners[slot]] = -1
        cache.owners[slot], cache.slots[member], in_use[slot] = member, slot, True
        cache.owners[-1] = (slot + 1) % len(in_use)
    return missing[:count]


@compiled
def fill(gram: Gram, members: Ints, cache: Cache, missing: Ints, first: int, last: int) -> None:
    """Compute the columns from `first` to `last` of the rows that were just claimed."""
    if not len(missing):
        return
    tile, which = _tile(gram), _rows_of(gram, members, missing)
    while first < last:
        size, position = _run(members, first, last), members[first]
        for top in range(0, len(missing), BLOCK_ROWS):
            some = which[top : top + BLOCK_ROWS]
            exponents(gram.rows, some, gram.points, position, position + size, tile)
            for r in range(len(some)):
                start = cache.slots[missing[top + r]] * cache.store.shape[1] + first
                for k in range(0, size, BYTES // tile.itemsize):
                    store(cache.store, start + k, load(tile, r * BLOCK_POINTS + k))
        first += size


@compiled
def block_of(gram: Gram, members: Ints, cache: Cache, working: Ints) -> Array:
    """The kernel among the `working` members, each row padded to whole panels."""
    count = len(working)
    size = (count + PANEL - 1) // PANEL * PANEL
    block = aligned(count * size, gram.rows.values).reshape(count, size)
    if len(cache.store):
        held, columns = cache.store, np.zeros(size, np.uint32)
        for c in range(count):
            columns[c] = cache.columns[working[c]]
        for r in range(count):
            slot = np.uintp(cache.slots[working[r]])
            for c in range(size):
                block[r, c] = held[slot, columns[c]]
    else:
        which, halves = np.zeros(size, np.intp), np.empty(size, block.dtype)
        for c in range(size):
            which[c] = gram.order[members[working[min(c, count - 1)]]]
            halves[c] = gram.rows.halves[which[c]]
        _, _, starts, by_feature, values, subtract = gram.points
        panels = pack(gram.rows, which, gram.width)
        points = PackedPoints(panels, halves, starts, by_feature, values, subtract)
        exponents(gram.rows, which[:count], points, ZERO, size, block)
    if gram.factor:
        exponentiate(block, ZERO, block.size, gram.factor)
    return block


@compiled
def subtract(
    gram: Gram,
    members: Ints,
    cache: Cache,
    changed: Ints,
    steps: Floats,
    residual: Floats,
    first: int,
    last: int,
) -> None:
    """residual[first:last] -= steps @ K[changed, first:last]."""
    which = _rows_of(gram, members, changed)
    if not gram.factor:
        _subtract_linear(gram, members, which, steps, residual, first, last)
        return
    tile, is_held = _tile(gram), len(cache.store) > 0
    source = cache.store if is_held else tile
    sums = aligned(BLOCK_POINTS, tile)
    factor = splat(gram.factor, tile)
    while first < last:
        size, position = _run(members, first, last), members[first]
        for top in range(0, len(changed), BLOCK_ROWS):
            some = which[top : top + BLOCK_ROWS]
            if not is_held:
                exponents(gram.rows, some, gram.points, position, position + size, tile)
            sums[:] = 0
            for r in range(len(some)):
                start, step = r * BLOCK_POINTS, splat(steps[top + r], tile)
                if is_held:
                    start = cache.slots[changed[top + r]] * source.shape[1] + cache.columns[first]
                for k in range(0, size, BYTES // tile.itemsize):
                    store(sums, k, fma(step, exp2(load(source, start + k) * factor), load(sums, k)))
            for k in range(size):
                residual[np.uintp(first + k)] -= sums[k]
        first += size


@compiled
def _subtract_linear(
    gram: Gram, members: Ints, which: Ints, steps: Floats, residual: Floats, first: int, last: int
) -> None:
    """The linear kernel needs no rows of K: K @ steps = X @ (X.T @ steps)."""
    starts, features, values, _ = gram.rows
    direction = np.zeros(gram.width)
    for r, row in enumerate(which):
        for entry in range(starts[row], starts[row + 1]):
            direction[features[entry]] += steps[r] * values[entry]
    for member in range(first, last):
        row, change = gram.order[members[member]], 0.0
        for entry in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
            change += direction[features[entry]] * values[entry]
        residual[member] -= change


@compiled
def _run(members: Ints, first: int, last: int) -> int:
    """How many members from `first` stand at consecutive positions, up to one block."""
    size = min(BLOCK_POINTS, last - first)
    while members[first + size - 1] != members[first] + size - 1:
        size -= PANEL
    return size


@compiled
def _rows_of(gram: Gram, members: Ints, some: Ints) -> Ints:
    rows = np.empty_like(some)
    for at, member in enumerate(some):
        rows[at] = gram.order[members[member]]
    return rows


@compiled
def _tile(gram: Gram) -> Array:
    return aligned(BLOCK_ROWS * BLOCK_POINTS, gram.rows.values).reshape(BLOCK_ROWS, BLOCK_POINTS)
