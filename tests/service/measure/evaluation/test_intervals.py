import pytest
import scipy.stats

from service.measure.evaluation.intervals import count_interval, share_interval


@pytest.mark.parametrize(("hits", "trials"), [(0, 10), (7, 10), (10, 10), (1150, 1240)])
def test_share_interval_is_wilsons(hits, trials):
    expected = scipy.stats.binomtest(hits, trials).proportion_ci(method="wilson")
    assert share_interval(hits, trials) == pytest.approx(tuple(expected), abs=1e-6)


def test_count_interval_leaves_each_tail_two_and_a_half_percent():
    low, high = count_interval(4)
    assert (scipy.stats.poisson.sf(3, low), scipy.stats.poisson.cdf(4, high)) == pytest.approx((0.025, 0.025))
    assert count_interval(0) == pytest.approx((0, 3.689), abs=1e-3)
