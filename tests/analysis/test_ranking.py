import csv
import math

import numpy as np
import pytest
from analysis_support import experiment, runs
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from support import record

import pytest_heurbench as hb
from pytest_heurbench.analysis import rank_tests
from pytest_heurbench.analysis.holm import holm


def published(data, name):
    with (data / "published" / "demsar2006" / f"{name}.csv").open() as file:
        return list(csv.DictReader(file))


def classifiers(data, name, sense="max"):
    rows = [
        {"algorithm": algorithm, "instance": row["dataset"], "objective": float(score)}
        for row in published(data, name)
        for algorithm, score in row.items()
        if algorithm.startswith("C4.5")
    ]
    return hb.Experiment.from_rows(rows, sense=sense)


@pytest.mark.parametrize(("name", "sense"), [("table6_ranks", "min"), ("table6_auc", "max")])
def test_demsars_ranks_and_friedman_test(data, name, sense):
    rows = published(data, "statistics")
    expected = {row["statistic"]: float(row["recomputed"]) for row in rows if row["input"] == name}
    ranking = classifiers(data, name, sense).ranking()
    found = {f"mean_rank {algorithm}": rank for algorithm, rank in ranking.ranks.items()}
    found["friedman_chi2 tie-corrected"] = ranking.statistic
    found["friedman_p tie-corrected"] = ranking.p_value
    assert found == pytest.approx({key: expected[key] for key in found}, rel=1e-5)
    assert ranking.critical_difference == pytest.approx(1.25356, rel=1e-5)


def test_demsars_critical_difference_diagram(data):
    ranking = classifiers(data, "table6_ranks", "min").ranking(alpha=0.10)
    assert ranking.cliques == [["C4.5+m+cf", "C4.5+m", "C4.5+cf"], ["C4.5+cf", "C4.5"]]


def test_demsars_critical_values(data):
    for row in published(data, "table5"):
        if row["test"] == "nemenyi":
            k, alpha = int(row["k"]), float(row["alpha"])
            q = rank_tests.critical_difference(k, 1, alpha) / math.sqrt(k * (k + 1) / 6)
            assert q == pytest.approx(float(row["q_recomputed"]), abs=1e-5)


def test_demsars_wilcoxon_example(data):
    pair = classifiers(data, "table2").ranking(of="objective").pair("C4.5+m", "C4.5")
    assert (pair.statistic, pair.wins, pair.ties, pair.losses) == (12, 10, 2, 2)
    assert pair.significant


@given(st.integers(3, 5), st.integers(2, 8), st.integers(0, 2**32))
def test_ranks_and_friedman_are_scipys(k, n, seed):
    scores = np.random.default_rng(seed).integers(1, 4, (n, k))
    assume(np.ptp(scores, axis=1).any())
    ranking = experiment(
        record(f"a{j}", f"i{i}", objective=int(score)) for (i, j), score in np.ndenumerate(scores)
    ).ranking()
    ranks = [ranking.ranks[f"a{j}"] for j in range(k)]
    assert ranks == pytest.approx(stats.rankdata(scores, axis=1).mean(axis=0))
    assert (ranking.statistic, ranking.p_value) == pytest.approx(stats.friedmanchisquare(*scores.T))


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=9))
def test_wilcoxons_p_is_exact_with_ties_and_zeros(differences):
    ranks, signs = stats.rankdata(np.abs(differences)), np.sign(differences)
    flips = 1 - 2 * (np.arange(2 ** len(ranks))[:, None] >> np.arange(len(ranks)) & 1)
    expected = np.mean(np.abs(flips @ (ranks * signs)) >= abs(ranks @ signs))
    assert rank_tests.wilcoxon(np.array(differences, dtype=float))[1] == pytest.approx(expected)


def test_wilcoxon_is_scipys_for_few_and_for_many_instances():
    rng = np.random.default_rng(0)
    few, many = rng.normal(0.3, 1, 24), rng.normal(0.2, 1, 400).round(1)
    assert rank_tests.wilcoxon(few) == pytest.approx(tuple(stats.wilcoxon(few, method="exact")))
    expected = stats.wilcoxon(many, zero_method="pratt").pvalue
    assert rank_tests.wilcoxon(many)[1] == pytest.approx(expected)


def test_holm_by_hand():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.9, 0.6]).tolist() == [1, 1]


