import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from svmserve.models.columns.category import Category
from svmserve.models.columns.number import Number
from svmserve.models.columns.rows import Rows
from svmserve.models.columns.schema import Schema
from svmserve.models.inspection.profile import count, profile_of

NUMBER = Number(name="x", fill=0)


def histogram_of(column, values):
    rows = Rows(np.array(values, dtype=float)[:, None])
    (histogram,) = profile_of(Schema(columns=(column,)), rows, np.random.default_rng(0))
    return histogram


@given(
    st.lists(st.floats(-(2.0**99), 2.0**99, width=32) | st.just(np.nan), min_size=1, max_size=200)
)
def test_every_training_value_is_counted_in_the_bin_that_spans_it(values):
    histogram = histogram_of(NUMBER, values)
    values = np.array(values)
    bins = zip(histogram["lows"], histogram["highs"], strict=True)
    inside = [np.count_nonzero((values >= low) & (values <= high)) for low, high in bins]
    assert histogram["counts"] == [np.isnan(values).sum(), 0, *inside, 0]
    assert sum(histogram["counts"]) == len(values)


def test_values_sent_as_float32_stay_in_their_bins():
    values = np.array([0.7, 0.8, 1.1] * 5)
    histogram = histogram_of(NUMBER, values)
    assert count(histogram, values.astype(np.float32)).tolist() == histogram["counts"]
    assert count(histogram, np.array([0.6, 1.2, np.nan])).tolist() == [1, 1, 0, 0, 0, 1]


def test_a_common_value_has_a_bin_of_its_own():
    histogram = histogram_of(NUMBER, [*range(-500, 500), *[0.5] * 80])
    assert (0.5, 0.5) in zip(histogram["lows"], histogram["highs"], strict=True)


def test_categories_of_one_row_foretell_unseen_ones():
    category = Category(name="x", values=("a", "b", "c"), fill=0)
    assert histogram_of(category, [0, 0, 0, 1, 2])["counts"] == [0, 2, 3, 0, 0, 0]
