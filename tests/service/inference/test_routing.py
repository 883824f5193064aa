"""Canaries, over a real store and one look at a time."""

import asyncio
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from helpers import flip_a_bit, train_linear

from svmserve.models.store.registry import Registry
from svmserve.service.inference.calls import Call, Question
from svmserve.service.inference.catalog import Catalog
from svmserve.service.inference.routing import route_call
from svmserve.service.inference.watcher import StoreWatcher

KEYS = [b"user-%d" % number for number in range(2000)]


@pytest.fixture
def registry(store):
    """Three versions, with the second as a canary of 10%."""
    model = train_linear().model
    registry = Registry()
    for _ in range(2):
        registry.add("churn", model)
    registry.start_canary("churn:2", 10)
    return registry


class Worker:
    def __init__(self, max_bytes=2**30):
        self.catalog = Catalog(Registry(), default="churn", max_bytes=max_bytes)
        self.look = StoreWatcher(self.catalog).look
        self.look()

    def versions(self, keys=KEYS, reference=None, **question):
        async def route(key):
            unused = dict.fromkeys(("inputs", "share", "is_abandoned"))
            call = Call(
                reference=reference, question=Question(**question), routing_key=key, **unused
            )
            return (await route_call(self.catalog, call)).version.model.version

        async def route_all():
            return [await route(key) for key in keys]

        with ThreadPoolExecutor(1) as pool:  # a browser test may have left a loop on this thread
            return pool.submit(asyncio.run, route_all()).result()


def test_a_key_keeps_its_side_on_every_worker_and_as_the_share_grows(registry):
    worker = Worker()
    tenth = worker.versions()
    assert 150 < tenth.count(2) < 250
    assert Worker().versions() == tenth
    registry.start_canary("churn:2", 50)
    worker.look()
    half = worker.versions()
    assert 900 < half.count(2) < 1100
    assert (2, 1) not in zip(tenth, half, strict=True)


def test_calls_without_a_key_are_shared_out_by_chance(registry):
    counts = Counter(Worker().versions([None] * 20_000))
    assert set(counts) == {1, 2} and 1700 < counts[2] < 2300  # seven standard deviations


def test_a_pinned_call_is_never_diverted_and_an_alias_named_canary_is_an_alias(registry):
    registry.promote("churn:3", "canary")
    worker = Worker()
    for wanted, version in {"1": 1, "2": 2, "production": 1, "canary": 3}.items():
        assert set(worker.versions(reference=f"churn:{wanted}")) == {version}
    assert set(worker.versions()) == {1, 2}


@pytest.mark.parametrize(
    ("end", "left"), [(lambda r: r.promote("churn:2"), 2), (lambda r: r.rollback("churn"), 1)]
)
def test_a_promotion_or_a_rollback_ends_it(registry, end, left):
    worker = Worker()
    end(registry)
    worker.look()
    assert set(worker.versions()) == {left}
    assert len(worker.catalog.versions()) == 1


def test_production_answers_for_a_damaged_canary_until_it_is_mended(
    registry, store, monkeypatch, caplog
):
    monkeypatch.setattr("svmserve.service.inference.loaded._RETRY_SECONDS", 0)
    flip_a_bit(store / "churn" / "2" / "svm.npz")
    worker = Worker()
    assert set(worker.versions()) == {1}
    assert "Trouble with the canary" in caplog.text
    flip_a_bit(store / "churn" / "2" / "svm.npz")
    worker.look()
    assert set(worker.versions()) == {1, 2}


def test_production_answers_what_the_canary_cannot(registry):
    bare = registry.add("churn", replace(registry.load("churn"), density=None))
    registry.start_canary(bare.tag, 100)
    worker = Worker()
    assert (set(worker.versions()), set(worker.versions(explanation=True))) == ({4}, {1})


def test_other_versions_do_not_push_the_canary_out(registry):
    worker = Worker(max_bytes=2.5 * 2**20)
    worker.versions(KEYS[:1], "churn:3")
    assert set(worker.versions()) == {1, 2}
