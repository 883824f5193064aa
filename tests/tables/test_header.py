"""Which row names the columns. In scoring, the model's own names settle it."""

import numpy as np
import pandas as pd
import pytest
from helpers import train_linear
from saving import CSV, TABLE, learn, save, score

from svmserve.errors import InputError
from svmserve.tables.dataset import Roles

pytestmark = pytest.mark.usefixtures("store")


def numbered(names):
    """A table whose class depends on the order of its columns."""
    values = np.random.default_rng(0).integers(1500, 2500, (60, len(names)))
    table = pd.DataFrame(values, columns=names)
    return table.assign(label=np.where(values[:, -1] > values[:, 0], "up", "down"))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("names", [[2021, 2022, 2023], [2023, 2024], [400, 450.5, 720]])
def test_names_that_are_numbers_are_matched_in_any_order(cli, names, suffix):
    table = numbered(names)
    model = train_linear(save(table.to_csv(index=False)))
    backwards = table[names[::-1]].head(4)
    if suffix == "csv":
        backwards.to_csv("new.csv", index=False)
    else:
        backwards.to_excel("new.xlsx", index=False)
    assert score(cli, f"new.{suffix}") == list(model.predict(table.head(4)))


@pytest.mark.parametrize("index", [False, True])
def test_the_numbers_that_pandas_gives_columns_are_a_header(cli, index):
    values = np.random.default_rng(0).random((60, 3)).round(3)
    table = pd.DataFrame(values).assign(last=values.argmax(axis=1)).set_axis(range(4), axis=1)
    model = train_linear(save(table.to_csv(index=index)), target="3")
    assert model.card["data"]["rows"] == 60
    assert len(score(cli, "t.csv")) == 60


def test_a_first_row_that_could_be_either_asks():
    save("0,1,2\n" + "0,1,2\n1,1,0\n0,2,2\n" * 10)
    with pytest.raises(InputError, match=r"could be names or data.*--header or --no-header"):
        learn("t.csv")
    assert learn("t.csv", header=True).facts["rows"] == 30
    assert learn("t.csv", header=False).facts["rows"] == 31


@pytest.mark.parametrize("rows", [1, 3])
def test_a_few_rows_of_known_categories_have_no_header(cli, rows):
    lines = ["red,small,a", "green,large,b", "blue,medium,a"]
    train_linear(save("\n".join(lines * 10)))
    assert score(cli, save("\n".join(lines[:rows]))) == ["a", "b", "a"][:rows]


def test_a_sentence_above_sentences_is_no_header():
    lines = [f"this is what customer {n} wrote to us that day\ttopic {n}\n" for n in range(9)]
    data = learn(save("".join(lines), "t.tsv"), Roles(category=["column_1"]))
    assert data.facts["rows"] == 9


@pytest.mark.parametrize("separator", [",", " ", "\t"])
def test_the_header_that_r_writes_one_cell_short(separator):
    table = TABLE.set_axis([str(number + 1) for number in range(60)])
    data = learn(save(table.to_csv(sep=separator, index_label=False, quoting=2), "t.txt"))
    assert data.schema.names == ("age", "income", "region")


def test_columns_lined_up_with_spaces():
    data = learn(save(TABLE.to_string(index=False, header=False), "t.data"))
    np.testing.assert_array_equal(data.rows.cells, learn(save(CSV)).rows.cells)


def test_a_repeated_name_matters_only_if_it_is_used(cli):
    model = train_linear()
    twice = pd.concat([TABLE, TABLE.age.rename("note"), TABLE.income.rename("note")], axis=1)
    assert score(cli, save(twice.to_csv(index=False))) == list(model.predict(TABLE))
    assert train_linear("t.csv", name="other", drop="note").columns == model.columns
    used = pd.concat([TABLE, TABLE.age], axis=1)
    assert "2 columns are named 'age'" in cli("score", "churn", save(used.to_csv())).err


def test_a_table_that_pandas_saved_twice():
    TABLE.sample(50, random_state=0).to_csv("once.csv")
    pd.read_csv("once.csv").to_csv("twice.csv")
    assert learn("twice.csv").schema.names == ("age", "income", "region")


def test_the_header_that_numpy_writes():
    np.savetxt(
        "t.txt", numbered(["a", "b", "c"]).replace({"up": "1", "down": "0"}), "%s", header="a b c y"
    )
    assert learn("t.txt").schema.names == ("a", "b", "c")


def test_a_separator_that_is_not_guessed_is_asked_for():
    file = save(CSV.replace(",", ":"))
    with pytest.raises(InputError, match="name its --separator"):
        learn(file, Roles("label"))
    assert learn(file, separator=":").facts["rows"] == 60
