"""Files as people save them give the rows of the clean file, or a message that names the cause."""

import csv
import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import people
from hypothesis import given
from hypothesis import strategies as st

from svmserve.errors import InputError
from svmserve.tables.cells.notation import Notation
from svmserve.tables.dataset import Roles, read_test, read_training
from svmserve.tables.formats import text as text_module
from svmserve.tables.sources import open_table
from svmserve.tables.table import ReadOptions

pytestmark = pytest.mark.usefixtures("store")

TABLE = people(60).replace({"region": {"US": "Zürich"}})
CLEAN = TABLE.to_csv(index=False)
HEADER, _, BODY = CLEAN.partition("\n")


def save(content, name="t.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def learn(content, name="t.csv", **options):
    return read_training(save(content, name), Roles(), ReadOptions(**options))


def grouped(thousands, point):
    text = TABLE.income.map("{:,.1f}".format).str.translate({44: thousands, 46: point})
    return TABLE.assign(income=text)


def with_line(line, at=3):
    lines = CLEAN.splitlines()
    return "\n".join([*lines[: at - 1], line, *lines[at - 1 :]])


def workbook(**options):
    TABLE.to_excel(buffer := io.BytesIO(), index=False, **options)
    return buffer.getvalue()


def with_a_cover():
    with pd.ExcelWriter(buffer := io.BytesIO()) as book:
        pd.DataFrame({"Notes": ["Exported on Monday"]}).to_excel(
            book, sheet_name="Notes", index=False
        )
        TABLE.to_excel(book, sheet_name="Data", index=False)
    return buffer.getvalue()


def zipped_on_a_mac():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("__MACOSX/", "")
        archive.writestr("__MACOSX/._t.csv", "\0")
        archive.writestr("t.csv", CLEAN)
    return buffer.getvalue()


JSON_LINES = TABLE.to_json(orient="records", lines=True)
VARIANTS = {
    "semicolons.csv": TABLE.to_csv(index=False, sep=";", decimal=","),
    "tabs.tsv": TABLE.to_csv(index=False, sep="\t"),
    "pipes.txt": TABLE.to_csv(index=False, sep="|"),
    "thousands.csv": grouped(",", ".").to_csv(index=False),
    "german.csv": grouped(".", ",").to_csv(index=False, sep=";"),
    "french.csv": grouped("\N{NARROW NO-BREAK SPACE}", ",").to_csv(index=False, sep=";"),
    "dollars.csv": TABLE.assign(income="$" + grouped(",", ".").income).to_csv(index=False),
    "quoted.csv": TABLE.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "quoted-and-spaced.csv": TABLE.to_csv(index=False, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "spaced.csv": CLEAN.replace(",", ", "),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf-16.csv": CLEAN.encode("utf-16"),
    "windows-1252.csv": CLEAN.encode("cp1252"),
    "decomposed.csv": CLEAN.replace("ü", "u\N{COMBINING DIAERESIS}"),
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "no-last-newline.csv": CLEAN.rstrip(),
    "GZIP.CSV.GZ": gzip.compress(CLEAN.encode()),
    "title.csv": "Customers, by region\n\n" + CLEAN,
    "padded-title.csv": "Customers,,,,\n,,,,\n" + CLEAN,
    "sep-line.csv": "sep=,\n" + CLEAN,
    "empty-rows.csv": with_line("\n  \n,,,,") + "\n\n,,,,\n",
    "trailing-separator.csv": CLEAN.replace("\n", ",\n"),
    "trailing-in-header.csv": HEADER + ",\n" + BODY,
    "trailing-in-rows.csv": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "case.csv": CLEAN.replace(",EU,", ", eu,", 2),
    "line-break.csv": CLEAN.replace("00003x", '"two\nlines, ""quoted"""'),
    "stray-quote.csv": CLEAN.replace("00003x", '5" disk'),
    "pandas-index.csv": TABLE.to_csv(),
    "no-header.data": BODY,
    "rows.jsonl": JSON_LINES,
    "respelt-keys.jsonl": "Income".join(JSON_LINES.rsplit("income", 3)),
    "finder.csv.zip": zipped_on_a_mac(),
    "rows.parquet": TABLE.astype({"region": "category"}).to_parquet(),
    "parquet-with-no-suffix": TABLE.to_parquet(),
    "cover.xlsx": with_a_cover(),
    "book.xlsx": workbook(),
    "offset-book.xlsx": workbook(startrow=3, startcol=2),
}


@pytest.mark.parametrize("piece_bytes", [50, 1 << 20])
@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_trains_as_the_clean_file_does(name, piece_bytes):
    clean, found = learn(CLEAN), learn(VARIANTS[name], name, piece_bytes=piece_bytes)
    np.testing.assert_array_equal(found.rows.cells, clean.rows.cells)
    np.testing.assert_array_equal(found.labels, clean.labels)
    assert found.schema.columns[2].values == ("EU", "NA", "Zürich")


@pytest.mark.parametrize("name", [*VARIANTS, "reordered.csv", "upper.csv", "period.csv"])
def test_a_variant_is_scored_as_the_clean_file_is(name):
    more = {
        "reordered.csv": TABLE.iloc[:, ::-1].assign(extra=1).to_csv(index=False),
        "upper.csv": HEADER.upper() + "\n" + BODY,
        "period.csv": HEADER + "\n" + BODY.replace("\n", ".\n"),
    }
    clean = learn(CLEAN)
    found = read_test(
        save((VARIANTS | more)[name], name), clean.schema, clean.classes, ReadOptions()
    )
    np.testing.assert_array_equal(found.rows.cells, clean.rows.cells)
    np.testing.assert_array_equal(found.labels, clean.labels)


@pytest.mark.parametrize("word", ["NA", "N/A", "?", "null", "", " ", "NaN"])
def test_a_missing_number(word):
    data = learn(with_line(f"x,{word},1.5,NA,no"))
    assert np.isnan(data.rows.cells[1, 0]) and data.schema.columns[0].blanks
    assert not data.schema.columns[2].blanks


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_line("x,50,60,000,EU,no"), "line 3: expected 5 cells, found 6"),
        (with_line("x,50,60,000,EU,"), "line 3: expected 5 cells"),
        (with_line("50"), "line 3: expected 5 cells, found 1"),
        (CLEAN + "x,50,6", "line 62: expected 5 cells, found 3"),
        (CLEAN + 'x,50,6,EU,"n', "line 62: a quote is never closed"),
        (with_line('"x,50,6,EU,no'), "line 3: a quote is never closed"),
        (with_line("x,abc,1,EU,no"), "line 3, column 'age': 'abc' is not a number"),
        (with_line("x,abc,1,EU,no", at=2), "line 2, column 'age'"),
        (with_line("x,inf,1,EU,no"), "line 3, column 'age': it is not a finite number"),
        (with_line("x,1e300,1,EU,no").replace("age", "income"), "2 columns are named 'income'"),
        ("x;label\n1,234;a\n2,345;b\n", "could mark decimals or thousands; give .* --decimal"),
        ("x;label\n1.234;a\n12;b\n", "could mark decimals or thousands"),
        ("a,b\n1,2\n3,4\n", "--target"),
        (HEADER, "has no rows"),
        ("", "it is empty"),
        ("x,label\n1,Зоре Бузоми\n".encode("cp1251"), "--encoding"),
        (gzip.compress(CLEAN.encode()), "not .*text"),
    ],
    ids=range(17),
)
def test_a_bad_file_is_refused_with_its_cause(content, message):
    with pytest.raises(InputError, match=message):
        learn(content)


