"""The rules that hold on every backend, for writers that race or die."""

import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from botocore.client import BaseClient
from botocore.exceptions import ClientError
from helpers import ROW, free_port, people

import svmserve
from svmserve.errors import InputError, NotFoundError, StoreUnavailableError
from svmserve.models.store.backends import s3 as s3_backend
from svmserve.models.store.backends.folder import FolderBackend
from svmserve.models.store.registry import Registry


def test_the_commands_take_a_model_through_its_life(cli, location, monkeypatch):
    monkeypatch.delenv("SVMSERVE_STORE")

    def run(*arguments):
        return cli(*arguments, "--store", location, "--json").json

    people().to_csv("m.csv", index=False)
    run("train", "m.csv", "--kernel", "linear", "-C", 1)
    run("export", "m", "-o", "m.svm")
    assert run("import", "m.svm", "--promote")["version"] == 2
    assert run("score", "m", "m.csv", "-o", "out.csv")["version"] == 2
    assert run("rollback", "m")["version"] == 1
    assert svmserve.load("m", location).predict([ROW]).size == 1
    assert run("delete", "m") == {"model": "m", "versions": [1, 2]}
    assert run("list") == {"models": []}
    assert run("import", "m.svm")["version"] == run("show", "m")["version"] == 3


def test_eight_writers_at_once_lose_nothing(location, model):
    registries = [Registry(location) for _ in range(8)]

    def write(registry):
        added = registry.add("m", model)
        registry.promote(added.tag, f"alias-{added.version}")
        return added.version

    with ThreadPoolExecutor(8) as pool:
        versions = sorted(pool.map(write, registries))
    assert versions == registries[0].versions("m") == list(range(1, 9))
    for version in versions:
        assert registries[0].load(f"m:alias-{version}").version == version


class Killed(BaseException):
    pass


def kill_at(step, patch):
    """From that step on, every write fails, so that nothing is tidied up either."""
    steps = itertools.count()

    def dying(function, is_write=lambda *_: True):
        def call(*arguments, **options):
            if is_write(*arguments) and next(steps) >= step:
                raise Killed
            return function(*arguments, **options)

        return call

    def changes_s3(client, operation, parameters):
        return operation in ("PutObject", "DeleteObject") and "revision" not in parameters["Key"]

    patch.setattr(BaseClient, "_make_api_call", dying(BaseClient._make_api_call, changes_s3))
    patch.setattr(os, "fsync", dying(os.fsync))
    patch.setattr("shutil.rmtree", lambda *_, **__: None)


def test_a_writer_killed_at_any_step_loses_nothing(location, model):
    registry = Registry(location)
    for step in itertools.count():
        name = f"m{step}"
        registry.add(name, model)
        is_finished = False
        with pytest.MonkeyPatch.context() as patch, suppress(Killed):
            kill_at(step, patch)
            registry.promote(registry.add(name, model).tag)
            registry.delete(f"{name}:1")
            is_finished = True
        survivors = registry.versions(name)
        for version in survivors:
            registry.checked_files(name, version)
        assert registry.resolve(name)[1] in survivors
        assert registry.add(name, model).version > max(survivors)
        if is_finished:
            break
    assert step > 8


def test_a_version_that_is_being_deleted_cannot_be_promoted(location, model, monkeypatch):
    deleter = Registry(location)
    for _ in range(2):
        deleter.add("m", model)
    remove = deleter._backend.remove

    def promote_and_remove(name, version):
        with pytest.raises(NotFoundError, match="being deleted"):
            Registry(location).promote("m:2")
        remove(name, version)

    monkeypatch.setattr(deleter._backend, "remove", promote_and_remove)
    deleter.delete("m:2")
    assert (deleter.versions("m"), deleter.aliases("m")) == ([1], {"production": 1})


def test_only_the_revision_of_the_model_that_changed_moves(location, model):
    writer = Registry(location)
    for name in ("a", "b", "b"):
        writer.add(name, model)
    watcher = Registry(location)
    before = watcher.revisions()
    assert watcher.revisions() == before
    writer.promote("b:2")
    after = watcher.revisions()
    assert after["a"] == before["a"] and after["b"] != before["b"]


def test_an_idle_watcher_asks_s3_for_one_object(bucket, model):
    registry = Registry(f"s3://{bucket}")
    registry.add("m", model)
    registry.revisions()
    calls = []
    events = registry._backend._client.meta.events
    events.register("before-call", lambda model, **_: calls.append(model.name))
    registry.revisions()
    assert calls == ["GetObject"]


@pytest.mark.parametrize("condition", [{"IfNoneMatch": "*"}, {"IfMatch": '"other"'}])
def test_the_test_server_enforces_conditions(s3, bucket, condition):
    s3.put_object(Bucket=bucket, Key="key", Body=b"first")
    with pytest.raises(ClientError, match="PreconditionFailed"):
        s3.put_object(Bucket=bucket, Key="key", Body=b"second", **condition)


def test_a_server_that_ignores_conditions_is_not_written_to(bucket):
    def drop_condition(params, **_):
        params.pop("IfMatch", None)

    registry = Registry(f"s3://{bucket}")
    registry._backend._client.meta.events.register("before-parameter-build", drop_condition)
    with pytest.raises(StoreUnavailableError, match="ignores conditional writes"):
        registry.check_can_add("m")


def test_an_unreachable_bucket_is_not_a_missing_model(s3, bucket, monkeypatch):
    with pytest.raises(NotFoundError):
        Registry(f"s3://{bucket}").resolve("m")
    with pytest.raises(StoreUnavailableError, match="bucket does not exist"):
        Registry("s3://mistyped/models").resolve("m")
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setattr(s3_backend._CLIENT_CONFIG, "retries", {"total_max_attempts": 1})
    with pytest.raises(StoreUnavailableError, match="Could not connect"):
        Registry(f"s3://{bucket}").resolve("m")


@pytest.mark.parametrize("url", ["gs://bucket/m", "https://127.0.0.1/m", "file:///m", "gs:/m"])
def test_a_url_is_never_a_local_folder(store, url):
    with pytest.raises(InputError, match="A store is a folder or s3://"):
        svmserve.train(people(), name="m", store=url)
    assert not list(store.parent.iterdir())


def test_a_first_version_that_appears_during_the_check_is_no_other_tools(tmp_path, monkeypatch):
    ours = FolderBackend(tmp_path)
    theirs = FolderBackend(tmp_path)
    files = {"svm.json": b"{}", "model.yaml": b"{}"}

    def versions_and_then_another_writer(name):
        found = theirs.versions(name)
        theirs.publish(name, 1, files)
        return found

    monkeypatch.setattr(ours, "versions", versions_and_then_another_writer)
    ours.check_writable("m")
    theirs.publish("m", 1, files)
    assert theirs.versions("m") == [1]
