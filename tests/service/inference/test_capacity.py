"""Slots and memory, and who gives way."""

from contextlib import suppress
from unittest.mock import Mock

import numpy as np
import pytest

from svmserve.service.inference import capacity
from svmserve.service.inference.capacity import Capacity, Share
from svmserve.service.inference.errors import BusyError

MEGABYTE = 2**20


@pytest.fixture
def clock(monkeypatch):
    clock = Mock(now=0)
    monkeypatch.setattr(capacity, "time", Mock(monotonic=lambda: clock.now))
    return clock


def test_a_slot_is_held_until_it_is_released():
    room = Capacity(slots=1, memory=MEGABYTE)
    first = Share(room)
    first.take_slot()
    first.take_slot()
    with pytest.raises(BusyError):
        Share(room).take_slot()
    first.release()
    first.release()
    assert room.free_slots == 1


def test_memory_is_refused_before_it_is_spent_but_never_to_a_lone_or_small_request():
    room = Capacity(slots=1, memory=100 * MEGABYTE)
    Share(room).reserve(500 * MEGABYTE)
    with pytest.raises(BusyError):
        Share(room).reserve(50 * MEGABYTE)
    Share(room).account_for(50 * MEGABYTE)
    Share(room).reserve(1000)


def test_only_a_client_that_has_fallen_behind_gives_way(clock):
    room = Capacity(slots=2, memory=MEGABYTE)
    ended = []
    steady = Share(room)
    trickling = Share(room)
    for share in (steady, trickling):
        share.take_slot()
        share.wait_on_client(lambda share=share: ended.append(share))
    with pytest.raises(BusyError):
        Share(room).take_slot()
    for clock.now in range(1, 10):
        steady.note_progress(MEGABYTE)
        trickling.note_progress(10)
    Share(room).take_slot()
    with pytest.raises(BusyError):
        Share(room).take_slot()
    assert ended == [trickling]


def test_nothing_leaks_whatever_the_order(clock):
    rng = np.random.default_rng(0)
    room = Capacity(slots=3, memory=10 * MEGABYTE)
    shares = [Share(room) for _ in range(8)]
    for clock.now in range(3000):
        share = rng.choice(shares)
        steps = [
            share.take_slot,
            share.release,
            lambda share=share: share.reserve(int(rng.integers(9 * MEGABYTE))),
            lambda share=share: share.wait_on_client(lambda: None),
        ]
        with suppress(BusyError):
            rng.choice(steps)()
        assert room.free_slots >= 0
        assert room.free_bytes + sum(each.size for each in shares) == 10 * MEGABYTE
    for share in shares:
        share.release()
    assert (room.free_slots, room.free_bytes, room.waiting) == (3, 10 * MEGABYTE, set())