def test_options_settle_what_is_ambiguous():
    content = "x;label\n1,234;Зоре\n2,345;b\n".encode("cp1251")
    assert learn(content, decimal=",", encoding="cp1251").rows.cells[0, 0] == 1.234
    assert learn(content, decimal=".", encoding="cp1251").rows.cells[0, 0] == 1234


def test_a_cut_archive_and_late_bad_bytes_are_named(monkeypatch):
    with pytest.raises(InputError, match=r"t\.csv\.gz cannot be read"):
        learn(gzip.compress(CLEAN.encode())[:-20], "t.csv.gz")
    monkeypatch.setattr(text_module, "HEAD_BYTES", 200)
    with pytest.raises(InputError, match=r"line 62 is not UTF-8.*--encoding"):
        learn(CLEAN.replace("ü", "u").encode() + "é,1,1,EU,no\n".encode("cp1252"))


def test_an_unknown_label_is_named_and_never_scored_as_zero():
    clean = learn(CLEAN)
    with pytest.raises(InputError, match="has the label 'Y'"):
        read_test(save(CLEAN.replace("yes", "Y")), clean.schema, clean.classes, ReadOptions())


@pytest.mark.parametrize("piece_bytes", [4, 9, 1000])
def test_digits_among_letters_are_categories_at_any_piece_size(piece_bytes):
    data = learn("c,label\n" + "1,a\n2,b\nX,a\n2,b\n" * 5, piece_bytes=piece_bytes)
    assert data.schema.columns[0].values == ("1", "2", "X")
    assert data.rows.cells[:4, 0].tolist() == [0, 1, 2, 1]


