import math
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from regression_support import sample
from scipy import stats

from pytest_heurbench.analysis import rank_sum
from pytest_heurbench.analysis.crossing import crossing
from pytest_heurbench.analysis.effects import detectable, effect
from pytest_heurbench.analysis.permutation import count_p, relabelled_sums, sum_p
from pytest_heurbench.analysis.samples import blocks_of, merge_ties
from pytest_heurbench.analysis.worsening import rank_p, smallest_p, smallest_rank_p, worsening

INF = math.inf
tied_values = st.lists(st.sampled_from([0, 1, 2, 3, 7, INF]), min_size=1, max_size=5)


def mann_whitney(old, new):
    return rank_sum.rank_sum_p(sample(old, new).doubled_ranks, len(new))


def test_a_worked_example_agrees_with_full_enumeration():
    first = sample(np.array([0, 1, 1, 2, 3, 5]) / 10, np.array([2, 4, 6, 7]) / 10, "x")
    second = sample(np.array([0, 0, 0, 0, 1, 2]) / 20, np.array([0, 2, 3, 3]) / 20, "y")
    result = worsening([[first], [second]], draws=199_999)
    assert result.tests == {
        "rank": pytest.approx(0.0043, abs=0.0005),
        "size": pytest.approx(0.0057, abs=0.0005),
        "worst instance": pytest.approx(16 / 210),
    }
    assert result.p_value == 3 * result.tests["rank"]


@given(tied_values, tied_values)
def test_the_rank_sum_test_counts_subsets_given_the_ties(old, new):
    ranks = stats.rankdata(old + new)
    sums = [sum(subset) for subset in combinations(ranks, len(new))]
    assert mann_whitney(old, new) == pytest.approx(np.mean(sums >= ranks[len(old) :].sum()))


@pytest.mark.parametrize(("old", "new", "shift"), [(40, 10, 1), (90, 90, 0.6), (300, 30, 0.9)])
def test_the_rank_sum_test_agrees_with_scipy(old, new, shift):
    rng = np.random.default_rng(3)
    before, after = rng.normal(size=old), rng.normal(shift, size=new)
    expected = stats.mannwhitneyu(after, before, alternative="greater", method="exact").pvalue
    assert mann_whitney(before, after) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(("old_bad", "new_bad"), [(5, 6), (0, 3), (40, 25), (300, 90)])
def test_the_saddlepoint_follows_heavy_ties(monkeypatch, old_bad, new_bad):
    monkeypatch.setattr(rank_sum, "_EXACT_STEPS", 0)
    old, new = np.arange(1000) < old_bad, np.arange(100) < new_bad
    expected = stats.hypergeom.sf(new_bad - 1, 1100, old_bad + new_bad, 100)
    assert 0.9 * expected < mann_whitney(old, new) < 2 * expected


@given(st.lists(st.integers(0, 12), min_size=30, max_size=60), st.integers(5, 25), st.booleans())
def test_the_saddlepoint_stays_a_probability_at_the_extremes(values, new, ordered):
    values = [-1, *(sorted(values) if ordered else values)]
    ranks = sample(values[:-new], values[-new:]).doubled_ranks
    exact = rank_sum.rank_sum_p(ranks, new)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rank_sum, "_EXACT_STEPS", 0)
        assert exact / 3 < rank_sum.rank_sum_p(ranks, new) <= 1


def test_partly_shared_seeds_agree_with_enumerating_swaps_and_subsets():
    old, new = [3, 1, 8, 2, 5, 4], [6, 9, 7, 10, 4]
    scores = stats.norm.ppf(stats.rankdata(old + new) / 12)
    pairs, rest = zip(scores[:3], scores[6:9], strict=True), [*scores[3:6], *scores[9:]]
    sums = [sum(a) + sum(b) for a, b in product(product(*pairs), combinations(rest, 2))]
    expected = np.mean(np.array(sums) >= scores[6:].sum() - 1e-9)
    assert rank_p([[sample(old, new, paired=3)]], 99_999) == pytest.approx(expected, abs=0.003)


def test_strata_that_share_a_pool_of_relabellings_stay_independent():
    scores = np.arange(12.0)
    sums = relabelled_sums([(scores, 4)] * 1000, 9999)
    variance = 1000 * scores.var() * 4 * 8 / 11
    assert sums.mean() == pytest.approx(1000 * 4 * 5.5, abs=0.04 * variance**0.5)
    assert sums.var() == pytest.approx(variance, rel=0.06)


def test_counts_follow_the_hypergeometric_law():
    stratum = np.array([1, 0, 0, 0, 0, 0, 1, 1, 0.0]), 3
    assert count_p([stratum]) == pytest.approx(stats.hypergeom.sf(1, 9, 3, 3))
    assert sum_p([stratum] * 3, 99_999) == pytest.approx(count_p([stratum] * 3), abs=0.002)


