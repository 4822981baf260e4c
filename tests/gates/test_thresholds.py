import math

import pytest
from analysis_support import experiment, runs
from support import record

import pytest_heurbench as hb
from pytest_heurbench.record import NetworkFacts
from pytest_heurbench.store.results import Machine

UNEVEN = runs([101, 101, 101], instance="easy") + runs([109], instance="hard")


def measured(values, **fields):
    return [record(seed=n, metrics={"accuracy": v}, **fields) for n, v in enumerate(values)]


@pytest.mark.parametrize(
    ("of", "value"),
    [("mean", 0.05), ("median", 0.01), ("min", 0.01), ("max", 0.09), ("each", 0.09), (0.75, 0.03)],
)
def test_each_summary_passes_at_its_limit_and_fails_just_below(of, value):
    assert experiment(UNEVEN).assert_gap("a", value, of).outcome == "passed"
    with pytest.raises(hb.GateFailed):
        experiment(UNEVEN).assert_gap("a", value - 1e-9, of)


def test_a_failure_says_by_how_much_and_where():
    with pytest.raises(hb.GateFailed) as failure:
        experiment(UNEVEN).assert_gap("a", at_most=0.03)
    assert str(failure.value) == (
        "a: mean gap at most 3%: failed. The mean gap is 5%, 2% above the limit of 3% "
        "(4 runs on 2 instances).\n  Beyond it on 1 instance, by mean: hard 9%."
    )


def test_a_narrow_failure_shows_enough_digits():
    with pytest.raises(hb.GateFailed, match=r"is 3\.0001%"):
        experiment(runs([103.0001])).assert_gap("a", 0.03)


@pytest.mark.parametrize("status", ["infeasible", "timeout", "memory", "invalid", "error", "crash"])
def test_a_failed_run_is_never_dropped(status):
    flaky = experiment(runs([100, 100, status]))
    with pytest.raises(hb.GateFailed, match=rf"1 of 3 runs failed \(1 {status}\), on i"):
        flaky.assert_gap("a", 1e6)
    assert "1 of 3 runs failed" in flaky.assert_gap("a", 0, of="median").warnings[0]


def test_runs_that_all_failed_fail_the_gate():
    with pytest.raises(hb.GateFailed, match="2 of 2 runs failed"):
        experiment(runs(["error", "crash"])).assert_gap("a", 0.5)


@pytest.mark.parametrize(
    ("objective", "optimum", "sense"), [(90, 100, "max"), (-90, -100, "min"), (-110, -100, "max")]
)
def test_signs_are_right_for_either_sense_and_negative_optima(objective, optimum, sense):
    solved = experiment(runs([objective], optimum=optimum, sense=sense))
    solved.assert_gap("a", 0.1)
    with pytest.raises(hb.GateFailed, match="is 10%"):
        solved.assert_gap("a", 0.09)


def test_a_zero_optimum_gives_an_absolute_gap_without_slack():
    with pytest.raises(hb.GateFailed, match="absolute gap is 1e-13"):
        experiment(runs([1e-13], optimum=0)).assert_gap("a", 1e-14)


def test_an_extra_vehicle_fails_however_short_the_routes():
    experiment(runs([(3, 102)], optimum=(3, 100))).assert_gap("a", 0.02)
    with pytest.raises(hb.GateFailed):
        experiment(runs([(4, 10)], optimum=(3, 100))).assert_gap("a", 0.5)


def test_proven_judges_the_far_end_of_the_range():
    open_instance = experiment(runs([100], known_lb=80))
    open_instance.assert_gap("a", 0.25, proven=True)
    with pytest.raises(hb.GateFailed, match="proven gap is 25%"):
        open_instance.assert_gap("a", 0.2, proven=True)
    with pytest.raises(hb.CannotJudge, match="no proven bound for i"):
        experiment(runs([100], known_lb=None)).assert_gap("a", 1, proven=True)


@pytest.mark.parametrize(
    ("records", "message"),
    [
        (runs([100], optimum=None), "no optimum, best known value or bound for i"),
        (runs([110], optimum=None, lb=105) + runs([100], "b", optimum=None), "claims to have"),
        ([record(wall_time=1.0)], "No run recorded an objective"),
        (runs([100], "annealing"), "no run of an algorithm named 'a'"),
    ],
)
def test_a_gap_that_proves_nothing_is_not_judged(records, message):
    with pytest.raises(hb.CannotJudge, match=message):
        experiment(records).assert_gap("a", 1)


