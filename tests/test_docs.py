"""The examples in the README and the docs run as written."""

import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import joblib
import pytest
from helpers import ROOT, people, serving
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import svmserve

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p, "sh")], ids=lambda p: p.name)
def test_a_pages_examples_run(page, store):
    for seed, name in enumerate(("churn.csv", "holdout.csv", "new.csv")):
        people(seed=seed).rename(columns={"label": "Churn"}).to_csv(name, index=False)
    columns = make_column_transformer((StandardScaler(), ["age", "income"]))
    joblib.dump(
        make_pipeline(columns, SVC()).fit(people().iloc[:, :4], people().label), "model.joblib"
    )
    script = "".join(examples(page, "sh"))
    if "svmserve train" not in script:
        svmserve.train("churn.csv", "Churn")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    with ExitStack() as stack:
        port = stack.enter_context(serving(store)).port if "curl" in script else 0

        def run(*command):
            command = [part.replace("127.0.0.1:3000", f"127.0.0.1:{port}") for part in command]
            done = subprocess.run(command, env=env, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            return done.stdout

        for command in (shlex.split(line, comments=True) for line in script.splitlines()):
            if command[0] == "make":  # `make test` is what runs this, and the demo has its own test
                assert run("make", "--dry-run", "--directory", str(ROOT), command[1])
            elif command[0] == "curl":
                reply = json.loads(run(*command, "--fail"))
                assert page.name != "README.md" or reply == json.loads(examples(page, "json")[0])
            elif command[1] != "serve":  # it is already running, on a free port
                run(*command)
        run(sys.executable, "-c", "\n".join(examples(page, "python")))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text(encoding="utf-8")
    ):
        assert (path := page.parent / (target or page.name)).exists()
        assert (
            not anchor
            or f"# {anchor.replace('-', ' ')}\n" in path.read_text(encoding="utf-8").lower()
        )
