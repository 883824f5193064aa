"""The scales of the pages' charts."""

from hypothesis import given
from hypothesis import strategies as st

from svmserve.pages.axes import Scale

ENDS = st.lists(st.integers(-(10**6), 10**6), min_size=2, max_size=2, unique=True).map(sorted)
UNITS = st.sampled_from([1e-120, 0.001, 0.1, 1, 7e150])


@given(ENDS, UNITS)
def test_ticks_are_few_and_lie_where_their_values_do(ends, unit):
    low, high = (end * unit for end in ends)
    for scale in (Scale.between(low, high), Scale.around(low, high)):
        ticks = scale.across("", ".12g").ticks
        assert 2 <= len(ticks) <= 7
        assert -1e-3 < scale.x(low) < scale.x(high) < 100 + 1e-3
        for tick in ticks:
            assert abs(scale.x(float(tick.text)) - tick.place) < 1e-3


def test_a_lone_value_has_a_scale_that_does_not_pass_it():
    assert Scale.around(1, 1, least_step=0.01).up("", ".0%").ticks == [(100, "99%"), (0, "100%")]
    assert Scale.around(0, 0).low == 0
