import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from regression_support import noisy, runs, suite

import pytest_heurbench as hb
from pytest_heurbench.gates.regression import compare_results
from pytest_heurbench.record import NetworkFacts, Trace
from pytest_heurbench.store.results import Machine, Results


def compare(old, new, fields=None, **options):
    fields = {"known_ub": 100} if fields is None else fields
    return compare_results(suite(runs(old, **fields)), suite(runs(new, **fields)), **options)


def imported(values, name="a", **columns):
    rows = [
        {"algorithm": name, "instance": instance, "objective": value, **columns}
        for instance, row in values.items()
        for value in row
    ]
    return hb.Experiment.from_rows(rows, name="toy")


def refusal(comparison):
    with pytest.raises(hb.CannotJudge) as error:
        assert not comparison.regressed
    return str(error.value)


def test_another_random_stream_passes_and_says_what_it_could_have_seen():
    comparison = imported(noisy(10, stream=1), ub=100).compare(imported(noisy(40), ub=100))
    result = comparison["a"]
    assert not comparison.regressed
    assert result.interval[0] < 0 < result.interval[1]
    assert result.smallest_detectable == pytest.approx(3.55 / 48**0.5 / 100, rel=0.2)
    assert "Smallest detectable regression" in str(result.verdict)


@pytest.mark.parametrize(
    ("fields", "before", "after", "rise"),
    [
        ({"known_ub": 100}, 110, 112, 0.02),
        ({"known_lb": 100, "sense": "max"}, 90, 88, 0.02),
        ({"known_ub": -100}, -90, -88, 0.02),
        ({"known_lb": -100, "sense": "max"}, -110, -112, 0.02),
        ({"known_ub": 0}, 10, 12, 2),
        ({}, 110, 112, 0.02),
    ],
)
def test_worse_fails_and_better_is_reported_whatever_the_sense_and_sign(
    fields, before, after, rise
):
    worse = compare(noisy(20, before), noisy(10, after, stream=1), fields)
    assert worse.regressed
    assert worse["a"].effect == pytest.approx(rise, rel=0.2)
    better = compare(noisy(20, after), noisy(10, before, stream=1), fields)
    assert not better.regressed
    assert better["a"].improved
    assert "in with: pytest --heurbench-update-baseline" in str(better)


def test_a_regression_on_one_instance_names_it_first():
    new = noisy(10, instances=20, stream=1)
    new["i7"] = [value + 4 for value in new["i7"]]
    verdict = compare(noisy(40, instances=20), new)["a"].verdict
    assert verdict.outcome == "failed"
    assert verdict.details[1].startswith("i7: ")


def test_a_wide_tolerance_does_not_hide_failed_runs():
    new = {name: [None, *row[1:]] for name, row in noisy(10, stream=1).items()}
    result = compare(noisy(40), new, tolerance=0.5)["a"]
    assert (result.regressed, result.quality.test) == (True, "failures")
    assert "6 of 60 runs failed, against 0 of 240" in result.verdict.summary


