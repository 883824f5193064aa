"""What cells mean: counters, missing markers, labels, and what a version remembers of them."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from helpers import blobs, train_linear
from saving import CSV, TABLE, learn, save, score

import svmserve
from svmserve.errors import InputError
from svmserve.tables.dataset import Roles

pytestmark = pytest.mark.usefixtures("store")

RNG = np.random.default_rng(0)
COUNTERS = {
    "from 1": np.arange(1, 61),
    "from 0, shuffled": RNG.permutation(60),
    "from 101": np.arange(101, 161),
    "serial numbers": RNG.permutation(60) + 700_001,
    "less a test set": np.sort(RNG.choice(150, 60, replace=False)),
}
MEASUREMENTS = {
    "sorted ages": np.sort(RNG.integers(18, 80, 60)),
    "sorted prices": np.sort(RNG.choice(100_000, 60, replace=False)),
    "years": np.arange(1961, 2021),
    "halves": np.arange(60) + 0.5,
}


@pytest.mark.parametrize("name", ["X", "Obs", "Lfd. Nr."])
@pytest.mark.parametrize("kind", COUNTERS)
def test_a_row_counter_is_left_out_by_its_values(kind, name):
    table = TABLE.sort_values("label").assign(**{name: COUNTERS[kind]})
    assert learn(save(table.to_csv(index=False))).facts["left_out"] == {name: "a row counter"}


@pytest.mark.parametrize("kind", MEASUREMENTS)
def test_a_measurement_is_no_counter(kind):
    assert "X" in learn(TABLE.assign(X=MEASUREMENTS[kind])).schema.names


def test_a_counter_is_kept_in_an_array_or_alone_or_when_asked_for():
    table = TABLE.assign(X=range(60))
    assert "X" in learn(table, Roles(number=["X"])).schema.names
    assert learn(table[["X", "label"]]).schema.names == ("X",)
    model = train_linear(table[["X", "age"]].to_numpy(), target=TABLE.label)
    assert len(model.columns) == 2


def with_labels(*labels):
    return save(TABLE.assign(label=np.resize(labels, 60)).to_csv(index=False))


@pytest.mark.parametrize("classes", [("FALSE", "TRUE"), (0, 1)])
def test_na_among_booleans_or_numbers_is_a_blank_label(classes):
    data = learn(with_labels(*classes, "NA"))
    assert data.classes == classes
    assert data.facts["blank_labels"] == 20


def test_na_among_abbreviations_is_a_class():
    assert learn(with_labels("EU", "APAC", "NA")).classes == ("APAC", "EU", "NA")


def test_na_among_words_asks_and_takes_either_answer():
    file = with_labels("yes", "no", "NA")
    with pytest.raises(InputError, match=r"line 4.*could be a class or a missing label.*--missing"):
        learn(file)
    assert learn(file, missing=["NA"]).classes == ("no", "yes")
    assert learn(file, Roles(category=["label"])).classes == ("NA", "no", "yes")


@pytest.mark.parametrize("marker", [".", r"\N", "#NULL!", "<NA>", "-", "#DIV/0!"])
def test_a_marker_among_numbers_is_missing_and_counted(marker):
    table = TABLE.assign(age=TABLE.age.astype(str).where(TABLE.index % 20 != 5, marker))
    assert learn(save(table.to_csv(index=False))).facts["missing_cells"] == {"age": 3}


def test_a_minus_may_follow_its_number():
    table = TABLE.assign(income=TABLE.income.astype(str) + "-")
    assert learn(save(table.to_csv(index=False))).schema.columns[1].low == -TABLE.income.max()


@pytest.mark.parametrize("marker", ["unknown", "-999"])
def test_a_version_remembers_the_users_markers(cli, marker):
    table = TABLE.assign(age=TABLE.age.astype(str).where(TABLE.index % 4 != 0, marker))
    file = save(table.to_csv(index=False))
    cli("train", file, "--name", "churn", "--kernel", "linear", "-C", 1, f"--missing={marker}")
    blanks = save(table.replace(marker, "").to_csv(index=False), "blanks.csv")
    assert svmserve.load("churn").card["data"]["missing_cells"] == {"age": 15}
    scores = [score(cli, each, "--scores", column="score_yes") for each in (file, blanks)]
    assert scores[0] == scores[1]


@pytest.mark.parametrize("given", [{"decimal": ","}, {}], ids=["given", "proven"])
def test_a_version_remembers_the_decimal_mark(cli, given):
    model = train_linear(save(TABLE.to_csv(index=False, sep=";", decimal=",")), **given)
    doubtful = save("age;income;region\n40;55.000;EU\n40;55,000;EU\n")
    found = score(cli, doubtful, "--scores", column="score_yes")
    expected = model.decision_scores([[40, 55_000, "EU"], [40, 55, "EU"]])[:, 1]
    np.testing.assert_allclose(np.array(found, float), expected)


def test_numbers_with_the_other_mark_are_an_error_and_no_categories():
    table = TABLE.assign(heat=[f"{degrees % 9 + 20},3" for degrees in range(60)])
    with pytest.raises(InputError, match=r"'heat': '20,3' is not a number with the decimal mark"):
        learn(save(table.to_csv(index=False)), decimal=".")


def test_a_code_that_lost_its_zeros_matches_where_only_one_fits(cli):
    codes = {"EU": "01234", "NA": "007", "US": "07"}
    table = TABLE.replace({"region": codes})
    train_linear(save(table.to_csv(index=False)), category="region")
    rows = "".join(f"40,50000,{code}\n" for code in ("01234", "1234", "7", "unseen"))
    known, bare, doubtful, unseen = score(
        cli, save("age,income,region\n" + rows), "--scores", column="score_yes"
    )
    assert bare == known != unseen == doubtful


def test_decimal_labels_are_plain_numbers():
    labels = pa.array([Decimal(0), Decimal(1)] * 30, pa.decimal128(20, 10))
    pyarrow.parquet.write_table(pa.table({"age": TABLE.age, "label": labels}), "t.parquet")
    assert repr(learn("t.parquet").classes) == "(0, 1)"


def test_a_pandas_category_of_integers_is_a_category():
    table = TABLE.assign(age=pd.Categorical(TABLE.age % 3))
    table.to_parquet("t.parquet")
    for source in (table, "t.parquet"):
        assert learn(source).schema.columns[0].values == ("0", "1", "2")


def test_the_target_of_a_frame_with_numbered_columns():
    rows, labels = blobs(60, columns=3)
    model = train_linear(pd.DataFrame(np.column_stack([rows, labels])), target=3)
    assert len(model.columns) == 3
    assert (model.predict(pd.DataFrame(rows)) == labels).mean() > 0.8


def test_single_quotes_are_no_part_of_a_cell():
    data = learn(save(TABLE.to_csv(index=False, quotechar="'", quoting=1)))
    assert data.classes == ("no", "yes")
    np.testing.assert_array_equal(data.rows.cells, learn(save(CSV)).rows.cells)


@pytest.mark.parametrize("form", ['="{}"', '"=""{}"""'])
def test_cells_written_as_excel_literals_are_what_they_quote(form):
    lines = TABLE.to_csv(index=False).splitlines()
    wrapped = [",".join(map(form.format, line.split(","))) for line in lines]
    plain = learn(save("\n".join(lines)))
    found = learn(save("\n".join(wrapped)))
    assert (found.schema, found.classes) == (plain.schema, plain.classes)
    np.testing.assert_array_equal(found.rows.cells, plain.rows.cells)


