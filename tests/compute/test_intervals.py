import numpy as np
import pytest
from scipy.stats import binomtest

from svmserve.compute.intervals import difference_interval, share_interval


@pytest.mark.parametrize(("hits", "rows"), [(0, 10), (10, 10), (81, 263), (1, 29)])
def test_a_shares_interval_is_wilsons(hits, rows):
    expected = binomtest(hits, rows).proportion_ci(method="wilson")
    assert share_interval(hits, rows) == pytest.approx(expected, abs=1e-4)


def test_a_differences_interval_holds_the_truth_95_times_in_100():
    rng = np.random.default_rng(0)
    held = 0
    for first, second in zip(
        rng.binomial(60, 0.9, 2000), rng.binomial(600, 0.85, 2000), strict=True
    ):
        low, high = difference_interval(
            first / 60, share_interval(first, 60), second / 600, share_interval(second, 600)
        )
        held += low <= 0.05 <= high
    assert 0.93 < held / 2000 < 0.97
