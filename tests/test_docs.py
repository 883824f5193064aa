"""The examples in the README and the docs run as written, on the tables of `svmserve examples`.

Blocks marked `sh` or `python` are run in order, and a `json` block right after a request is its
reply. A block that needs a bucket, a cluster or Docker is marked `shell` or `py`, and is not run.
"""

import gc
import json
import re
import shlex
import subprocess
from contextlib import ExitStack

import pytest
from helpers import ROOT, serving

import svmserve

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
DOCUMENTED_ADDRESS = "127.0.0.1:3000"
# A command ends with its line, unless a backslash or an open quote carries it on.
COMMAND = re.compile(r"(?:\\\n|'[^']*'|#.*|[^\n])+")


def blocks(page):
    """Each fenced block's language and code, and any JSON block that directly follows it."""
    fenced = r"^```(\w*)\n(.*?)^```\n(?:\n```json\n(.*?)^```\n)?"
    return re.findall(fenced, page.read_text(encoding="utf-8"), re.M | re.S)


def has_examples(page):
    return any(language in ("sh", "python") for language, _, _ in blocks(page))


def commands(script):
    for command in COMMAND.findall(script):
        yield shlex.split(command.replace("\\\n", " "), comments=True)


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


class Reader:
    """Someone who types a page's examples, and leaves its server running on a free port."""

    def __init__(self, *, cli, store, servers, monkeypatch):
        self.cli = cli
        self.store = store
        self.servers = servers
        self.monkeypatch = monkeypatch
        self.address = None
        self.names = {}

    def serve(self, *options):
        server = self.servers.enter_context(serving(self.store, *options))
        self.address = f"127.0.0.1:{server.port}"

    def addressed(self, text):
        if DOCUMENTED_ADDRESS not in text:
            return text
        if self.address is None:
            self.serve()
        return text.replace(DOCUMENTED_ADDRESS, self.address)

    def run_python(self, code):
        exec(self.addressed(code), self.names)

    def run_command(self, command, reply):
        match command:
            case ["make", target]:  # `make test` is what runs this, and the demo has its own test
                assert output_of("make", "--dry-run", "--directory", ROOT, target)
            case ["export", assignment]:
                self.monkeypatch.setenv(*assignment.split("="))
            case ["svmserve", "serve", *options]:
                self.serve(*options)
            case ["svmserve", *arguments]:
                result = self.cli(*arguments)
                assert result.code == 0, result.err
            case ["curl", *arguments]:
                answer = json.loads(output_of("curl", "--fail", *map(self.addressed, arguments)))
                assert not reply or answer == json.loads(reply)
            case _:
                pytest.fail(f"This test cannot run {command}.")


# BentoML's client is at fault for both.
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
@pytest.mark.parametrize("page", [*filter(has_examples, PAGES)], ids=lambda page: page.name)
def test_a_pages_examples_run(page, cli, store, monkeypatch):
    script = "".join(code for language, code, _ in blocks(page) if language in ("sh", "python"))
    if "svmserve examples" not in script:
        cli("examples")
    if "churn" in script and not re.search(r"svmserve[ .]train", script):
        svmserve.train("churn.csv", "Churn", kernel="linear")

    with ExitStack() as servers:
        reader = Reader(cli=cli, store=store, servers=servers, monkeypatch=monkeypatch)
        for language, code, reply in blocks(page):
            if language == "python":
                reader.run_python(code)
            elif language == "sh":
                for command in commands(code):
                    reader.run_command(command, reply)

    # Free the examples' clients now, while their warnings are ignored, and not in a later test.
    reader.names.clear()
    gc.collect()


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
