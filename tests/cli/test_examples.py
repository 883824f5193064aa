"""`svmserve examples`. The docs' tests train on what it writes."""

from pathlib import Path

import pandas as pd


def test_each_new_row_has_a_label_in_a_file_of_its_own(cli):
    assert cli("examples", "tables").code == 0

    new = pd.read_csv("tables/new.csv")
    labels = pd.read_csv("tables/labels.csv")
    assert "Churn" not in new
    assert labels["id"].equals(new["id"])
    assert set(labels["Churn"]) == {"yes", "no"}
    assert not new["id"].isin(pd.read_csv("tables/churn.csv")["id"]).any()


def test_a_users_own_table_is_never_replaced(cli):
    Path("new.csv").write_text("mine")

    result = cli("examples")

    assert result.code == 1
    assert "new.csv already exists" in result.err
    assert Path("new.csv").read_text() == "mine"
    assert not Path("churn.csv").exists()