def test_tolerance_by_algorithm_and_by_instance():
    old, new = noisy(20), noisy(10, 115, stream=1)
    everywhere = dict.fromkeys(old, 0.06)
    assert compare(old, new, tolerance=0.04).regressed
    assert not compare(old, new, tolerance=0.06).regressed
    assert not compare(old, new, tolerance={"a": 0.06}).regressed
    assert not compare(old, new, tolerance=everywhere).regressed
    assert compare(old, new, tolerance={**everywhere, ("a", "i2"): 0}).regressed
    assert not compare_results(
        suite(runs(old, known_ub=100)), suite(runs(new, known_ub=100), tolerance=0.06)
    ).regressed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tolerance": -1}, "at least 0"),
        ({"tolerance": "1%"}, "at least 0"),
        ({"tolerance": float("nan")}, "at least 0"),
        ({"tolerance": {"i00": 1}}, "Did you mean 'i0'"),
        ({"max_slowdown": 0.1}, "1.1 for 10%"),
        ({"alpha": 5}, "chance of a false alarm"),
        ({"deterministic": ["b"]}, "no algorithm 'b'"),
        ({"deterministic": "a"}, "list of"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(hb.InputError, match=message):
        compare(noisy(3), noisy(3), **options)


def test_both_sides_use_the_current_reference():
    old, new = suite(runs(noisy(20), known_ub=108)), suite(runs(noisy(10, stream=1), known_ub=55))
    result = compare_results(old, new)["a"]
    assert not result.regressed
    assert result.quality.instances[0].old == pytest.approx(1, abs=0.02)


def test_algorithms_share_one_error_rate():
    old, new = runs(noisy(20)), runs(noisy(10, 110.5, stream=1))
    alone = compare_results(suite(old), suite(new))["a"].p_value
    for name in "bcd":
        old += runs(noisy(20), name, experiment=name)
        new += runs(noisy(10), name, experiment=name)
    together = compare_results(suite(old), suite(new))["toy", "a"].quality
    assert together.p_value == pytest.approx(4 * together.raw_p_value)
    assert together.raw_p_value == pytest.approx(alone, rel=0.01)


@settings(max_examples=10)
@given(st.randoms(use_true_random=False))
def test_the_order_of_runs_changes_nothing(rng):
    old, new = runs(noisy(6, instances=3)), runs(noisy(4, 111, instances=3, stream=1))
    expected = compare_results(suite(old), suite(new))["a"].p_value
    rng.shuffle(old), rng.shuffle(new)
    assert compare_results(suite(old), suite(new))["a"].p_value == expected


def test_listed_seeds_that_act_alike_on_every_instance_raise_few_false_alarms():
    def side(rng):
        return imported(dict.fromkeys("uvwxyz", tuple(rng.gauss(110, 1) for _ in range(10))))

    rng = random.Random(0)
    assert sum(side(rng).compare(side(rng)).regressed for _ in range(60)) <= 2


def test_too_few_runs_cannot_be_judged_and_the_seeds_needed_are_given():
    assert "needs 6 seeds" in refusal(compare(noisy(5, instances=1), noisy(5, instances=1)))
    assert not compare(noisy(6, instances=1), noisy(6, instances=1)).regressed
    assert "declare the algorithm deterministic" in refusal(compare(noisy(40), noisy(1)))
    assert "stored runs failed" in refusal(compare({"i": [110] + [None] * 399}, {"i": [110] * 9}))


@pytest.mark.parametrize("deterministic", [False, True])
def test_failing_everywhere_on_both_sides_is_no_pass(deterministic):
    failed = {name: [None] * (1 if deterministic else 9) for name in "xyz"}
    assert "Every run failed" in refusal(compare(failed, failed, {"deterministic": deterministic}))


def test_compare_raises_at_once_only_if_no_algorithm_can_be_judged():
    with pytest.raises(hb.CannotJudge, match="needs 6 seeds"):
        imported(noisy(5, instances=1)).compare(imported(noisy(5, instances=1)))

    def both(values):
        return hb.Experiment.from_rows(imported(values).rows() + imported(noisy(1), "b").rows())

    assert both(noisy(10, 120)).compare(both(noisy(10))).regressed
    assert "b against the baseline: cannot" in refusal(both(noisy(10)).compare(both(noisy(10))))


def test_a_pass_within_the_tolerance_says_so():
    summary = compare(noisy(20), noisy(10, 112), tolerance=0.03)["a"].verdict.summary
    assert summary.startswith("Not significantly worse beyond the +3% allowed: mean gap +")


def test_an_update_is_advised_only_where_the_stored_runs_are_too_few():
    assert "--heurbench-update-baseline" in refusal(compare(noisy(1), noisy(10)))
    assert "--heurbench-update-baseline" not in refusal(compare(noisy(40), noisy(1)))


def test_a_comparison_is_no_truth_value_and_nothing_compared_is_no_pass():
    with pytest.raises(TypeError, match="regressed"):
        assert compare(noisy(5), noisy(5))
    assert "no runs" in refusal(compare_results(Results(records=[]), Results(records=[])))
    assert "not hold it yet" in refusal(compare_results(Results(records=[]), suite(runs(noisy(5)))))


def test_renamed_things_are_named_with_what_is_new():
    old, new = noisy(5), noisy(5)
    new["fresh"] = new.pop("i3")
    assert "on i3, from test_toy.py, is missing now. New: fresh." in refusal(compare(old, new))
    renamed = compare_results(suite(runs(old, "before")), suite(runs(old, "after")))
    assert "New: after." in refusal(renamed)
    assert renamed["after"].verdict.outcome == "not gated"


def test_a_regression_beside_a_stale_entry_is_still_a_regression():
    comparison = compare(noisy(10), noisy(10, 120, instances=5))
    assert comparison.regressed
    assert "stale" in str(comparison)


def test_a_new_instance_is_reported_as_not_gated():
    verdict = compare(noisy(5), noisy(5, instances=7))["a"].verdict
    assert verdict.outcome == "passed"
    assert verdict.warnings[0].startswith("Not gated yet: i6.")


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ({"fingerprint": "1"}, {"fingerprint": "2"}, "content changed"),
        ({"max_evaluations": 10}, {"max_evaluations": 20}, "max_evaluations changed from 10 to 20"),
        ({}, {"time_limit": 2.0}, "time_limit changed from None to 2.0"),
        ({}, {"sense": "max"}, "sense changed from min to max"),
        ({}, {"deterministic": True}, "deterministic changed"),
        ({}, {"objective": (1, 2)}, "number of components"),
        ({"objective": None}, {}, "now record them"),
        (
            {"network": NetworkFacts(objective="regret")},
            {"network": NetworkFacts(objective="loss")},
            "from regret to loss",
        ),
    ],
)
def test_a_change_under_the_same_name_makes_the_baseline_stale(before, after, message):
    old, new = (suite(runs(noisy(5), **fields)) for fields in (before, after))
    assert message in refusal(compare_results(old, new))


