"""The catalog and its watcher over a real store, one look at a time."""

import os
from unittest.mock import Mock

import pytest
from helpers import people, train_linear

from svmserve.errors import DamagedModelError
from svmserve.models.store.registry import Registry
from svmserve.service.inference.catalog import Catalog
from svmserve.service.inference.watcher import StoreWatcher


def watch(max_bytes=2**30, default="churn"):
    """A catalog with its default loaded, and the function that looks at the store once."""
    catalog = Catalog(Registry(), default=default, max_bytes=max_bytes)
    watcher = StoreWatcher(catalog)
    watcher.look()
    return catalog, watcher.look


def version(catalog, reference="churn"):
    loaded = catalog.loaded(reference)
    return loaded and loaded.model.version


def test_loaded_versions_are_bounded(churn):
    catalog = Catalog(Registry(), default="churn", max_bytes=3.5 * 2**20)
    references = ["churn", *(Registry().add("churn", churn.model).tag for _ in range(6))]
    for reference in references:
        catalog.load(reference)
    assert list(filter(catalog.loaded, references)) == ["churn", "churn:6", "churn:7"]


def test_a_rollback_or_a_promotion_ends_the_shadow(churn):
    registry = Registry()
    train_linear(promote=True)
    registry.promote(train_linear().model.tag, "shadow")
    assert (registry.rollback("churn"), registry.aliases("churn")) == (2, {"production": 2})
    registry.promote("churn:3", "shadow")
    registry.promote("churn:3")
    assert registry.aliases("churn") == {"production": 3}


def test_a_promotion_is_followed_and_a_deleted_version_is_dropped(churn):
    catalog, look = watch()
    catalog.load("churn:1")
    train_linear(promote=True)
    Registry().delete("churn:1")
    look()
    assert (version(catalog), version(catalog, "churn:1")) == (2, None)


def test_a_lost_record_of_promotions_changes_nothing(churn, store, caplog):
    train_linear(promote=True)
    catalog, look = watch()
    (store / "churn" / "state.json").unlink()
    look()
    assert version(catalog) == 2
    assert "state.json" in caplog.text


def test_a_store_swapped_for_one_of_equal_sizes_and_times_is_told_apart(store, tmp_path):
    table = people()
    train_linear(table.replace({"label": {"yes": "aa", "no": "bb"}}))
    train_linear(table.replace({"label": {"yes": "cc", "no": "dd"}}), store=tmp_path / "other")
    for root in (store, tmp_path / "other"):
        for path in [root, *root.rglob("*")]:
            os.utime(path, (0, 0))
    catalog, look = watch()
    look()
    store.rename(tmp_path / "old")
    (tmp_path / "other").rename(store)
    look()
    assert catalog.loaded("churn").model.classes == ("cc", "dd")


def test_a_look_at_an_unchanged_store_resolves_nothing(churn):
    for number in range(5):
        Registry().add(f"m{number}", churn.model)
    catalog, look = watch()
    for number in range(5):
        catalog.load(f"m{number}")
    look()
    look()
    catalog.registry.stamp = Mock(wraps=catalog.registry.stamp)
    look()
    assert catalog.registry.stamp.call_count == 0
    Registry().promote(Registry().add("m3", churn.model).tag)
    look()
    assert version(catalog, "m3") == 2
    assert {call.args[0] for call in catalog.registry.stamp.call_args_list} == {"m3", "m3:shadow"}


@pytest.mark.parametrize("fault", [DamagedModelError("Too many open files"), MemoryError()])
def test_a_load_that_fails_in_any_way_is_tried_again(churn, monkeypatch, fault):
    monkeypatch.setattr("svmserve.service.inference.loaded._RETRY_SECONDS", 0)
    catalog, look = watch()
    train_linear(promote=True)
    with monkeypatch.context() as patch:
        patch.setattr(catalog.registry, "load_stamped", Mock(side_effect=fault))
        look()
    assert version(catalog) == 1
    look()
    assert version(catalog) == 2


def test_a_shadow_that_does_not_fit_pushes_nothing_out(churn):
    Registry().promote(train_linear().model.tag, "shadow")
    catalog, _ = watch(max_bytes=1.5 * 2**20)
    assert (version(catalog), version(catalog, "churn:shadow")) == (1, None)
