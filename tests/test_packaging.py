"""The package as users get it: from a wheel, from git, and through BentoML's own commands."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT, ROW, SVMSERVE, people, serving

from svmserve.models.store.registry import Registry

BENTOML = (sys.executable, "-m", "bentoml")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the files in the work tree, and a secret that must stay out of packages."""
    clone = tmp_path_factory.mktemp("source") / "clone"
    shutil.copytree(
        ROOT, clone, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build")
    )
    run("git", "init", cwd=clone)
    run("git", "add", ".", cwd=clone)
    run(
        "git", "-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-m", "t", cwd=clone
    )
    (clone / ".env").write_text("SECRET=1")
    (clone / "customers.csv").write_text("secret")
    return clone


def sources(folder):
    return {
        str(path.relative_to(folder))
        for package in folder.glob("*/__init__.py")
        for path in package.parent.rglob("*.*")
        if "__pycache__" not in path.parts
    }


def test_a_wheel_from_git_trains_and_serves_beside_an_unrelated_models_py(
    clone, store, tmp_path, monkeypatch
):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    build = ("wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", tmp_path)
    run(sys.executable, "-m", "pip", *build, f"git+{clone.as_uri()}")
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {f"svmserve/{name}" for name in sources(clone)} <= set(archive.namelist())

    # The new environment borrows this one's libraries, but not its editable svmserve.
    home = tmp_path / "env"
    venv.create(home, symlinks=True)
    (site,) = home.glob("lib/python*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = home / "bin" / "python"
    run(python, "-m", "pip", "install", "--no-deps", "--ignore-installed", wheel)
    assert run(python, "-c", "import svmserve; print(svmserve.__file__)").startswith(str(site))

    for name in ("models.py", "service.py"):
        Path(name).write_text("raise SystemExit('the wrong module')")
    people().to_csv("churn.csv", index=False)
    command = home / "bin" / "svmserve"
    run(command, "train", "churn.csv", "--kernel", "linear")
    with serving(store, command=(command, "serve")) as server:
        assert server.ask(ROW).json()["predictions"] == ["no"]


def test_bentomls_commands(clone, churn, store, tmp_path, monkeypatch):
    shutil.copytree(store, models := tmp_path / "home" / "models")
    monkeypatch.setenv("BENTOML_HOME", str(models.parent))
    assert "churn:1" in run(*BENTOML, "models", "list")
    run(*BENTOML, "models", "export", "churn:1", tmp_path / "churn.bentomodel")

    run(*BENTOML, "build", "--version", "1", cwd=clone)
    packed = models.parent / "bentos" / "svmserve" / "1" / "src"
    assert sources(packed) == sources(clone)
    assert not {".env", "customers.csv"} & set(os.listdir(packed))  # noqa: PTH208
    for target in (".", "svmserve:1"):
        command = (*BENTOML, "serve", target)
        with serving(store, command=command, cwd=clone, SVMSERVE_STORE="") as server:
            assert server.ask(ROW).json()["predictions"] == ["no"]
            assert (
                server.get("/models", headers={"x-forwarded-for": "127.0.0.1"}).status_code == 403
            )


def test_the_demo_prints_a_curl_line_that_works(store):
    with serving(store, command=(SVMSERVE, "demo"), XDG_CACHE_HOME=str(store.parent)) as server:
        line = next(
            line for line in server.log.read_text().splitlines() if line.startswith("  curl")
        )
        _, url, _, body = shlex.split(line)
        assert server.post(url, content=body).json()["predictions"] in (["stays"], ["leaves"])
        models = server.get("/models").json()["models"]
    assert {model["versions"][0]["kernel"] for model in models} == {"linear", "rbf"}
    assert not store.exists()


def test_a_bento_serves_the_models_baked_into_it(clone, churn, store, tmp_path, monkeypatch):
    Registry().promote(Registry().add("churn", churn.model).tag)
    shutil.copytree(store, tmp_path / "home" / "models")
    monkeypatch.delenv("SVMSERVE_STORE")
    monkeypatch.setenv("BENTOML_HOME", str(tmp_path / "home"))
    run(*BENTOML, "build", "--version", "1", cwd=clone, env=os.environ | {"SVMSERVE_BAKE": "churn"})
    # An export holds what `bentoml containerize` copies into an image.
    run(*BENTOML, "export", "svmserve:1", tmp_path / "bento.tar")
    run("tar", "--extract", "--one-top-level", "--file", tmp_path / "bento.tar")
    bento, command = (
        tmp_path / "bento",
        (*BENTOML, "serve", tmp_path / "bento", "--host", "127.0.0.1"),
    )
    env = {"SVMSERVE_STORE": "", "BENTO_PATH": str(bento), "BENTOML_HOME": str(tmp_path / "empty")}
    with serving(store, command=command, **env) as server:
        assert server.ask(ROW).json()["version"] == 2


def test_the_image_is_built_from_every_package():
    packages = {f"!{path.parent.name}" for path in ROOT.glob("*/__init__.py")}
    assert packages <= set((ROOT / ".dockerignore").read_text().splitlines())


def test_the_kubernetes_manifest_fits_the_schema():
    validate = Path(sys.executable).with_name("kubernetes-validate")
    assert run(validate, "--strict", ROOT / "deploy" / "kubernetes.yaml").count("passed for") == 3


@pytest.mark.parametrize("has_cache", [True, False])
def test_a_read_only_install_compiles_once_and_says_so(clone, tmp_path, has_cache):
    # A file where a folder must go stops even root from writing there.
    shutil.copytree(
        clone, tmp_path / "svmserve", ignore=shutil.ignore_patterns(".*", "__pycache__")
    )
    (blocked := tmp_path / "svmserve" / "models" / "svm" / "__pycache__").touch()
    code = """
import logging, sys, numpy
logging.basicConfig(level="INFO", stream=sys.stdout)
from svmserve.models.svm.pairs import worst_margins
print(worst_margins(numpy.array([[1.0, 2, 3]]), 3))
"""
    env = os.environ | {"XDG_CACHE_HOME": str(tmp_path if has_cache else blocked)}
    env.pop("NUMBA_CACHE_DIR", None)
    first, second = (run(sys.executable, "-c", code, cwd=tmp_path, env=env) for _ in range(2))
    assert "once per install" in first and ("once per install" in second) != has_cache
    assert second.endswith("[[ 1. -1. -3.]]\n")


def test_compile_leaves_nothing_for_training_or_scoring_to_compile(tmp_path):
    code = """
import gc, svmserve
from svmserve.training.examples import EXAMPLES, iris
from svmserve.training.warm_up import warm_up

def loaded():
    routines = [each for each in gc.get_objects() if type(each).__name__ == "CPUDispatcher"]
    return {(each.__name__, types) for each in routines for types in each.signatures}

warm_up()
before = loaded()
cases = [(example(), {}) for example in EXAMPLES.values()]
cases += [(iris(), given) for given in ({"loss": "hinge"}, {"multiclass": "ovr"}, {"budget": 9})]
cases += [(iris(), {"features": "plain"})]
for table, options in cases:
    model = svmserve.train(table, **options)
    model.predict(table), model.explain(table)
print(len(before) > 20, [name for name, _ in loaded() - before])
"""
    assert run(sys.executable, "-c", code, cwd=tmp_path) == "True []\n"
