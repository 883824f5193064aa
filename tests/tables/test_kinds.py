"""Texts, dates and vectors in files and frames."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from made_tables import visits

from svmserve.errors import InputError
from svmserve.tables.cells.notation import Notation
from svmserve.tables.cells.vectors import vectors
from svmserve.tables.dataset import Roles, read_test, read_training
from svmserve.tables.reader import read_rows
from svmserve.tables.table import ReadOptions

TABLE = visits(120)
MATRIX = np.stack(TABLE.vector)


def learn(source, day_first=None, **roles):
    return read_training(source, Roles(**roles), ReadOptions(day_first=day_first))


def kind_of(values, **options):
    data = learn(TABLE[["age", "label"]].assign(x=values), **options)
    kinds = {column.name: column.kind for column in data.schema.columns}
    return kinds.get("x") or data.facts["left_out"]["x"]


@pytest.mark.parametrize(
    ("suffix", "save"),
    [
        ("csv", lambda table, path: table.to_csv(path, index=False)),
        ("parquet", lambda table, path: table.to_parquet(path)),
        ("jsonl", lambda t, path: t.to_json(path, orient="records", lines=True, date_format="iso")),
    ],
)
def test_every_format_gives_the_rows_of_the_frame(tmp_path, suffix, save):
    table = TABLE.copy()
    table.loc[3, ["note", "vector", "came"]] = None
    save(table, tmp_path / f"rows.{suffix}")
    expected = learn(table)
    found = learn(tmp_path / f"rows.{suffix}")
    kinds = [column.kind for column in found.schema.columns]
    assert kinds == ["number", "text", "vector", "date", "category"]
    assert found.schema.optional == ("note", "vector", "came")
    np.testing.assert_allclose(found.rows.cells, expected.rows.cells)
    assert found.rows.texts.tolist() == expected.rows.texts.tolist()


def test_text_is_told_from_codes_and_categories():
    rng = np.random.default_rng(0)
    assert (
        kind_of(["".join(rng.choice(list("我的卡丢了请帮忙退款"), 8)) for _ in range(120)])
        == "text"
    )
    assert kind_of([f"order number {at}" for at in range(120)]) == "an id"
    assert kind_of([f"C{at:05x}" for at in range(120)]) == "an id"
    assert kind_of(rng.choice(["agree a lot with this", "do not agree at all"], 120)) == "category"
    assert kind_of([f"C{at:05x}" for at in range(120)], text=["x"]) == "text"


@pytest.mark.parametrize(("form", "day_first"), [("%d/%m/%Y", True), ("%m/%d/%Y", False)])
def test_the_order_of_day_and_month_is_settled_in_training(form, day_first):
    schema = learn(TABLE[["came", "label"]].assign(came=TABLE.came.dt.strftime(form))).schema
    assert schema.columns[0].day_first is day_first
    written = pd.Timestamp("2024-04-03").strftime(form)
    rows = read_rows(schema, {"came": [written, "2024-04-03"]})
    assert rows.cells[0] == rows.cells[1]


def test_dates_that_could_have_either_order_get_a_message():
    dates = [f"{at % 12 + 1}/{at // 12 + 1}/2024" for at in range(120)]
    assert "--day-first or --month-first" in kind_of(dates)
    assert kind_of(dates, day_first=False) == "date"
    for role in ({"date": ["x"]}, {"time": "x"}):
        with pytest.raises(InputError, match=r"column 'x'.*--day-first"):
            kind_of(dates, **role)


def test_a_moment_is_the_same_in_any_zone_and_type():
    moments = TABLE.came.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    data = learn(TABLE[["came", "label"]].assign(came=moments))
    forms = (
        moments.astype(str),
        moments.dt.tz_convert("UTC"),
        moments.dt.strftime("%d %b %Y %H:%M %z"),
    )
    for same in forms:
        rows = read_rows(data.schema, {"came": same})
        assert rows.cells.tolist() == data.rows.cells.tolist()


def test_spark_vectors_are_read_dense_or_sparse():
    column = learn(TABLE).schema.columns[2]
    cells = pa.array(
        [
            {"type": 1, "size": None, "indices": None, "values": [1.0, 2.0, 3.0, 4.0]},
            {"type": 0, "size": 4, "indices": [1, 3], "values": [5.0, 6.0]},
            None,
            {"type": 0, "size": 9, "indices": [8], "values": [1.0]},
            {"type": 0, "size": 4, "indices": [4], "values": [1.0]},
        ]
    )
    values, problems = vectors(column, cells, Notation())
    assert values[:2].tolist() == [[1, 2, 3, 4], [0, 5, 0, 6]]
    assert np.isnan(values[2:]).all()
    assert list(problems) == [3, 4]


def test_lists_of_any_length_are_no_vectors_but_one_short_vector_is_an_error():
    assert kind_of([[1] * (at % 5 + 1) for at in range(120)]) == "a list whose length varies"
    with pytest.raises(InputError, match="row 119, column 'x': expected 4 numbers, found 3"):
        kind_of([*MATRIX[:-1], MATRIX[-1, :3]])


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_npy_file_gives_vectors_beside_a_table_or_with_labels_last(tmp_path, order):
    np.save(tmp_path / "embedding.npy", MATRIX.astype(np.float64, order=order))
    beside = learn(TABLE[["label"]], vector=[str(tmp_path / "embedding.npy")])
    assert beside.schema.names == ("embedding",)
    assert beside.rows.cells.tolist() == MATRIX.tolist()

    np.save(tmp_path / "all.npy", np.column_stack([MATRIX, beside.labels]))
    alone = learn(tmp_path / "all.npy")
    test = read_test(tmp_path / "all.npy", alone.schema, alone.classes, ReadOptions(piece_bytes=99))
    assert test.rows.cells.tolist() == MATRIX.tolist()
    assert test.labels.tolist() == beside.labels.tolist()


def test_a_npy_file_of_objects_or_cut_short_is_refused(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([[{}, 1]]))
    with pytest.raises(InputError, match="not rows of numbers"):
        learn(tmp_path / "objects.npy")
    np.save(tmp_path / "cut.npy", MATRIX)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:-9])
    with pytest.raises(InputError, match="cut short"):
        learn(tmp_path / "cut.npy")


def test_a_model_of_one_text_or_vector_takes_bare_values():
    texts = learn(TABLE[["note", "label"]])
    for bare in (TABLE.note, TABLE.note.tolist(), TABLE.note.to_numpy()):
        assert read_rows(texts.schema, bare).texts.tolist() == texts.rows.texts.tolist()
    schema = learn({"vector": MATRIX, "label": TABLE.label}).schema
    for bare in (MATRIX, MATRIX.tolist(), TABLE.vector):
        assert read_rows(schema, bare).cells.tolist() == MATRIX.tolist()
    with pytest.raises(InputError, match="expected 4 numbers, found 3"):
        read_rows(schema, MATRIX[:, :3])


@pytest.mark.parametrize("zone", [None, "UTC"])
@pytest.mark.parametrize(
    "moments",
    [
        [
            datetime.fromisoformat(f"2024-03-31T18:30{offset}")
            for offset in ("+09:00", "-03:00", "")
        ],
        [date(2024, 3, 30), datetime(2024, 3, 31, 18, 30)],
        [np.datetime64("2024-03-30"), np.datetime64("2024-03-31")],
    ],
)
def test_a_python_date_is_read_as_its_text_whatever_its_neighbours(moments, zone):
    came = pd.date_range("2024-01-01", periods=len(TABLE), freq="7h", tz=zone)
    schema = learn(TABLE[["label"]].assign(came=came)).schema
    expected = read_rows(schema, {"came": list(map(str, moments))}).cells
    for column in (moments, pd.Series(moments, dtype=object)):
        np.testing.assert_array_equal(read_rows(schema, {"came": column}).cells, expected)


def test_half_of_an_emoji_is_named():
    schema = learn(TABLE[["note", "label"]], text=("note",)).schema
    with pytest.raises(InputError, match=r"half of a character, '.ud83d'"):
        read_rows(schema, [{"note": "late \ud83d"}])


def test_short_years_that_come_first_are_not_taken_for_days():
    days = pd.date_range("2023-11-01", periods=len(TABLE))
    assert "its years seem to come first" in kind_of(days.strftime("%y-%m-%d"))
    assert kind_of(days.strftime("%y-%m-%d"), day_first=True) == "date"
    assert kind_of(days.strftime("%d-%m-%y")) == "date"


def test_vectors_that_numpy_cut_short_are_called_so():
    vectors = np.random.default_rng(0).normal(size=(len(TABLE), 1536))
    assert "cut short with '...'" in kind_of(list(map(str, vectors)))
