"""One Chromium and one server for all of these tests."""

import shutil
from contextlib import ExitStack

import joblib
import numpy as np
import pandas as pd
import pytest
from helpers import blobs, people, serving, train_linear
from playwright.sync_api import expect, sync_playwright
from sklearn.svm import SVC

from svmserve.models.store.registry import Registry
from svmserve.tables.table import ReadOptions
from svmserve.training.importing.load import import_pickle

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
HOSTILE = "<img src=x onerror=alert(1)>'\"$(false)</script>"
LONG_STEM = "the_same_long_beginning_" * 3
PHONE = {"width": 390, "height": 700}

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


@pytest.fixture
def page(browser):
    """A page that must end with no error, no dialog and no request to anywhere else."""
    faults = []

    def check_message(message):
        is_refusal = message.text.startswith("Failed to load resource")  # the page says those
        if message.type == "error" and not is_refusal:
            faults.append(message.text)

    def check_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "data:")):
            faults.append(request.url)

    with browser.new_context() as context:
        page = context.new_page()
        page.on("console", check_message)
        page.on("request", check_request)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        yield page
    assert faults == []


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def notes():
    """A text, a date and a vector, of which the text decides."""
    rng = np.random.default_rng(0)
    labels = rng.choice(["refund", "parcel"], 90)
    return pd.DataFrame(
        {
            "note": [f"about my {label} number {rng.integers(9)}" for label in labels],
            "sent": pd.date_range("2024-01-01", periods=90, freq="3D").strftime("%Y-%m-%d"),
            "place": list(rng.normal(size=(90, 3))),
            "label": labels,
        }
    )


def fill_store(store):
    train_linear(store=store)
    hostile = people().rename(columns={"income": HOSTILE}).replace({"yes": HOSTILE, "US": HOSTILE})
    train_linear(hostile, "hostile", store=store)
    train_linear(notes(), "notes", store=store, text=["note"], date=["sent"], vector=["place"])

    X, y = blobs(26 * 12, 28, 26)
    long_names = (
        pd.DataFrame(X).add_prefix(LONG_STEM).assign(label=[f"{LONG_STEM}{at}" for at in y])
    )
    train_linear(long_names, "long", store=store, multiclass="ovr")

    lines = [f"{row % 2} 1:0.{row} {2 + row % 2}:1\n" for row in range(40)]
    (store.parent / "rows.libsvm").write_text("".join(lines))
    train_linear(store.parent / "rows.libsvm", "sparse", store=store)

    joblib.dump(SVC(kernel="linear").fit(*blobs(60, 2, 2)), store.parent / "fitted.joblib")
    imported = import_pickle(store.parent / "fitted.joblib", None, None, ReadOptions())
    Registry(store).add("bare", imported)


@pytest.fixture(scope="package")
def models(tmp_path_factory):
    store = tmp_path_factory.mktemp("pages") / "store"
    fill_store(store)
    return store


class Site:
    """A server with a key and a log, which can be stopped and started again at its address."""

    def __init__(self, store):
        self.store = store
        self.server = None
        self.running = ExitStack()

    def start(self, key):
        options = ("--workers", "1", "--log-to", str(self.store.parent / "log"))
        port = self.server and self.server.port
        self.key = key
        self.server = self.running.enter_context(
            serving(self.store, *options, port=port, SVMSERVE_API_KEY=key)
        )
        self.server.headers["authorization"] = f"Bearer {key}"

    def stop(self):
        self.running.close()

    def open(self, page, address=""):
        page.goto(f"{self.server.url}/{address}")
        log_in(page, self.key)


def log_in(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


@pytest.fixture(scope="package")
def site(models):
    site = Site(models)
    site.start("secret")
    yield site
    site.stop()