def test_a_mean_near_its_limit_is_called_noisy():
    spread = experiment(runs([101, 103]))  # the standard error is 1%
    assert "noisy" in spread.assert_gap("a", 0.0432).warnings[0]
    assert not spread.assert_gap("a", 0.0434).warnings


@pytest.mark.parametrize(
    "arguments", [(math.nan,), (math.inf,), ("3%",), (None,), (0.1, "average"), (0.1, 95)]
)
def test_a_limit_or_summary_that_means_nothing_is_refused(arguments):
    with pytest.raises(hb.InputError):
        experiment(UNEVEN).assert_gap("a", *arguments)


def test_a_metric_is_held_to_both_limits():
    accuracy = experiment(measured([0.8, 0.9]))
    accuracy.assert_metric("a", "accuracy", at_least=0.85, at_most=0.85)
    with pytest.raises(hb.GateFailed, match=r"0\.05 below the limit of 0\.9"):
        accuracy.assert_metric("a", "accuracy", at_least=0.9, at_most=1)
    with pytest.raises(hb.GateFailed, match=r"0\.05 above the limit of 0\.8"):
        accuracy.assert_metric("a", "accuracy", at_least=0, at_most=0.8)


def test_each_holds_the_lowest_instance_to_a_lower_limit():
    records = measured([0.99], instance="easy") + measured([0.7], instance="hard")
    with pytest.raises(hb.GateFailed, match=r"by mean: hard 0\.7\."):
        experiment(records).assert_metric("a", "accuracy", at_least=0.8, of="each")


@pytest.mark.parametrize("limit", [{"at_most": 1e9}, {"at_least": -1e9}])
@pytest.mark.parametrize(
    "bad",
    [
        {"metrics": {"accuracy": "nan"}},
        {"metrics": {"accuracy": "inf"}},
        {"metrics": {"accuracy": 0.9}, "status": "error"},
        {"metrics": {"accuracy": 0.9}, "network": NetworkFacts(diverged=True)},
        {"status": "crash"},
    ],
)
def test_a_failed_or_diverged_run_has_the_worst_metric(bad, limit):
    with pytest.raises(hb.GateFailed, match="1 of 2 runs failed"):
        experiment([*measured([0.9]), record(seed=1, **bad)]).assert_metric(
            "a", "accuracy", **limit
        )


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([*measured([0.9]), record(seed=1)], "1 run did not record accuracy"),
        ([record(metrics={"acuracy": 1})], "Did you mean 'acuracy'"),
        (
            [record(network=NetworkFacts(unavailable={"accuracy": "there is no test data"}))],
            "there is no test data",
        ),
    ],
)
def test_a_metric_that_was_not_measured_is_not_judged(records, message):
    with pytest.raises(hb.CannotJudge, match=message):
        experiment(records).assert_metric("a", "accuracy", at_least=0)


@pytest.mark.parametrize(
    ("metric", "limits"),
    [("accuracy", {}), ("accuracy", {"at_least": 2, "at_most": 1}), ("gap", {"at_most": 1})],
)
def test_a_meaningless_metric_gate_is_refused(metric, limits):
    with pytest.raises(hb.InputError):
        experiment(measured([0.9])).assert_metric("a", metric, **limits)


@pytest.mark.parametrize(
    ("second", "refused", "message"),
    [
        (Machine(cpu="x", tracer="coverage"), ["wall_time", "cpu_time"], "traced by coverage"),
        (Machine(cpu="y"), ["wall_time", "cpu_time"], r"different CPUs \(x, y\)"),
        (Machine(cpu="x", cores=2, workers=8), ["wall_time"], "8 workers shared 2 cores"),
    ],
)
def test_distorted_times_are_not_judged(second, refused, message):
    costs = {"wall_time": 1.0, "cpu_time": 1.0, "evaluations": 1}
    records = [record(seed=n, machine=str(n), **costs) for n in (0, 1)]
    distorted = experiment(records, machines={"0": Machine(cpu="x"), "1": second})
    for of in costs:
        if of in refused:
            with pytest.raises(hb.CannotJudge, match=message):
                distorted.assert_metric("a", of, at_most=2)
        else:
            assert distorted.assert_metric("a", of, at_most=2).outcome == "passed"
