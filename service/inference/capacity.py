"""What a worker can take on at once: slots for large calls, and memory for bodies and replies.

A request keeps its share until its reply has been sent. When there is no room for a newcomer,
requests whose clients have stalled give way, so that they cannot lock the others out.

Only the event loop touches any of this.
"""

import math
import time
from collections.abc import Callable

from .errors import BusyError

SMALL_BYTES = 1 << 16  # this much memory is never refused

# A client has stalled once it is this far behind this pace.
_STALL_SECONDS = 2
_STEADY_BYTES_PER_SECOND = 1 << 18

# No request counts for more of the memory than this, so that every legal one can be admitted.
_LARGEST_FRACTION = 0.75


class Capacity:
    def __init__(self, *, slots: int, memory: int) -> None:
        self.free_slots = slots
        self.free_bytes = memory
        self.largest_share = int(memory * _LARGEST_FRACTION)
        self.waiting: set[Share] = set()  # on their clients

    def make_room(self, *, slots: int, size: int) -> bool:
        """Evict stalled requests until this much is free. Return whether it is."""
        if self._has_room(slots, size):
            return True
        now = time.monotonic()
        stalled = [share for share in self.waiting if share.stalls_at < now]
        for share in sorted(stalled, key=lambda share: share.stalls_at):
            frees_slot = share.has_slot and self.free_slots < slots
            frees_memory = share.size > 0 and self.free_bytes < size
            if frees_slot or frees_memory:
                share.evict()
        return self._has_room(slots, size)

    def _has_room(self, slots: int, size: int) -> bool:
        return self.free_slots >= slots and (size == 0 or self.free_bytes >= size)


class Share:
    """One request's part of the capacity. Most requests never take any."""

    has_slot = False
    size = 0  # bytes
    stalls_at = math.inf
    _end_request: Callable[[], None] | None = None

    def __init__(self, capacity: Capacity) -> None:
        self._capacity = capacity

    def take_slot(self) -> None:
        if self.has_slot:
            return
        if not self._capacity.make_room(slots=1, size=0):
            raise _busy()
        self._capacity.free_slots -= 1
        self.has_slot = True

    def reserve(self, size: int) -> None:
        """Hold `size` bytes in all, before they are spent."""
        if not self._make_room_for(size) and size > SMALL_BYTES:
            raise _busy()
        self._resize(size)

    def account_for(self, size: int) -> None:
        """Hold `size` bytes in all, which are spent already and so cannot be refused."""
        self._make_room_for(size)
        self._resize(size)

    def wait_on_client(self, end_request: Callable[[], None]) -> None:
        """From now on, `end_request` is called if the client stalls while room is short."""
        self._end_request = end_request
        self.stalls_at = time.monotonic() + _STALL_SECONDS
        self._capacity.waiting.add(self)

    def note_progress(self, size: int) -> None:
        earned = self.stalls_at + size / _STEADY_BYTES_PER_SECOND
        self.stalls_at = min(earned, time.monotonic() + _STALL_SECONDS)

    def stop_waiting(self) -> None:
        self._end_request = None
        self._capacity.waiting.discard(self)

    def evict(self) -> None:
        if self._end_request:
            self._end_request()
        self.release()

    def release(self) -> None:
        if self._end_request:
            self.stop_waiting()
        if self.size:
            self._resize(0)
        if self.has_slot:
            self._capacity.free_slots += 1
            self.has_slot = False

    def _make_room_for(self, size: int) -> bool:
        growth = min(size, self._capacity.largest_share) - self.size
        return growth <= 0 or self._capacity.make_room(slots=0, size=growth)

    def _resize(self, size: int) -> None:
        size = min(size, self._capacity.largest_share)
        self._capacity.free_bytes += self.size - size
        self.size = size


def _busy() -> BusyError:
    return BusyError("The server is busy: try again shortly.")
