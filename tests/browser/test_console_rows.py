"""Trying rows in the console."""

import json
import os
import subprocess
import sys

from helpers import people, train_linear
from playwright.sync_api import expect

import svmserve

from .conftest import HOSTILE, LONG_STEM, PHONE, fits_the_screen


def expect_answer(page, site, model, row, place=0):
    reply = site.server.ask(row, path="/predict_proba", model=model).json()
    expected = f"{reply['predictions'][0]} {max(reply['probabilities'][0]):.1%} likely"
    expect(page.locator("#briefs > div").nth(place)).to_contain_text(expected)


def test_the_answer_follows_each_edit_from_the_keyboard_alone(page, site):
    site.open(page)

    def tab_to(locator):
        expect(locator).to_be_visible()
        for _ in range(20):
            if locator.evaluate("(element) => element === document.activeElement"):
                return
            page.keyboard.press("Tab")
        raise AssertionError(f"{locator} cannot be reached")

    tab_to(page.get_by_role("link", name="churn"))
    page.keyboard.press("Enter")
    for name, keys in (("age", "18"), ("income", "60000"), ("region", "N")):
        tab_to(page.get_by_label(name, exact=True))
        page.keyboard.type(keys)
    expect_answer(page, site, "churn", [18, 60_000, "NA"])
    page.get_by_label("age").fill("79")
    expect_answer(page, site, "churn", [79, 60_000, "NA"])
    expect(page.locator("#reasons")).to_contain_text("Why yes and not no")


def test_a_bad_value_takes_the_old_answer_away_and_is_marked(page, site):
    site.open(page, "#model=churn")
    age = page.get_by_label("age")
    expect(page.locator(".prediction")).to_be_visible()
    age.fill("forty")
    expect(page.locator(".field", has=age)).to_contain_text("Write a number")
    expect(page.locator(".prediction")).to_have_count(0)
    age.fill("−5000")
    expect(page.locator(".field", has=age)).to_contain_text("outside the training range")
    expect(page.locator("#reasons")).to_contain_text("treat the answer with care")
    assert age.evaluate("(input) => [input.type, input.inputMode]") == ["text", ""]


def test_two_versions_with_other_columns_answer_one_row_that_outlasts_a_reload(page, site):
    train_linear(name="pair", store=site.store, drop=["region"])
    train_linear(people().assign(age=lambda t: 100 - t.age), "pair", store=site.store)
    site.open(page, "#model=pair")
    page.get_by_label("age").fill("79")
    page.get_by_label("income").fill("50000")
    page.get_by_label("Compare with").select_option("2")
    page.get_by_label("region").select_option("US")
    for _ in range(2):
        expect_answer(page, site, "pair:1", [79, 50_000])
        expect_answer(page, site, "pair:2", [79, 50_000, "US"], place=1)
        expect(page.locator("#briefs")).to_contain_text("The two disagree")
        page.reload()
    page.get_by_label("Answered by").select_option("2")
    expect_answer(page, site, "pair:2", [79, 50_000, "US"])
    assert page.url.endswith("#model=pair&beside=2&version=2")
    page.get_by_role("button", name="Back to the typical row").click()
    expect(page.get_by_label("age")).not_to_have_value("79")


def test_a_text_a_date_and_a_vector_can_be_typed(page, site):
    site.open(page, "#model=notes")
    page.get_by_label("note").fill("Where is\nmy parcel?")
    page.get_by_label("sent").fill("2024-03-31")
    page.get_by_label("place").fill("[1, -0.5]")
    expect(page.locator("#briefs")).to_contain_text("expected 3 numbers")
    page.get_by_label("place").fill("1 -0.5, 2e-1")
    expect_answer(page, site, "notes", ["Where is\nmy parcel?", "2024-03-31", [1, -0.5, 0.2]])
    expect(page.locator("#reasons .bars").last.locator("span").first).to_have_text("parcel")


def test_a_line_of_the_models_libsvm_file_keeps_the_files_numbering(page, site):
    site.open(page, "#model=sparse")
    features = page.get_by_label("features")
    for label in (0, 1):
        features.fill(f"{label} qid:4 1:0.5 {2 + label}:1 # a remark")
        expect_answer(page, site, "sparse", {"indices": [0, 1 + label], "values": [0.5, 1]})
        expect(page.locator(".prediction")).to_have_text(str(label))
        expect(page.locator("#reasons")).to_contain_text(f"feature {2 + label}")
    features.fill("0:1")
    expect(page.locator("#briefs")).to_contain_text("numbered from 1 to 3")


def test_on_a_dark_phone_the_answer_stays_in_view_and_long_names_are_whole(page, site):
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    site.open(page, "#model=long")
    for column in (27, 14, 0):
        field = page.get_by_label(f"{LONG_STEM}{column}", exact=True)
        field.fill("3")
        expect(page.locator("#reasons")).to_contain_text(f"{LONG_STEM}{column}")
        expect(page.locator(".prediction")).to_be_in_viewport(ratio=1)
    is_cut = "(all) => all.some((each) => each.scrollWidth > each.clientWidth)"
    assert not page.locator("label, .bars > span").evaluate_all(is_cut)
    assert fits_the_screen(page)
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 21, 28)")


def test_a_model_imported_without_data_says_what_it_lacks(page, site):
    site.open(page, "#model=bare")
    expect(page.locator("#about")).to_contain_text("import it again with --data")
    example = site.server.get("/models/bare").json()["example"]["instances"]
    (expected,) = svmserve.load("bare", site.store).predict(example)
    expect(page.locator(".prediction")).to_have_text(str(expected))


def test_hostile_names_stay_text_and_the_snippets_run(page, site):
    site.open(page, "#model=hostile")
    page.get_by_label("region").select_option(HOSTILE)
    page.get_by_label(HOSTILE).fill("200000")
    expect(page.locator("#curl")).to_contain_text("200000")
    expect(page.locator(".prediction")).to_have_text(HOSTILE)

    def run(*command, code):
        env = os.environ | {"SVMSERVE_API_KEY": site.key}
        command = [*command, "-c", page.locator(code).text_content()]
        return subprocess.check_output(command, env=env, text=True)

    assert json.loads(run("sh", code="#curl"))["predictions"] == [HOSTILE]
    assert f"'predictions': {[HOSTILE]}" in run(sys.executable, code="#python")
    expect(page.locator("#models")).to_contain_text(HOSTILE)
    assert page.locator("img").count() == 0
