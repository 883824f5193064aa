"""A folder whose files are lost, swapped or edited by something other than this release."""

import errno
import os
import shutil
from dataclasses import replace
from unittest.mock import Mock

import pytest
from helpers import ROOT, people

from svmserve.errors import DamagedModelError, StoreUnavailableError
from svmserve.models.store.registry import Registry


@pytest.fixture
def registry(store, model):
    registry = Registry()
    for _ in range(3):
        registry.add("m", model)
    return registry


def test_nothing_is_guessed_when_the_state_is_lost(registry, store, model):
    registry.promote("m:2")
    registry.delete("m:3")
    (store / "m" / "state.json").unlink()
    assert Registry().add("m", model).version == 4
    for action in (Registry().resolve, Registry().rollback):
        with pytest.raises(DamagedModelError, match=r"has lost state\.json"):
            action("m")
    assert Registry().load("m:2").version == 2
    Registry().promote("m:4")
    assert Registry().aliases("m") == {"production": 4}


def test_a_version_is_still_shown_when_the_state_is_lost(cli, registry, store):
    registry.promote("m:2")
    (store / "m" / "state.json").unlink()
    for command in (["show", "m:2"], ["threshold", "m:2", "--unsure-below", 0.7]):
        result = cli(*command, "--json")
        assert (result.code, result.json["aliases"]) == (0, [])
    assert Registry().versions("m") == [1, 2, 3, 4]


def test_a_running_process_notices_the_loss_in_an_older_store(store):
    shutil.copytree(ROOT / "tests" / "fixtures" / "format-1", store)
    running = Registry()
    assert running.resolve("mixed") == ("mixed", 2)
    (store / "mixed" / "state.json").unlink()
    with pytest.raises(DamagedModelError, match="has lost"):
        running.resolve("mixed")
    assert running.resolve("sparse") == ("sparse", 1)  # which never had a state


def test_numbers_outlast_a_folder_that_is_removed_by_hand(registry, store, model):
    registry.promote("m:2")
    shutil.rmtree(store / "m")
    assert registry.add("m", model).version == 4
    assert registry.resolve("m") == ("m", 4)


def test_a_version_with_other_content_has_another_stamp(registry, store, model):
    registry.add("other", replace(model, classes=("on", "yes")))
    before = registry.stamp("m")
    revisions = registry.revisions([before])
    shutil.copytree(store / "other" / "1", store / "m" / "1", dirs_exist_ok=True)
    assert registry.revisions([before])["m"] != revisions["m"]
    after = registry.stamp("m")
    assert after.size == before.size and after != before
    with pytest.raises(DamagedModelError, match="was replaced"):
        registry.load_stamped(before)


def test_an_edit_by_hand_moves_the_revision(registry, store):
    registry.promote("m:2")
    before = registry.revisions()
    (store / "m" / "state.json").write_text('{"promotions": [3]}')
    assert registry.revisions() != before and registry.resolve("m") == ("m", 3)


def test_a_large_store_is_surveyed_after_a_write_and_at_intervals(registry, store, monkeypatch):
    clock = Mock(return_value=0)
    monkeypatch.setattr("svmserve.models.store.backends.folder.time", Mock(monotonic=clock))
    for number in range(60):
        (store / f"other{number}").mkdir()
    os.utime(store, (0, 0))
    before = registry.revisions()
    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", Mock(wraps=os.stat))
        assert registry.revisions() == before and os.stat.call_count == 1

    Registry().promote("m:2")
    promoted = registry.revisions()
    (store / "m" / "state.json").write_text('{"promotions": [3]}')
    assert before != promoted == registry.revisions()
    clock.return_value = 11
    assert registry.revisions() != promoted


@pytest.mark.parametrize("leaves_mount_point", [False, True])
def test_a_store_that_disappears_is_not_an_empty_one(registry, store, leaves_mount_point):
    store.rename("hidden")
    if leaves_mount_point:
        store.mkdir()
    for reference in ("m", "m:1", "m:latest"):
        with pytest.raises(StoreUnavailableError):
            registry.stamp(reference)
    with pytest.raises(StoreUnavailableError):
        registry.revisions()


def test_a_read_only_store_is_reported_before_training(cli, registry, monkeypatch):
    people().to_csv("m.csv", index=False)
    # Permissions do not stop root, which runs the tests in a container.
    refusal = OSError(errno.EROFS, "Read-only file system")
    monkeypatch.setattr("tempfile.TemporaryFile", Mock(side_effect=refusal))
    [message] = cli("train", "m.csv").err.splitlines()
    assert message.endswith("cannot be written: Read-only file system.")