def test_a_categorical_types_unused_values_are_no_classes():
    frame = TABLE.assign(label=pd.Categorical(TABLE.label, ["maybe", "no", "yes"]))
    assert read_training(frame, Roles(), ReadOptions()).classes == ("no", "yes")


def test_libsvm_text_stays_sparse():
    data = learn("+1 1:0.5 70000:2 # note\n\n-1 qid:3 2:1e-3 \n-1.0\n", "t")
    assert data.classes == (-1, 1) and data.rows.sparse.shape == (3, 70_000)
    assert (data.rows.sparse.indices.tolist(), data.rows.sparse.data.tolist()) == (
        [0, 69_999, 1],
        [0.5, 2, 1e-3],
    )
    for line, message in (("1 2:x", "index:value pairs"), ("1 2:1 2:1", "repeated")):
        with pytest.raises(InputError, match=f"line 2: .*{message}"):
            learn(f"1 1:1\n{line}\n", "t")
    with pytest.raises(InputError, match="counts features from 0"):
        read_test(save("1 0:1\n", "t"), data.schema, data.classes, ReadOptions())


@given(
    st.lists(
        st.lists(st.text('ab ,"\n\r;é', max_size=5).map("x".__add__), min_size=3, max_size=3),
        min_size=1,
    ),
    st.integers(1, 60),
)
def test_any_cells_come_back_at_any_piece_size(rows, piece_bytes):
    with Path("t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["a", "b", "c"], *rows])
    options = ReadOptions(separator=",", encoding="utf-8", piece_bytes=piece_bytes)
    with open_table("t.csv", options, ["a", "b", "c"]) as table:
        chunks = [piece.parse(dict.fromkeys(range(3), False)) for piece in table.pieces(range(3))]
    cells = [zip(*(c.columns[at].to_pylist() for at in range(3)), strict=True) for c in chunks]
    assert [list(row) for some in cells for row in some] == rows


@given(st.floats(-1e9, 1e9).map(lambda x: round(x, 2)))
def test_numbers_read_back_under_either_mark(value):
    text = f"{value:,.2f}"
    assert (
        Notation(decimal=".").parse(text)
        == Notation(decimal=",").parse(text.translate({44: 46, 46: 44}))
        == value
    )


def test_only_the_models_columns_prove_the_decimal_mark():
    clean = learn(CLEAN)
    content = 'age,income,region,tags,label\n45.125,30000,EU,"1,2",no\n'
    assert (
        read_test(save(content), clean.schema, clean.classes, ReadOptions()).rows.cells[0, 0]
        == 45.125
    )
    with pytest.raises(InputError, match="--decimal"):
        learn(content + '46.125,1,EU,"2,3",yes\n')
    with pytest.raises(InputError, match=r"line 3002, .*--decimal"):
        learn("x;label\n" + "1;a\n2;b\n" * 1500 + "55.000;a\n")


def test_the_decimal_mark_of_text_in_other_formats():
    frame = pd.DataFrame({"x": ["55.000", "3.548,77"], "label": ["a", "b"]})
    frame.to_excel(buffer := io.BytesIO(), index=False)
    lines = frame.to_json(orient="records", lines=True)
    for data in (learn(buffer.getvalue(), "t.xlsx"), learn(lines, "t.jsonl", decimal=",")):
        assert data.rows.cells[:, 0].tolist() == [55_000, 3548.77]


def test_names_that_are_numbers_are_not_found_among_the_rows():
    body = "3,3,3,a\n3,3,0,b\n2,0,1,a\n0,3,3,b\n"
    data = learn("0,1,2,label\n" + body)
    for content in (body, "0,1,2,label\n" + body):
        found = read_test(save(content), data.schema, data.classes, ReadOptions())
        np.testing.assert_array_equal(found.rows.cells, data.rows.cells)


@pytest.mark.parametrize(("known", "given"), [("Acme Inc", "acme inc."), ("1", "1.0"), ("true", 1)])
def test_spellings_that_training_merges_match_in_scoring(known, given):
    (column,) = learn(
        "c,label\n" + f"{known},a\n{known},a\n{given},a\nother,b\nmore,b\n" * 3
    ).schema.columns
    assert len(column.values) == 3 and column.values[int(column.codes[given])] == known


def test_category_keeps_the_spellings_of_a_target_apart():
    save("x,y\n" + "1,AA\n2,Aa\n3,aa\n4,BB\n" * 2)
    assert len(read_training("t.csv", Roles("y", category=["y"]), ReadOptions()).classes) == 4


def test_flags_accountants_numbers_and_a_shuffled_index():
    table = TABLE.assign(flag=["1", ""] * 30, debt=["(12.50)", "3"] * 30).sample(
        frac=1, random_state=0
    )
    data = learn(table.to_csv())
    assert data.schema.names == ("age", "income", "region", "flag", "debt")
    assert data.schema.columns[4].low == -12.5


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (np.array([["a"], ["b"]]), ("a", "b")),
        (pd.DataFrame({"y": [1, 2]}), (1, 2)),
        (np.array([b"a", b"b"]), ("a", "b")),
        (pd.Series(pd.cut([1, 9], [0, 5, 10])), ("(0, 5]", "(5, 10]")),
    ],
)
def test_labels_and_columns_of_pythons_own_types(labels, classes):
    frame = pd.DataFrame(
        {"label": [1, 2], "c": ["x", pd.NA], "p": pd.period_range("2020", periods=2, freq="M")}
    )
    data = read_training(frame.astype({"c": object}), Roles(), ReadOptions(), labels)
    assert data.classes == classes and data.schema.columns[1].values == ("x",)


