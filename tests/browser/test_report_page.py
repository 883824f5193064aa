"""The report on a phone and on paper, and the monitor's page."""

import shutil
import subprocess

import numpy as np
import pytest
from helpers import blobs, people
from made_logs import DAY, START, log_rows
from playwright.sync_api import expect

import svmserve
from svmserve.training.report.page import render

from .conftest import HOSTILE, LONG_STEM, PHONE, fits_the_screen


def open_report(page, tmp_path, predictor):
    path = tmp_path / "report.html"
    path.write_text(render(predictor.model))
    page.goto(path.as_uri())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hostile", HOSTILE),
        ("long", f"{LONG_STEM}27"),
        ("notes", "The strongest words in note"),
        ("sparse", "feature 3"),
        ("bare", "--data LABELLED_FILE"),
    ],
)
def test_the_report_fits_a_phone_and_titles_every_axis(page, models, tmp_path, name, text):
    page.set_viewport_size(PHONE)
    open_report(page, tmp_path, svmserve.load(name, models))
    expect(page.locator("body")).to_contain_text(text)
    assert page.locator("section").first.get_attribute("id") == "verdict"
    assert page.locator("img, script").count() == 0
    assert fits_the_screen(page)
    titles = page.locator(".chart > span").all_text_contents()
    assert all(titles) and len(titles) == 2 * page.locator(".chart").count()


@pytest.mark.parametrize(
    ("columns", "options"), [(2, {"kernel": "linear"}), (2, {"gamma": 1}), (1, {"gamma": 1})]
)
def test_one_or_two_columns_are_drawn_exactly(page, store, tmp_path, columns, options):
    trained = svmserve.train(*blobs(150, columns, 3), name="m", C=1, **options)
    open_report(page, tmp_path, trained)
    drawn = page.evaluate(
        """[...document.querySelectorAll("#boundary circle")].map((dot) => {
            const [x, y] = ["cx", "cy"].map((name) => parseFloat(dot.getAttribute(name)));
            const regions = [...document.querySelectorAll(".region")];
            return regions.findIndex((region) => region.isPointInFill(new DOMPoint(x, y)));
        })"""
    )
    encoding = trained.model.encoding
    rows = trained.model.picture.points[:, :columns] / encoding.scale + encoding.offset
    assert np.mean(trained.predict(rows) == drawn) > 0.98


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="Poppler is not on PATH")
def test_the_report_prints_whole_and_in_colour_even_from_a_dark_theme(page, models, tmp_path):
    trained = svmserve.load("long", models)
    page.emulate_media(color_scheme="dark")
    open_report(page, tmp_path, trained)
    pdf = page.pdf(format="A4", print_background=False)

    text = subprocess.check_output(["pdftotext", "-layout", "-", "-"], input=pdf).decode()
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert any(line.endswith(" ".join(map(str, range(1, 27)))) for line in lines)  # the matrix
    assert f"{trained.model.schema.columns[-1].summary}" in text  # the end of a list that scrolls

    picture = subprocess.check_output(["pdftoppm", "-r", "50", "-l", "1", "-"], input=pdf)
    pixels = np.frombuffer(picture.split(b"\n", 3)[3], np.uint8).reshape(-1, 3)
    assert np.all(pixels == (0x25, 0x63, 0xC9), axis=1).sum() > 500  # the bars' blue
    assert np.median(pixels) == 255


def test_the_monitors_page_fits_a_dark_phone(page, models, tmp_path):
    trained = svmserve.load("hostile", models)
    rows = people().rename(columns={"income": HOSTILE})
    for day in range(3):
        log_rows(tmp_path / "log", trained, rows.assign(age=rows.age + 20 * day), START + day * DAY)
    svmserve.monitor("hostile", tmp_path / "log", store=models, output=tmp_path / "page.html")
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    page.goto((tmp_path / "page.html").as_uri())
    expect(page.locator("body")).to_contain_text(HOSTILE)
    expect(page.locator("section").first).to_have_css("background-color", "rgb(26, 32, 42)")
    assert fits_the_screen(page)
