"""Which rows of the kernel matrix one problem keeps in memory, and where."""

from typing import NamedTuple

import numpy as np

from ....compute.arrays import Array, Ints
from ....compute.compiler import compiled, subroutine

_NONE = -1  # the slot of a row that is not held, and the owner of an empty slot


class Cache(NamedTuple):
    """The entry of member r against member c is store[slots[r], columns[c]], if r is held."""

    is_in_use: bool  # not if computing an entry is quicker than fetching it from memory
    holds_exponents: bool  # which serve every gamma, in place of the kernel's own values
    store: Array
    slots: Ints
    columns: Ints
    owners: Ints  # the member in each slot
    next_slot: Ints  # of shape (1,), since a tuple's own fields cannot change


@subroutine
def empty_cache(members: int, memory: Array) -> Cache:
    """With as many slots as fit in `memory`, which may be none."""
    capacity = min(len(memory) // members, members)
    return Cache(
        is_in_use=capacity > 0,
        holds_exponents=False,
        store=memory[: capacity * members].reshape(capacity, members),
        slots=np.full(members, _NONE, np.intp),
        columns=np.arange(members),
        owners=np.full(capacity, _NONE, np.intp),
        next_slot=np.zeros(1, np.intp),
    )


@subroutine
def full_cache(table: Array, positions: Ints, holds_exponents: bool) -> Cache:
    """A view of the rows and columns `positions` of a table. It never gives out a slot."""
    return Cache(
        is_in_use=True,
        holds_exponents=holds_exponents,
        store=table,
        slots=positions,
        columns=positions,
        owners=positions[:0],
        next_slot=np.zeros(1, np.intp),
    )


@compiled
def claim(cache: Cache, wanted: Ints) -> Ints:
    """Give a slot to each wanted row that lacks one, oldest slot first, and return those rows."""
    missing = np.empty_like(wanted)
    if not cache.is_in_use:
        return missing[:0]
    capacity = len(cache.store)
    is_wanted = np.zeros(capacity, np.bool_)
    count = 0
    for member in wanted:
        if cache.slots[member] == _NONE:
            missing[count] = member
            count += 1
        else:
            is_wanted[cache.slots[member]] = True

    slot = cache.next_slot[0]
    for member in missing[:count]:
        while is_wanted[slot]:
            slot = (slot + 1) % capacity
        evicted = cache.owners[slot]
        if evicted != _NONE:
            cache.slots[evicted] = _NONE
        cache.owners[slot] = member
        cache.slots[member] = slot
        is_wanted[slot] = True
        slot = (slot + 1) % capacity
    cache.next_slot[0] = slot
    return missing[:count]
