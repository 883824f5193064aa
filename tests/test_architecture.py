"""The shape of the source: which package may import which, and what pyproject.toml declares."""

import ast
import re
import sys
import tomllib
from collections import Counter
from functools import cache
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from importlib.util import resolve_name

import pytest
from helpers import ROOT
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = sorted(path.parent for path in ROOT.glob("*/__init__.py"))
SUB_PACKAGES = sorted(path.parent for folder in PACKAGES for path in folder.glob("*/__init__.py"))
SOURCES = [*ROOT.glob("*.py"), *(path for folder in PACKAGES for path in folder.rglob("*.py"))]
MAX_FILES_IN_A_FOLDER = 14

# The other packages that each may import. Only cli/ may import them all.
MAY_IMPORT = {
    "errors": [],
    "compute": [],
    "pages": [],
    "models": ["compute", "errors"],
    "tables": ["compute", "errors", "models"],
    "monitoring": ["compute", "errors", "models", "pages", "tables"],
    "training": ["compute", "errors", "models", "pages", "tables"],
    "service": [
        "compute",
        "errors",
        "models",
        "monitoring.drift",
        "monitoring.log",
        "tables.cells.notation",
    ],
    "batch": ["compute", "errors", "models", "monitoring.log", "tables"],
    "predictor": ["compute", "errors", "models", "tables", "training"],
    "api": ["batch", "errors", "models", "monitoring", "predictor", "tables", "training"],
}
# The other sub-packages of its own package that each may import.
MAY_IMPORT_SIBLINGS = {
    "models.text": [],
    "models.columns": ["text"],
    "models.svm": ["columns"],
    "models.inspection": ["columns", "svm", "text"],
    "models.store": ["columns", "inspection", "svm", "text"],
    "service.inference": ["rows"],
    "service.rows": ["inference.errors"],
    "service.oip": ["http", "inference", "rows"],
    "service.observers": ["inference", "rows"],
    "service.http": ["inference", "observers", "oip", "rows"],
    "service.grpc": ["http.errors", "http.guard", "inference", "observers", "oip"],
    "tables.cells": [],
    "tables.formats": ["cells"],
    "training.solvers": [],
    "training.features": ["selection.training_set", "solvers"],
    "training.selection": ["assessment", "features", "solvers"],
    "training.assessment": ["selection", "solvers"],
    "training.columns": ["assessment", "features", "selection", "solvers"],
    "training.importing": ["assessment"],
    "training.report": ["assessment"],
}
NEVER_IMPORTS = {
    "compute": ["sklearn"],
    "models": ["bentoml", "pyarrow", "sklearn"],
    "monitoring": ["sklearn"],
    "service": ["pyarrow", "sklearn"],
    "service.inference": ["bentoml", "httptools", "starlette", "uvicorn"],
    "training.solvers": ["svmserve.tables"],
}
USERS_OWN = {"pandas"}  # imported only to handle objects that came from it


def name_of(path):
    return ".".join(("svmserve", *path.relative_to(ROOT).with_suffix("").parts))


@cache
def imports():
    """(module, name) for each name that a module imports, inside its functions too."""
    found = set()
    for path in SOURCES:
        module = name_of(path)
        package = module.rpartition(".")[0]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                found.update((module, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), package)
                found.update((module, f"{source}.{alias.name}") for alias in node.names)
    return sorted(found)


def is_in(name, *parents):
    return any(f"{name}.".startswith(f"{parent}.") for parent in parents)


def imported_by(part):
    return [(module, name) for module, name in imports() if is_in(module, f"svmserve.{part}")]


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_imports_between_packages_point_one_way(part):
    allowed = [f"svmserve.{other}" for other in (part, *MAY_IMPORT[part], "__version__")]
    ours = [(module, name) for module, name in imported_by(part) if is_in(name, "svmserve")]
    assert [(module, name) for module, name in ours if not is_in(name, *allowed)] == []


@pytest.mark.parametrize("part", [name_of(folder).partition(".")[2] for folder in SUB_PACKAGES])
def test_a_sub_package_imports_only_the_siblings_that_it_may(part):
    package, own = part.split(".")
    allowed = [f"svmserve.{package}.{name}" for name in (own, *MAY_IMPORT_SIBLINGS.get(part, []))]
    siblings = [name_of(folder) for folder in SUB_PACKAGES if folder.parent.name == package]
    across = [(module, name) for module, name in imported_by(part) if is_in(name, *siblings)]
    assert [(module, name) for module, name in across if not is_in(name, *allowed)] == []


def test_no_modules_import_each_other_in_a_circle():
    modules = {name_of(path) for path in SOURCES}
    graph = TopologicalSorter()
    for module, name in imports():
        graph.add(module, *modules & {name, name.rpartition(".")[0]})
    assert len(list(graph.static_order())) > 100  # a circle raises CycleError


@pytest.mark.parametrize("part", NEVER_IMPORTS)
def test_a_part_does_without_the_libraries_of_other_parts(part):
    assert [each for each in imported_by(part) if is_in(each[1], *NEVER_IMPORTS[part])] == []


def test_no_folder_has_more_than_about_a_dozen_files():
    counts = Counter(path.parent for path in SOURCES if path.name != "__init__.py")
    assert {folder: n for folder, n in counts.items() if n > MAX_FILES_IN_A_FOLDER} == {}


def test_every_library_that_is_imported_is_declared():
    extras = PROJECT["project"]["optional-dependencies"]
    lines = [*PROJECT["project"]["dependencies"], *extras["dask"], *extras["grpc"], *extras["s3"]]
    declared = {canonicalize_name(Requirement(line).name) for line in lines}
    distributions = packages_distributions()
    libraries = {name.partition(".")[0] for _, name in imports()}
    undeclared = [
        library
        for library in libraries - sys.stdlib_module_names - USERS_OWN - {"svmserve"}
        if not declared & {canonicalize_name(name) for name in distributions.get(library, [])}
    ]
    assert undeclared == []


def test_every_requirement_is_pinned_to_a_version_that_it_allows():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    project = PROJECT["project"]
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for requirement in map(Requirement, group):
            name = canonicalize_name(requirement.name)
            versions = [
                exact.version for pin in pins if pin.name == name for exact in pin.specifier
            ]
            assert versions or name == "svmserve", f"{name} is not in constraints.txt"
            assert list(requirement.specifier.filter(versions)) == versions, name


def test_the_list_of_packages_is_complete():
    files = [path for folder in PACKAGES for path in folder.rglob("*.*")]
    folders = {path.parent for path in files if "__pycache__" not in path.parts}
    expected = {"svmserve", *map(name_of, folders)}
    assert set(PROJECT["tool"]["setuptools"]["packages"]) == expected


def test_no_two_test_files_share_a_name():
    """pytest imports each by its name alone."""
    counts = Counter(path.name for path in (ROOT / "tests").rglob("test_*.py"))
    assert [name for name, count in counts.items() if count > 1] == []


def test_every_path_on_the_architecture_page_exists():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    paths = re.findall(r"`(\w+/[\w./]*)`", page)
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []
