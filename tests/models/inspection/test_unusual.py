import numpy as np

from svmserve.models.columns.category import UNSEEN, Category
from svmserve.models.columns.number import Number
from svmserve.models.columns.rows import Rows
from svmserve.models.columns.schema import Schema
from svmserve.models.inspection.unusual import Inspector


def test_each_kind_of_unusual_cell_gets_one_sentence_and_an_expected_blank_none():
    columns = (
        Number(name="age", fill=40, low=18, high=79),
        Number(name="debt", fill=0, blanks=True),
        Category(name="region", values=("EU", "US"), fill=0),
    )
    inspector = Inspector(Schema(columns=columns))
    rows = Rows(np.array([[18, np.nan, 0], [80, 1e9, UNSEEN], [np.nan, 0, 1], [3, 0, 1]]))
    assert [str(warning) for warning in inspector.warnings(inspector.inspect(rows))] == [
        "Row 2, column 'age': it is blank, which it never was in training, and was filled in.",
        "Row 1, column 'age': it is outside the training range, 18 to 79 (2 rows in all).",
        "Row 1, column 'region': it is a category that training never saw.",
    ]
    assert inspector.warnings(inspector.inspect(rows[:1])) == []
