import numpy as np
import pytest
from helpers import people

import svmserve
from svmserve.models.store.registry import Canary, Registry


@pytest.fixture
def registry(store, model):
    registry = Registry()
    for _ in range(3):
        registry.add("m", model)
    return registry


def test_list_shows_both_sides_and_the_canary_cannot_be_deleted(cli, registry):
    assert cli("promote", "m:2", "--canary", 10).out == "m:2 is now the canary, at 10%.\n"
    assert cli("list", "--json").json["models"][0]["canary"] == {"version": 2, "percent": 10}
    assert "production (90%)" in cli("list").out and "canary (10%)" in cli("list").out
    assert "since it is the canary" in cli("delete", "m:2").err


@pytest.mark.parametrize(("ending", "production"), [("promote m:3", 3), ("rollback m", 2)])
def test_a_promotion_or_a_rollback_ends_it(cli, registry, ending, production):
    registry.promote("m:2")
    registry.start_canary("m:3", 10)
    assert cli(*ending.split()).code == 0
    assert (registry.canary("m"), registry.aliases("m")) == (None, {"production": production})


def test_an_alias_named_canary_keeps_its_meaning(registry):
    registry.promote("m:3", "canary")
    assert registry.canary("m") is None
    registry.start_canary("m:2", 5)
    assert registry.canary("m") == Canary(version=2, percent=5)
    registry.rollback("m")
    assert registry.resolve("m:canary") == ("m", 3)


@pytest.mark.parametrize("arguments", ["m:1 10", "m:2 0", "m:2 101", "m:2 nan", "m:2 5 --shadow"])
def test_a_meaningless_canary_is_refused(cli, registry, arguments):
    version, *rest = arguments.split()
    assert cli("promote", version, "--canary", *rest).code in (1, 2)
    assert registry.canary("m") is None


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda table: table.rename(columns={"age": "years"}), "reads the column 'years'"),
        (lambda table: table.assign(age=table.region), "'age' is not of the kind"),
        (lambda table: table.fillna({"income": 1}), "requests may leave out"),
        (lambda table: table[["id", "income", "age", "region", "label"]], "sent as a list"),
        (lambda table: table.drop(columns="id"), "does not know the column 'id'"),
    ],
)
def test_a_version_that_cannot_read_productions_requests_is_refused(cli, store, change, reason):
    table = people()
    table.loc[:9, "income"] = np.nan
    for data in (table, change(table)):
        svmserve.train(data, name="m", kernel="linear", C=1)
    refused = cli("promote", "m:2", "--canary", 10)
    assert refused.code == 1 and reason in refused.err


def test_a_rollback_says_which_of_its_two_things_it_did(cli, registry):
    registry.promote("m:2")
    registry.start_canary("m:3", 10)
    assert "name alone" in cli("rollback", "m:1").err
    assert cli("rollback", "m").out == "m:2 stays in production, now without a canary or shadow.\n"
    assert cli("rollback", "m").out == "m:1 is in production, in place of m:2.\n"