def test_json_of_whole_columns_is_refused():
    with pytest.raises(InputError, match="one object of whole columns"):
        learn(TABLE.to_json(), "t.json")


@pytest.mark.parametrize("unit", [" EUR", "\N{NO-BREAK SPACE}°C", " km/h"])
def test_numbers_with_one_unit_are_numbers(unit):
    clean, written = learn(CLEAN), TABLE.assign(income=TABLE.income.astype(str) + unit)
    found = learn(written.to_csv(index=False))
    np.testing.assert_array_equal(found.rows.cells, clean.rows.cells)
    for table in (written, TABLE):
        again = read_test(save(table.to_csv()), found.schema, found.classes, ReadOptions())
        np.testing.assert_array_equal(again.rows.cells, clean.rows.cells)
    other = save(written.to_csv().replace(unit, " USD"))
    with pytest.raises(InputError, match="USD' is not a number"):
        read_test(other, found.schema, found.classes, ReadOptions())


def test_a_few_amounts_with_a_unit_are_categories():
    table = TABLE.assign(age=(TABLE.age % 2 * 24 + 36).astype(str) + " months")
    assert learn(table.to_csv(index=False)).schema.columns[0].values == ("36 months", "60 months")


@pytest.mark.parametrize(("unit", "missing"), [("A", "NA"), ("A", "N/A"), ("l", "null")])
def test_a_unit_leaves_the_words_for_a_missing_number_alone(unit, missing):
    written = (TABLE.income.astype(str) + f" {unit}").where(TABLE.index != 3, missing)
    rows = learn(TABLE.assign(income=written).to_csv(index=False)).rows.cells
    np.testing.assert_array_equal(rows[:, 1], TABLE.income.where(TABLE.index != 3))


@pytest.mark.parametrize("row", [0, 1])
def test_one_amount_in_another_unit_is_an_error_wherever_it_stands(row):
    table = people(3000)
    written = (table.income.astype(str) + " mW").where(table.index != row, "5 MW")
    with pytest.raises(InputError, match=f"line {row + 2}, column 'income': '5 MW' is not"):
        learn(table.assign(income=written).to_csv(index=False))
