"""The console while the store, the traffic, the key and the server change under it."""

import re

import psutil
from helpers import ROW, metric, train_linear, wait_for
from playwright.sync_api import expect

from svmserve.models.store.registry import Registry

from .conftest import log_in


def test_it_follows_training_promotion_rollback_and_deletion(page, site, cli, monkeypatch):
    monkeypatch.setenv("SVMSERVE_STORE", str(site.store))
    train_linear(name="moving")
    site.open(page, "#model=moving")
    answered = page.locator("#briefs h3")
    age = page.get_by_label("age")
    age.fill("33")
    expect(answered).to_have_text("Version 1production")

    train_linear(name="moving")
    expect(page.get_by_label("Answered by")).to_contain_text("Version 2")
    cli("promote", "moving:2")
    expect(answered).to_have_text("Version 2production")
    expect(age).to_have_value("33")
    expect(age).to_be_focused()

    page.get_by_label("Answered by").select_option("2")
    cli("rollback", "moving")
    expect(answered).to_have_text("Version 2not in production")
    expect(page.locator("#models h3").first).to_have_text("Version 1production")

    cli("delete", "moving:2")
    expect(page.locator("#about")).to_contain_text("no version 2")
    expect(answered).to_have_text("Version 1production")
    Registry(site.store).delete_model("moving")
    expect(page.locator("#notice")).to_contain_text("no model named moving")
    expect(answered).to_be_hidden()


def test_it_shows_each_roles_traffic_and_adds_none_of_its_own(page, site, cli):
    server = site.server
    for _ in range(3):
        train_linear(name="busy", store=site.store)
    cli("promote", "busy:2", "--canary", 30, "--store", site.store)
    cli("promote", "busy:3", "--shadow", "--store", site.store)
    site.open(page, "#model=busy")
    page.get_by_label("age").fill("79")
    expect(page.locator("#reasons")).to_contain_text("age")
    production, canary, shadow = (page.locator("#models .card").nth(at) for at in range(3))
    expect(production).to_contain_text(re.compile("production.*70% of callers.*No requests"))

    server.ask([18, 20_000, "EU"], *[[79, 90_000, "NA"]] * 3, model="busy:2")
    server.ask({"age": "old"}, model="busy:2")
    expect(canary).to_contain_text(re.compile(r"canary.*Requests2.*≤\s[\d.]+\sm?s.*Errors150.0%"))
    expect(canary).to_contain_text("answers to 4 rowsno25.0%yes75.0%")
    wait_for(lambda: server.ask(ROW, model="busy") and metric(server, "shadow_rows_total"))
    expect(shadow).to_contain_text(re.compile("shadow.*Agrees100.0%"))

    page.reload()
    page.get_by_label("Traffic to show").select_option("recent")
    expect(canary).to_contain_text("No requests")
    server.ask(ROW, model="busy:2")
    expect(canary).to_contain_text("answers to 1 row")


def test_a_wrong_key_is_asked_for_again_and_leads_on_to_the_docs(page, site):
    page.goto(site.server.url)
    for wrong in ("wrong", f"“{site.key}”"):
        with page.expect_response("**/status") as reply:
            log_in(page, wrong)
        assert reply.value.status == 401
        expect(page.get_by_label("API key")).to_have_value("")
        expect(page.get_by_role("alert")).to_contain_text("not this server's key")
    page.get_by_role("link", name="API docs").click()
    page.wait_for_url("**/?docs")
    log_in(page, site.key)
    expect(page.locator("#docs")).to_contain_text("/models/churn/explain")

    first = page.locator(".opblock").first
    first.locator(".opblock-summary-control").click()
    first.get_by_role("button", name="Try it out").click()
    with page.expect_response("**/predict") as reply:
        first.get_by_role("button", name="Execute").click()
    assert reply.value.status == 200


def test_a_server_that_hangs_is_named_and_no_old_answer_stands(page, site):
    site.open(page, "#model=churn")
    page.get_by_label("age").fill("18")
    expect(page.locator(".prediction")).to_have_text("no")
    processes = [psutil.Process(site.server.process.pid), *site.server.workers()]
    for process in processes:
        process.suspend()
    try:
        page.get_by_label("age").fill("79")
        expect(page.locator("#briefs")).to_contain_text("Still waiting")
        expect(page.locator("#trouble")).to_contain_text("The server is not answering")
        expect(page.locator("#trouble")).to_be_in_viewport()
    finally:
        for process in processes:
            process.resume()
    expect(page.locator(".prediction")).to_have_text("yes")
    expect(page.locator("#trouble")).to_be_hidden()


def test_a_server_goes_down_and_comes_back_with_another_key(page, site):
    site.open(page, "#model=churn")
    page.get_by_label("age").fill("18")
    expect(page.locator(".prediction")).to_have_text("no")
    site.stop()
    try:
        page.get_by_label("age").fill("79")
        expect(page.locator("#briefs")).to_contain_text("No answer. The server cannot be reached.")
        expect(page.locator("#trouble")).to_contain_text("may be out of date")
    finally:
        site.start("another")
    expect(page.get_by_role("alert")).to_contain_text("key has changed")
    log_in(page, site.key)
    expect(page.locator(".prediction")).to_have_text("yes")
