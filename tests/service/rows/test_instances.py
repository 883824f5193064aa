import tracemalloc
from typing import get_args

import numpy as np
import pytest
from msgspec import Raw

from svmserve.models.columns.number import Number
from svmserve.models.columns.schema import Column, Schema
from svmserve.service.inference.errors import MAX_DETAILS, InvalidError
from svmserve.service.oip.tensor_rows import TENSOR_FORMS
from svmserve.service.rows.cell_forms import CELL_FORMS
from svmserve.service.rows.instances import InstanceReader


def numbers(count, blanks):
    columns = tuple(Number(name=f"g{at}", fill=0.0, blanks=blanks) for at in range(count))
    return InstanceReader(Schema(columns=columns))


def test_every_kind_of_column_has_a_form_in_json_and_as_a_tensor():
    assert {kind.kind for kind in get_args(Column)} == CELL_FORMS.keys() == TENSOR_FORMS.keys()


@pytest.mark.parametrize("columns", [1500, 2500])  # with and without the quick type for objects
def test_tiny_rows_of_a_wide_model_take_little_more_memory_than_their_cells(columns):
    reader = numbers(columns, blanks=True)
    tracemalloc.start()
    rows = reader.read([Raw(b'{"g7":1}')] * 200)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.nansum(rows.cells, axis=0).nonzero()[0].tolist() == [7]
    assert peak < 2.5 * rows.cells.nbytes


def test_every_bad_row_is_counted_and_the_first_few_are_explained():
    good = Raw(b"[%b]" % b",".join([b"1"] * 500))
    with pytest.raises(InvalidError, match="300 rows are invalid; row 100, column 'g0'") as raised:
        numbers(500, blanks=False).read([good] * 100 + [Raw(b"{}"), good] * 300)
    assert len(raised.value.details) == MAX_DETAILS
