import json
import stat
from dataclasses import replace

import numpy as np
import pytest
from helpers import flip_a_bit, people

import svmserve
from svmserve.errors import DamagedModelError, InputError, NotFoundError
from svmserve.models.store import serialization as storage
from svmserve.models.store.registry import Registry


@pytest.fixture
def registry(churn):
    registry = Registry()
    for _ in range(3):
        registry.add("churn", churn.model)
    return registry


def test_a_stored_model_answers_as_it_did(churn):
    loaded = svmserve.load("churn")
    np.testing.assert_array_equal(loaded.predict_proba(people()), churn.predict_proba(people()))
    assert loaded.card == json.loads(json.dumps(churn.card))


def test_the_first_version_is_production_until_a_promotion(registry):
    assert registry.resolve("churn") == ("churn", 1)
    assert registry.resolve("churn:latest") == ("churn", 4)
    registry.promote("churn:3")
    registry.promote("churn:2", "canary")
    assert registry.aliases("churn") == {"production": 3, "canary": 2}


def test_rollback_steps_back_through_promotions_and_past_deleted_versions(registry):
    for version in (3, 2, 4):
        registry.promote(f"churn:{version}")
    registry.delete("churn:2")
    assert [registry.rollback("churn"), registry.rollback("churn")] == [3, 1]
    with pytest.raises(InputError, match="no earlier"):
        registry.rollback("churn")
    assert registry.resolve("churn") == ("churn", 1)


def test_delete_refuses_an_aliased_version_and_numbers_are_not_reused(registry, churn):
    registry.promote("churn:4", "canary")
    for reference, alias in (("churn:1", "production"), ("churn:4", "canary")):
        with pytest.raises(InputError, match=alias):
            registry.delete(reference)
    registry.unalias("churn:canary")
    registry.delete("churn:4")
    assert registry.add("churn", churn.model).version == 5


@pytest.mark.parametrize(
    "reference", ["churn:1", "churn:", "churn:010", "../x", "churn/10", "", "*"]
)
def test_references_match_exactly(churn, store, reference):
    (store / "churn" / "1").rename(store / "churn" / "10")
    with pytest.raises(NotFoundError):
        svmserve.load(reference)


@pytest.mark.parametrize("name", ["../x", "A", "a b", "a:1", "x" * 64, "svmserve.staging"])
def test_a_bad_name_is_refused(store, name):
    with pytest.raises(InputError, match="cannot name a model"):
        svmserve.train(people(), name=name)


@pytest.mark.parametrize("file", ["svm.json", "svm.npz", "svm.sha256"])
def test_any_flipped_bit_is_refused_by_name(registry, store, file):
    path = store / "churn" / "2" / file
    for at in np.random.default_rng(0).integers(path.stat().st_size, size=20):
        flip_a_bit(path, at)
        with pytest.raises(DamagedModelError, match="churn:2"):
            svmserve.load("churn:2")
        with pytest.raises(DamagedModelError, match="churn:2"):
            registry.promote("churn:2")
        flip_a_bit(path, at)
    assert svmserve.load("churn").version == 1


def test_a_newer_format_is_refused_by_name(churn, store):
    path = store / "churn" / "1" / "svm.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(DamagedModelError, match="churn:1 is stored in format 99"):
        svmserve.load("churn")


def test_arrays_of_the_wrong_shape_never_reach_the_kernels(churn):
    machine = replace(churn.model.machine, vectors=churn.model.machine.vectors[:, :2])
    files = storage.to_files(replace(churn.model, machine=machine))
    with pytest.raises(DamagedModelError, match="wrong shape"):
        storage.from_files(files, "churn:1")


def test_other_tools_models_are_left_alone(churn, store):
    (theirs := store / "theirs" / "abc123").mkdir(parents=True)
    (theirs / "model.yaml").write_text("name: theirs")
    assert Registry().names() == ["churn"]
    with pytest.raises(InputError, match="Another tool"):
        svmserve.train(people(), name="theirs")
    assert [path.name for path in (store / "theirs").iterdir()] == ["abc123"]


def test_a_containers_user_can_read_the_store(churn, store):
    assert all(path.stat().st_mode & stat.S_IROTH for path in (store / "churn").rglob("*"))
