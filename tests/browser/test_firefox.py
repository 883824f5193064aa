"""Both pages in Firefox, which Playwright drives only in a build of its own.

So these tests speak WebDriver BiDi to it directly.
"""

import json
import re
import shutil
import subprocess

import pytest
from helpers import wait_for
from websockets.sync.client import connect

import svmserve
from svmserve.training.report.page import render

from .conftest import PHONE

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
ENTER = "\ue007"


class Tab:
    def __init__(self, socket):
        self.socket = socket
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.create", type="tab")["context"]
        self.send("browsingContext.setViewport", context=self.context, viewport=PHONE)

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self.socket.recv(timeout=60))
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def evaluate(self, code):
        target = {"context": self.context}
        outcome = self.send("script.evaluate", expression=code, target=target, awaitPromise=False)
        assert outcome["type"] == "success", outcome
        return outcome["result"].get("value")

    def wait_for_text(self, text):
        wait_for(lambda: text in self.evaluate("document.body.innerText"))

    def type(self, text):
        presses = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": presses}
        self.send("input.performActions", context=self.context, actions=[keyboard])

    def fits_the_screen(self):
        return self.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    if not FIREFOX:
        pytest.skip("Firefox is not on PATH")
    home = tmp_path_factory.mktemp("firefox")
    log = home / "log"
    # Offline, it still reaches this machine.
    options = ["--headless", "--offline", "--profile", home, "--remote-debugging-port", "0"]
    with log.open("w") as output:
        process = subprocess.Popen([FIREFOX, *options], env={"HOME": home}, stderr=output)
    try:
        address = wait_for(lambda: re.search(r"ws://127\.0\.0\.1:\d+(?=\s)", log.read_text()))
        with connect(f"{address[0]}/session", proxy=None) as socket:
            yield Tab(socket)
    finally:
        process.terminate()
        process.wait()


def test_the_console_takes_a_key_and_answers_an_edit(tab, site):
    tab.open(f"{site.server.url}/#model=churn")
    tab.wait_for_text("API key")
    tab.type(site.key + ENTER)
    tab.wait_for_text("the answer to the typical row")
    tab.evaluate("const age = document.querySelector('#fields input'); age.focus(); age.select()")
    tab.type("79")
    row = site.server.get("/models/churn").json()["example"]["instances"][0] | {"age": 79}
    (probabilities,) = svmserve.load("churn", site.store).predict_proba([row])
    tab.wait_for_text(f"yes {probabilities[1]:.1%} likely")
    assert tab.fits_the_screen()


def test_the_reports_charts_have_their_size(tab, models, tmp_path):
    path = tmp_path / "report.html"
    path.write_text(render(svmserve.load("churn", models).model))
    tab.open(path.as_uri())
    tab.wait_for_text("better than guessing")
    assert (
        tab.evaluate("document.querySelector('#curves .line').getBoundingClientRect().width") > 200
    )
    assert tab.fits_the_screen()
