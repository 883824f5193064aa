import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_models import made_encoding, made_rows, plain_basis

from svmserve.compute.arrays import dense
from svmserve.models.columns.blocks import DenseBlock
from svmserve.models.columns.category import UNSEEN, Category, CategoryBlock
from svmserve.models.columns.encoding import Encoding
from svmserve.models.columns.number import Number, NumberBlock
from svmserve.models.columns.rows import Rows
from svmserve.models.columns.schema import Schema

seeds = st.integers(0, 10**6)
shapes = st.fixed_dictionaries(
    {
        "knots": st.lists(st.sampled_from([1, 2, 3, 8, 9, 33, 64]), max_size=3),
        "values": st.sampled_from([2, 1500]),
        "sparse_width": st.sampled_from([None, 40]),
        "components": st.sampled_from([None, 2, 33]),
    }
)


def spline(knots, blanks=False, projection=None):
    schema = Schema(columns=(Number(name="x", fill=knots[1], blanks=blanks),))
    parts = {"offset": np.zeros(1), "scale": np.ones(1), "knots": {0: np.array(knots, float)}}
    return Encoding(schema=schema, projection=projection, **parts)


@given(seeds, shapes)
def test_the_basis_the_features_and_a_folded_product_follow_the_formula(seed, shape):
    rng = np.random.default_rng(seed)
    encoding = made_encoding(rng, **shape)
    rows = made_rows(rng, encoding)
    expected = plain_basis(encoding, rows)
    np.testing.assert_allclose(dense(encoding.basis(rows)), expected, atol=1e-9)
    if encoding.projection is not None:
        expected = expected @ encoding.projection
    np.testing.assert_allclose(dense(encoding.encode(rows)), expected, atol=1e-9)

    weights = rng.normal(size=(encoding.features, 3))
    intercepts = rng.normal(size=3)
    product = encoding.fold(weights, intercepts)
    np.testing.assert_allclose(product(rows), expected @ weights + intercepts, atol=1e-9)
    assert product(rows[:0]).shape == (0, 3)
    assert encoding.encode(rows[:0]).shape == (0, encoding.features)


def test_a_kind_of_column_needs_no_product_of_its_own(monkeypatch):
    for block in (NumberBlock, CategoryBlock):
        monkeypatch.setattr(block, "fold", DenseBlock.fold)
    rng = np.random.default_rng(0)
    encoding = made_encoding(rng)
    rows = made_rows(rng, encoding)
    weights = rng.normal(size=(encoding.features, 2))
    found = encoding.fold(weights, np.ones(2))(rows)
    np.testing.assert_allclose(found, plain_basis(encoding, rows) @ weights + 1)


def test_hats_interpolate_between_knots_and_stay_constant_outside():
    rows = Rows(np.array([[15], [-4], [10], [99], [np.nan]]))
    expected = [[0, 0.75, 0.25, 0], [1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 1, 0, 1]]
    assert spline([0, 10, 30], blanks=True).basis(rows).tolist() == expected


@pytest.mark.parametrize(("origin", "unit"), [(0, 1e-120), (2**62, 4096), (0, 1e150)])
def test_splines_keep_their_digits_at_any_scale(origin, unit):
    encoding = spline([origin + unit * knot for knot in (0, 4, 8)], projection=np.eye(3))
    rows = Rows(np.array([[origin + unit * 5]]))
    np.testing.assert_allclose(encoding.encode(rows), [[0, 0.75, 0.25]])


def test_an_infinite_number_is_not_taken_for_the_last_knot():
    encoding = spline([0, 1], projection=np.eye(2))
    assert np.isnan(encoding.encode(Rows(np.array([[np.inf]])))).all()


def test_a_rows_spline_features_depend_neither_on_its_neighbours_nor_on_the_arrays_layout():
    rng = np.random.default_rng(0)
    encoding = made_encoding(rng, knots=(12, 5), components=24)
    cells = made_rows(rng, encoding).cells.astype(np.float32)
    together = encoding.encode(Rows(np.asfortranarray(cells)))
    alone = [encoding.encode(Rows(row[None].astype(float)))[0] for row in cells]
    np.testing.assert_array_equal(alone, together)


@pytest.mark.parametrize("knots", [[1, 1], [2, 1], [0, np.inf], [np.nan, 0]])
def test_knots_must_ascend(knots):
    with pytest.raises(ValueError, match="not finite and ascending"):
        spline(knots)


def test_rows_are_cut_and_joined_in_both_of_their_parts():
    rng = np.random.default_rng(0)
    rows = made_rows(rng, made_encoding(rng, sparse_width=40))
    joined = Rows.concatenate([rows[:7], rows[np.arange(7, 30)], rows[30:30], rows[30:999]])
    np.testing.assert_array_equal(joined.cells, rows.cells)
    np.testing.assert_array_equal(joined.sparse.toarray(), rows.sparse.toarray())


def test_a_code_matches_across_dropped_zeros_where_only_one_category_fits():
    codes = Category(name="zip", values=("01234", "007", "07", "0", "A01"), fill=0).codes
    assert [codes[value] for value in ("1234", 1234, 1234.0, "007", "00")] == [0, 0, 0, 1, 3]
    assert [codes[value] for value in ("7", "A1", "12340")] == [UNSEEN] * 3