def test_pairs_are_adjusted_as_one_family():
    records = [record(a, f"i{i}", objective=100 + n) for n, a in enumerate("abc") for i in range(6)]
    pair = experiment(records).ranking().pair("a", "c")
    assert (pair.p_value, pair.adjusted_p_value, pair.significant) == (2 / 64, 6 / 64, False)


OUTCOMES = st.lists(st.integers(100, 103) | st.just("error"), min_size=1, max_size=4)


@given(st.lists(st.tuples(OUTCOMES, OUTCOMES), min_size=1, max_size=3))
def test_a12_is_the_chance_of_the_better_run_within_an_instance(instances):
    records, chances = runs([100], "a", "anchor") + runs([100], "b", "anchor"), [0.5]
    for name, (a, b) in enumerate(instances):
        records += runs(a, "a", str(name)) + runs(b, "b", str(name))
        a, b = ([999 if value == "error" else value for value in side] for side in (a, b))
        chances.append(np.mean([(x < y) + (x == y) / 2 for x in a for y in b]))
    ranking = experiment(records).ranking()
    assert ranking.pair("a", "b").a12 == pytest.approx(np.mean(chances))
    assert ranking.pair("b", "a").a12 == pytest.approx(1 - np.mean(chances))


def test_failed_runs_rank_worst_and_more_of_them_worse():
    records = runs([900, 900], "poor") + runs([100, "crash"], "flaky") + runs(["error"] * 2, "dead")
    assert experiment(records).ranking().ranks == {"poor": 1, "flaky": 2, "dead": 3}


def test_rounding_is_a_tie_but_tiny_absolute_errors_are_not():
    records = runs([0.1 + 0.2], "a", optimum=0.3) + runs([0.3], "b", optimum=0.3)
    assert experiment(records).ranking().pair("a", "b").ties == 1
    records = runs([1e-20], "a", optimum=0) + runs([1e-15], "b", optimum=0)
    assert experiment(records).ranking().ranks == {"a": 1, "b": 2}


def test_equal_algorithms_show_no_difference():
    ranking = experiment(runs([101], "a") + runs([101], "b")).ranking()
    assert (ranking.statistic, ranking.p_value, ranking.pairs[0].p_value) == (0, 1, 1)


def test_fewer_vehicles_outrank_a_shorter_distance():
    results = {"few": (3, 900), "short": (4, 10), "best": (3, 100)}
    routed = experiment(record(name, objective=value) for name, value in results.items())
    assert list(routed.ranking().ranks) == ["best", "few", "short"]
    with pytest.raises(hb.InputError, match="Lexicographic"):
        routed.ranking(of="objective")


def test_ranking_by_time_or_by_a_metric():
    records = [record(a, cpu_time=t, metrics={"accuracy": t}) for a, t in (("a", 0.2), ("b", 0.9))]
    assert list(experiment(records).ranking().ranks) == ["a", "b"]
    by_metric = experiment(records).ranking(of="accuracy", higher_is_better=True)
    assert list(by_metric.ranks) == ["b", "a"]


def test_a_metric_that_is_nan_ranks_worst():
    records = [record("a", metrics={"accuracy": "nan"}), record("b", metrics={"accuracy": 0.1})]
    ranking = experiment(records).ranking(of="accuracy", higher_is_better=True)
    assert ranking.ranks == {"b": 1, "a": 2}


def test_instances_that_an_algorithm_did_not_run_are_named():
    records = runs([101], "a") + runs([102], "b") + runs([100], "b", "lone")
    assert experiment(records).ranking().left_out == ["lone"]
    with pytest.raises(hb.InputError, match="needs two algorithms"):
        experiment(runs([101])).ranking()


def test_the_bootstrap_interval_is_scipys_within_resampling_error():
    gaps = np.random.default_rng(0).exponential(0.05, 40)
    records = [run for i, gap in enumerate(gaps) for run in runs([100 + 100 * gap], "a", str(i))]
    expected = stats.bootstrap([gaps], np.mean, method="percentile", random_state=1)
    found = experiment(records).mean_interval("a")
    assert found == pytest.approx(tuple(expected.confidence_interval), rel=0.03)
    failing = experiment(records + runs(["crash"], "a", "hard"))
    assert failing.mean_interval("a") == (math.inf, math.inf)