@pytest.mark.parametrize(
    ("form", "encoding"),
    [("₹{}", "utf-8"), ("{} ₽", "utf-8"), ("£{}", "cp1252"), ("{} €", "cp1252")],
)
def test_an_amount_of_money_is_a_number(form, encoding):
    lines = [f"{form.format(row + 0.5)},{row % 2}\n" for row in range(60)]
    (column,) = learn(save(("price,label\n" + "".join(lines)).encode(encoding))).schema.columns
    assert (column.low, column.high) == (0.5, 59.5)


@pytest.mark.parametrize("in_a_file", [True, False])
def test_an_infinite_ratio_can_be_named_as_missing(in_a_file):
    data = TABLE.assign(ratio=[np.inf, *np.linspace(0, 1, len(TABLE) - 1)])
    if in_a_file:
        data = save(data.to_csv(index=False))
    with pytest.raises(InputError, match=r"not a finite number.*--missing"):
        train_linear(data)
    assert train_linear(data, missing="inf").card["data"]["missing_cells"]["ratio"] == 1


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"number": "code", "category": "code"}, "both a number and a category"),
        ({"time": "label"}, "cannot also be the time"),
    ],
)
def test_roles_that_contradict_each_other_are_refused(roles, message):
    with pytest.raises(InputError, match=message):
        train_linear(TABLE.assign(code=np.arange(len(TABLE)) % 3), **roles)


@pytest.mark.parametrize("word", ["₹x", "±½", "→", "é", "✓", "東"])
@pytest.mark.parametrize("rows", [60, 200_000])
def test_valid_utf8_is_never_taken_for_another_encoding(word, rows):
    lines = [f"{row % 2},{row % 3}{word}\n" for row in range(rows)]
    (column,) = learn(save("label,mark\n" + "".join(lines))).schema.columns
    assert column.values == (f"0{word}", f"1{word}", f"2{word}")