def test_missing_runs_cannot_be_judged_but_deselected_ones_are_counted():
    old, head = suite(runs(noisy(10))), suite(runs(noisy(10)))
    head.records = head.records[:-10]
    assert "Runs are missing on i5" in refusal(compare_results(old, head))
    head.plan[-1].selected = False
    verdict = compare_results(old, head)["a"].verdict
    assert verdict.outcome == "passed"
    assert verdict.warnings == ("Judged on 5 of the baseline's 6 instances.",)


def test_deterministic_algorithms_are_compared_exactly():
    fields = {"known_ub": 100, "deterministic": True}
    old = {"x": [110], "y": [120]}
    assert not compare(old, {"x": [110 + 1e-12], "y": [120]}, fields).regressed
    assert not compare(old, {"x": [111], "y": [120]}, fields, tolerance=0.01).regressed
    assert compare(old, {"x": [109], "y": [120]}, fields)["a"].improved
    assert compare(old, {"x": [110], "y": [None]}, fields).regressed
    worse = compare(old, {"x": [110.0001], "y": [100]}, fields)
    assert worse.regressed
    assert worse["a"].verdict.details[0] == "x: 10% -> 10.0001%"
    assert imported({"x": [111]}).compare(imported({"x": [110]}), deterministic=["a"]).regressed


def test_a_deterministic_algorithms_repeats_serve_the_time_gate():
    def side(seconds, repeats=8):
        return suite(runs({"x": [110] * repeats}, deterministic=True, cpu_time=seconds))

    result = compare_results(side(1.0), side(2.0), max_slowdown=1.1)["a"]
    assert (result.quality.exact, result.quality.outcome, result.regressed) == (
        True,
        "passed",
        True,
    )
    assert "Times vary" in refusal(compare_results(side(1.0, 1), side(2.0, 1), max_slowdown=1.1))


def test_a_deterministic_algorithm_that_is_not_gets_its_own_message():
    comparison = compare({"x": [110]}, {"x": [111, 112]}, {"deterministic": True})
    assert "declared deterministic, but is not" in refusal(comparison)


def test_the_first_component_of_a_lexicographic_objective_decides():
    def routes(vehicles, length):
        return {name: [(vehicles, v) for v in row] for name, row in noisy(8, length).items()}

    assert compare(routes(5, 900), routes(6, 500), {}).regressed
    assert compare(routes(6, 500), routes(5, 900), {})["a"].improved
    assert compare(routes(5, 500), routes(5, 505), {}).regressed
    assert "leading components" in str(compare(routes(5, 900), routes(6, 500), {}))
    assert "leading components" not in str(compare(routes(5, 500), routes(5, 505), {}))


def timed(mean, stream=0, machine=None, **settings):
    times = noisy(10, mean, stream=stream, spread=0.01)
    return suite(runs(times, column="cpu_time"), machine, **settings)


