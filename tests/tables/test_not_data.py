"""Units, totals, notes and repeated headers become neither predictions nor classes."""

import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import people, train_linear
from saving import CSV, TABLE, learn, save, score

pytestmark = pytest.mark.usefixtures("store")

HEADER = ["name", *TABLE.columns]
ROWS = [[f"shop {number}", *row] for number, row in enumerate(TABLE.to_numpy().tolist())]
SUMS = [int(TABLE.age.sum()), round(TABLE.income.sum(), 1)]
MEANS = [round(TABLE.age.mean(), 2), round(TABLE.income.mean(), 2)]
SUBTOTAL = ["Subtotal", int(TABLE.age[:20].sum()), round(TABLE.income[:20].sum(), 1), "", ""]

# The rows below the header, and how many of them are not data.
BODIES = {
    "total": ([*ROWS, ["Total", *SUMS, "", ""]], 1),
    "total in German": ([*ROWS, ["Gesamt", *SUMS, "", ""]], 1),
    "total with no word": ([*ROWS, ["", *SUMS, "", ""]], 1),
    "total in the label's column": ([*ROWS, ["", *SUMS, "", "Grand Total"]], 1),
    "total and average": ([*ROWS, [], ["Total", *SUMS, "", ""], ["Average", *MEANS, "", ""]], 2),
    "total first": ([["Total", *SUMS, "", ""], *ROWS], 1),
    "rule": ([["------+-----+--------"], *ROWS], 1),
    "subtotal": ([*ROWS[:20], SUBTOTAL, *ROWS[20:]], 1),
    "source": ([*ROWS, ["Source: our survey", "", "", "", ""]], 1),
    "short notes": ([*ROWS, [], ["* Incomes are before tax"], ["Exported on Monday at noon"]], 2),
    "repeated header": ([*ROWS[:30], HEADER, *ROWS[30:]], 1),
    "units": ([["", "years", "EUR", "", ""], *ROWS], 1),
    "dashes for units": ([["", "-", "-", "", ""], *ROWS], 1),
    "questions": ([["Who?", "How old?", "What pay?", "Where?", "Leaving?"], *ROWS], 1),
}


def write(rows, suffix):
    if suffix == "csv":
        text = io.StringIO()
        csv.writer(text).writerows(rows)
        return save(text.getvalue())
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("name", BODIES)
def test_a_row_that_is_not_data_is_passed_over_and_counted(cli, name, suffix):
    body, count = BODIES[name]
    file = write([HEADER, *body], suffix)
    model = train_linear(file)
    assert model.classes == ("no", "yes")
    assert model.card["data"]["rows"] == 60
    assert model.card["data"]["passed_over"] == count
    assert score(cli, file) == list(model.predict(TABLE))


@pytest.mark.parametrize(
    "last", [["Total", 40, 50_000, "EU", "no"], ["All Saints", 79, 99_000, "US", "yes"]]
)
def test_a_row_that_only_sounds_like_a_total_is_data(last):
    assert learn(write([HEADER, *ROWS, last], "csv")).facts["rows"] == 61


def test_a_first_row_of_missing_numbers_is_data():
    assert learn(write([HEADER, ["new", "-", "-", "EU", "no"], *ROWS], "csv")).facts["rows"] == 61


def test_with_categories_alone_a_header_or_a_note_is_no_class():
    text = TABLE.assign(age=np.where(TABLE.age > 50, "old", "young")).drop(columns="income")
    content = text.to_csv(index=False)
    data = learn(save(content + content + "Note: made up,,for a test\n"))
    assert data.classes == ("no", "yes")
    assert data.facts["rows"] == 120


@pytest.mark.parametrize("piece_bytes", [1000, 1 << 22])
def test_the_foot_of_a_long_file(piece_bytes):
    table = people(6000)
    foot = f"Total,{table.age.sum()},{table.income.sum():.1f},,\n\nSource: our survey\n"
    data = learn(save(table.to_csv(index=False) + foot), piece_bytes=piece_bytes)
    assert (data.facts["rows"], data.facts["passed_over"]) == (6000, 2)


def test_a_cell_that_is_merged_down_fills_its_rows():
    table = TABLE.sort_values("region")
    table.set_index(["region", "age"]).to_excel("t.xlsx")
    plain = pd.DataFrame(table, columns=["region", "age", "income", "label"])
    np.testing.assert_array_equal(learn("t.xlsx").rows.cells, learn(plain).rows.cells)


def test_files_that_were_joined_with_their_byte_order_marks():
    assert learn(save(CSV.encode("utf-8-sig") * 2)).facts["rows"] == 120
