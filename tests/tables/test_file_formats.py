"""What is particular to each format, and the names of those that are not read."""

import csv
import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from helpers import train_linear
from saving import CSV, TABLE, learn, save, score

from svmserve.errors import InputError
from svmserve.tables.formats import text as text_module

pytestmark = pytest.mark.usefixtures("store")


@pytest.mark.parametrize("piece_bytes", [60, 1 << 22])
@pytest.mark.parametrize("notes", [{3: '"', 4: '"'}, {3: '"', 40: '"'}, {7: '"Hello, she said'}])
def test_in_a_tsv_file_with_stray_quotes_every_line_is_a_row(notes, piece_bytes):
    table = TABLE.assign(note=[notes.get(row, "called") for row in range(60)])
    lines = [table.columns, *table.astype(str).to_numpy()]
    file = save("".join("\t".join(cells) + "\n" for cells in lines), "t.tsv")
    assert learn(file, piece_bytes=piece_bytes).facts["rows"] == 60


def test_a_long_cell_is_read_and_the_csv_modules_limit_is_left_alone():
    table = TABLE.assign(note=["x\n" * 100_000] + ["short"] * 59)
    assert learn(save(table.to_csv(index=False))).facts["rows"] == 60
    ask = [sys.executable, "-S", "-c", "import csv; print(csv.field_size_limit())"]
    assert csv.field_size_limit() == int(subprocess.check_output(ask))


def test_a_key_that_first_comes_late_is_a_column(monkeypatch):
    monkeypatch.setattr(text_module, "HEAD_BYTES", 500)
    records = TABLE.to_dict("records")
    for record in records[:30]:
        del record["income"]
    data = learn(save("\n".join(map(json.dumps, records)), "t.jsonl"))
    assert data.facts["missing_cells"] == {"income": 30}


def libsvm(first_index):
    rows = np.random.default_rng(0).normal(size=(40, 2)).round(2)
    return "".join(f"{int(a > b)} {first_index}:{a} {first_index + 1}:{b}\n" for a, b in rows)


@pytest.mark.parametrize(("trained", "scored"), [(0, 1), (1, 0)])
def test_libsvm_files_that_count_differently_are_not_shifted(cli, trained, scored):
    train_linear(save(libsvm(trained), "a.libsvm"))
    assert len(score(cli, "a.libsvm")) == 40
    result = cli("score", "churn", save(libsvm(scored), "b.libsvm"))
    assert f"counts features from {scored}, and the model from {trained}" in result.err


def test_libsvm_labels_in_scientific_notation_are_integers():
    data = learn(save("1.000000e+00 1:1\n-1.000000e+00 2:1\n", "t"))
    assert repr(data.classes) == "(-1, 1)"


def test_a_multi_label_libsvm_file_is_refused():
    with pytest.raises(InputError, match="line 1: the file is multi-label"):
        learn(save("1,2 1:1\n3 2:1\n", "t"))


@pytest.mark.parametrize("index", [1 << 22, 49_000_000])
def test_a_few_values_at_a_huge_index_are_refused(index):
    with pytest.raises(InputError, match=f"numbers {index:,} features but holds only 81 values"):
        learn(save(libsvm(1) + f"1 {index}:1\n", "t"))


def test_a_workbook_with_a_far_stray_cell_is_refused():
    TABLE.to_excel("t.xlsx", index=False)
    book = openpyxl.load_workbook("t.xlsx")
    book.active["Z1048576"] = " "
    book.save("t.xlsx")
    with pytest.raises(InputError, match="column Z and row 1,048,576"):
        learn("t.xlsx")


def test_a_spark_vector_is_never_a_category():
    vectors = [{"type": 1, "values": [age % 3, 1.0]} for age in TABLE.age]
    data = learn(pa.Table.from_pandas(TABLE).append_column("features", pa.array(vectors)))
    kinds = {column.name: column.kind for column in data.schema.columns}
    assert kinds.get("features") != "category"
    assert "features" in kinds or "vector" in data.facts["left_out"]["features"]


def test_a_kept_category_of_a_parquet_file_keeps_its_type(cli):
    model = train_linear()
    TABLE.to_parquet("t.parquet")
    assert score(cli, "t.parquet") == list(model.predict(TABLE))
    assert cli("score", "churn", "t.parquet", "--keep", "Region", "-o", "out.parquet").code == 0
    assert pd.read_parquet("out.parquet").Region.dtype == TABLE.region.dtype


def test_a_file_whose_name_misleads_goes_by_its_first_bytes():
    assert learn(save(TABLE.to_parquet(), "t.csv")).facts["rows"] == 60
    assert learn(save(TABLE.to_csv(sep="\t"), "t.xls")).facts["rows"] == 60


def write_sqlite(name):
    with closing(sqlite3.connect(name)) as database:
        TABLE.to_sql("people", database)


FOREIGN = {
    "an ARFF file": lambda name: save("% People\n\n@RELATION people\n@DATA\n" + CSV, name),
    "an SPSS file": lambda name: save(b"$FL2@(#) SPSS DATA FILE\0\0\1", name),
    "a Stata file": TABLE.to_stata,
    "an SQLite database": write_sqlite,
    "a pickle": TABLE.to_pickle,
    "an HTML or XML file": TABLE.to_html,
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_a_format_that_is_not_read_is_named_whatever_the_file_is_called(kind):
    FOREIGN[kind]("people.db")
    with pytest.raises(InputError, match=f"it is {kind}, which svmserve does not read"):
        learn("people.db")