def test_time_is_reported_and_gated_only_with_max_slowdown():
    reported = compare_results(timed(1), timed(1.3, 1))
    assert not reported.regressed
    assert "Reported only: time ×1.30" in str(reported)
    assert not compare_results(timed(1), timed(1.08, 1, max_slowdown=1.1)).regressed
    slower = compare_results(timed(1), timed(1.3, 1, max_slowdown=1.1))
    assert slower.regressed
    assert slower["a"].findings["time"].test == "rank"
    assert compare_results(timed(1), timed(0.8, 1, max_slowdown=1.1))["a"].improved
    assert not compare_results(timed(1), timed(0.95, 1, max_slowdown=1.1))["a"].improved
    assert slower["a"].verdict.summary.startswith("Slower beyond the ×1.10 allowed: time ×1.30")
    assert "some are unknown" in refusal(compare(noisy(5), noisy(5), max_slowdown=1.1))


def test_without_objectives_failures_are_still_gated():
    head = timed(1, 1)
    for run in head.records[::5]:
        run.status = "timeout"
    assert "Worse: 12 of 60 runs failed" in str(compare_results(timed(1), head))


def test_times_are_not_compared_across_cpus_or_under_a_tracer():
    other = Machine(cpu="Beta 2")
    message = refusal(compare_results(timed(1), timed(1, 1, other, max_slowdown=1.1)))
    assert all(part in message for part in ("Alpha 1", "Beta 2", "heurbench check --against"))
    reported = compare_results(timed(1), timed(9, 1, other))
    assert not reported.regressed
    assert "Time cannot be compared" in str(reported)
    traced = Machine(cpu="Alpha 1", tracer="coverage")
    assert "coverage" in refusal(compare_results(timed(1), timed(1, 1, traced, max_slowdown=1.1)))
    assert "needs an update" in refusal(
        compare_results(timed(1, 0, traced), timed(1, 1, max_slowdown=1.1))
    )


def test_quality_under_a_time_limit_is_not_compared_across_cpus():
    def side(cpu, **budget):
        return suite(runs(noisy(5), **budget), Machine(cpu=cpu))

    message = refusal(compare_results(side("Alpha", time_limit=1), side("Beta", time_limit=1)))
    assert all(part in message for part in ("Alpha", "Beta", "check --against", "max_evaluations"))
    assert not compare_results(side("Alpha", time_limit=1), side("Alpha", time_limit=1)).regressed
    assert not compare_results(side("Alpha"), side("Beta")).regressed


def converging(delay, stream, axis="evaluations", best=100, cpu="Alpha", anytime=True):
    """Runs that all end at the same objective, after a cost of about ``delay`` × 300."""
    rng = np.random.default_rng(stream)
    records = runs(noisy(8, best + 1, spread=0), known_ub=best, evaluations=1000, wall_time=1000.0)
    for run in records:
        costs = (delay * rng.integers(50, 150, 3).cumsum()).astype(int).tolist()
        run.trace = Trace(objective=[best + 50, best + 10, best + 1], **{axis: costs})
    return suite(records, Machine(cpu=cpu), anytime=anytime)


@pytest.mark.parametrize(
    ("axis", "best"), [("evaluations", 100), ("time", 100), ("evaluations", 0)]
)
def test_the_same_quality_reached_later_fails(axis, best):
    old = converging(1, 0, axis, best)
    same = compare_results(old, converging(1, 1, axis, best))["a"]
    assert (same.regressed, same.improved) == (False, False)
    assert same.findings["anytime"].interval[0] < 0 < same.findings["anytime"].interval[1]
    assert not compare_results(old, converging(2, 1, axis, best, anytime=False)).regressed
    later = compare_results(old, converging(2, 1, axis, best))["a"]
    assert (later.quality.outcome, later.findings["anytime"].outcome) == ("passed", "failed")
    assert "primal integral" in later.verdict.summary


def test_traces_against_time_need_the_same_cpu_and_both_sides_need_traces():
    assert not compare_results(converging(1, 0), converging(1, 1, cpu="Beta")).regressed
    old, new = converging(1, 0, "time"), converging(1, 1, "time", cpu="Beta")
    assert "run.track" in refusal(compare_results(old, new))
    assert "baseline has no traces" in refusal(compare_results(old, converging(1, 1)))
    assert "No run has a trace" in refusal(compare(noisy(5), noisy(5), anytime=True))