def test_ties_chain_and_are_relative_near_zero_only_for_absolute_gaps():
    values = np.array([1 + 1.6e-12, INF, 1.0, 1 + 0.8e-12, 1e-20, 1e-30, INF])
    assert merge_ties(values, 1).tolist() == [1, INF, 1, 1, 1e-30, 1e-30, INF]
    assert merge_ties(values, 0).tolist() == [1, INF, 1, 1, 1e-20, 1e-30, INF]


def test_failures_and_outliers_are_tested_only_where_there_are_any():
    old = np.linspace(1, 2, 20)
    assert set(worsening([[sample(old, [1.5, 2])]]).tests) == {"rank", "size", "worst instance"}
    tests = worsening([[sample(old, [INF, 50])]]).tests
    assert tests["failures"] == tests["far outliers"] == pytest.approx(2 / 22)
    assert worsening([[sample([1, 1], [1, 1])]]).p_value == 1


def test_near_misses_on_an_easy_instance_are_no_far_outliers():
    easy = sample([0] * 18 + [0.5, 0.5], [0, 50], "easy")
    spread = sample(np.linspace(1, 2, 20), [1.5, 2], "spread")
    assert worsening([[easy], [spread]]).tests["far outliers"] == pytest.approx(2 / 22)


@pytest.mark.parametrize(
    ("instances", "count", "can_fail"), [(1, 5, False), (1, 6, True), (3, 2, False), (4, 2, True)]
)
def test_the_smallest_p_is_that_of_all_runs_failing(instances, count, can_fail):
    blocks = [[sample(range(count), [INF] * count, f"i{k}")] for k in range(instances)]
    assert (smallest_p(blocks) <= 0.01) == (worsening(blocks).p_value <= 0.01) == can_fail


def test_the_smallest_rank_p_counts_swaps_and_subsets():
    assert smallest_rank_p([[sample(range(6), range(5), paired=3)]]) == 1 / (8 * 10)


def test_repeated_seeds_tie_instances_together_if_listed_or_if_they_move_together():
    rng = np.random.default_rng(1)
    trials = [
        [sample(rng.normal(size=20), rng.normal(5, size=10), f"i{k}") for k in range(8)]
        for _ in range(200)
    ]
    assert 4 <= sum(len(blocks_of(trial, listed_seeds=False)) == 1 for trial in trials) <= 20
    apart = trials[-1]
    together = [sample(apart[0].old + k, apart[0].new + k, f"i{k}") for k in range(8)]
    assert len(blocks_of(apart, listed_seeds=False)) == 8
    assert len(blocks_of(apart, listed_seeds=True)) == 1
    assert len(blocks_of(together, listed_seeds=False)) == 1


def test_copies_of_one_instance_add_no_evidence():
    one = sample([1, 4, 2, 6, 3, 5], [3.5, 7, 4.5, 8])
    alone, copied = worsening([[one]]), worsening([[one] * 10])
    assert copied.tests["rank"] == alone.tests["rank"] > 0.02
    assert effect([[one] * 10]).interval == pytest.approx(effect([[one]]).interval)


def test_the_interval_is_welchs_or_the_paired_one_where_pairing_helps():
    old, new = np.array([1, 4, 2, 6, 3, 5.0]), np.array([1.5, 4.4, 2.7, 6.5, 3.3, 5.6])
    welch = stats.ttest_ind(new, old, equal_var=False).confidence_interval()
    paired = stats.ttest_rel(new, old).confidence_interval()
    assert effect([[sample(old, new)]]).interval == pytest.approx(tuple(welch), rel=1e-3)
    assert effect([[sample(old, new, paired=6)]]).interval == pytest.approx(tuple(paired), rel=1e-3)


def test_the_smallest_detectable_regression_of_twenty_instances():
    old = np.tile([-1.0, 1.0], 20)
    least = detectable([sample(old, np.zeros(10), tolerance=0.5)] * 20, 0.01)
    assert (least.everywhere_in_sd, least.on_one_instance_in_sd) == pytest.approx((0.28, 1.8), 0.01)
    assert least.everywhere == pytest.approx(0.5 + 0.281 * (40 / 39) ** 0.5, 0.001)
    assert detectable([sample([2, 2], [2, 3])], 0.01) is None


def test_crossing_on_one_cut_is_fishers_exact_test():
    found = crossing([[sample([0] * 9 + [1], [0] * 4 + [1] * 6)]], 99_999)
    expected = stats.fisher_exact([[9, 1], [4, 6]], alternative="greater").pvalue
    assert (found.gap, found.p_value) == (0, pytest.approx(expected, abs=0.002))
