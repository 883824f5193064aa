"""The console and the report in headless Chromium."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from helpers import people, serving
from playwright.sync_api import expect, sync_playwright

import svmserve

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
HOSTILE = "<img src=x onerror=alert(1)>'\"$(false)</script>"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")


@pytest.fixture(scope="module")
def browser():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


@pytest.fixture
def page(browser):
    """A page that must end with no error, no dialog and no request to anywhere else."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        local = ("http://127.0.0.1:", "file:", "data:")
        page.on(
            "request", lambda request: request.url.startswith(local) or faults.append(request.url)
        )
        page.faults = faults
        yield page
    assert faults == []


def hostile_table():
    return people().rename(columns={"income": HOSTILE}).replace({"yes": HOSTILE, "US": HOSTILE})


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    store = tmp_path_factory.mktemp("console") / "store"
    svmserve.train(people(), name="churn", store=store, C=4, gamma=0.25)
    svmserve.train(hostile_table(), name="hostile", store=store, kernel="linear")
    with serving(store, "--model", "churn", SVMSERVE_API_KEY="secret") as server:
        server.headers["authorization"] = "Bearer secret"
        yield server


def log_in(page, server, key="secret"):
    page.goto(server.url)
    page.get_by_label("API key").fill(key)
    page.get_by_role("button", name="Continue").click()


def test_the_form_gets_the_apis_prediction(page, server):
    log_in(page, server)
    expect(page.locator("nav")).to_contain_text("production")
    for age in (18, 79):
        page.get_by_label("age").fill(str(age))
        page.get_by_label("income").fill("60000")
        page.get_by_label("region").fill("NA")
        page.get_by_role("button", name="Predict").click()
        reply = server.ask([age, 60_000, "NA"], path="/predict_proba").json()
        expect(page.locator("#prediction")).to_have_text(reply["predictions"][0])
        expect(page.locator("#answer")).to_contain_text(f"{max(reply['probabilities'][0]):.1%}")
    expect(page.locator("#answer")).to_contain_text("Why yes and not no")


def test_errors_and_warnings_stand_beside_their_fields(page, server):
    log_in(page, server)
    age = page.get_by_label("age")
    for text, message in (("forty", "Write a number"), ("5000", "outside the training range")):
        age.fill(text)
        age.press("Enter")
        expect(page.locator(".field", has=age)).to_contain_text(message)
    expect(page.locator("#answer")).to_contain_text("unlike the training rows")


def test_a_wrong_key_is_asked_for_again(page, server):
    log_in(page, server, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("not this server's key")
    expect(page.get_by_label("API key")).to_be_visible()
    assert "401" in page.faults.pop()


def test_hostile_names_stay_text_and_the_snippets_run(page, server):
    log_in(page, server)
    page.locator("nav button[value='hostile:1']").click()
    page.get_by_label(HOSTILE).fill("200000")
    page.get_by_label("region").fill(HOSTILE)
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#prediction")).to_have_text(HOSTILE)
    expect(page.locator("#curl")).to_contain_text("200000")
    assert page.locator("img").count() == 0
    env = os.environ | {"SVMSERVE_API_KEY": "secret"}
    curl = subprocess.check_output(["sh", "-c", page.locator("#curl").text_content()], env=env)
    python = subprocess.check_output(
        [sys.executable, "-c", page.locator("#python").text_content()], env=env, text=True
    )
    assert json.loads(curl)["predictions"] == [HOSTILE] and python == f"{json.loads(curl)}\n"


def test_the_api_docs_open_from_the_console(page, server):
    log_in(page, server)
    expect(page.locator("#prediction")).to_be_visible()
    page.get_by_role("link", name="API docs").click()
    expect(page.locator("#docs")).to_contain_text("/models/churn/explain")
