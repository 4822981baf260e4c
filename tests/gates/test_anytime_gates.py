import pytest
from analysis_support import experiment, traced
from support import record

import pytest_heurbench as hb
from pytest_heurbench.store.results import Machine


def solved_at(times, **fields):
    fields = {"time_limit": 10.0, "wall_time": 10.0, **fields}
    return [traced([(0, 200), (time, 100)], seed, **fields) for seed, time in enumerate(times)]


def test_the_same_quality_reached_later_fails_both_gates():
    early, late = experiment(solved_at([1, 2])), experiment(solved_at([5, 6]))
    assert early.sqd("a").x == late.sqd("a").x
    early.assert_time_to_target("a", gap=0, at_most=2)
    early.assert_primal_integral("a", at_most=0.75)
    with pytest.raises(hb.GateFailed, match=r"0 of 2 runs did so in time; 90% had by 6 s"):
        late.assert_time_to_target("a", gap=0, at_most=2)
    with pytest.raises(hb.GateFailed, match=r"is 2\.75 s, 2 s above the limit of 750 ms"):
        late.assert_primal_integral("a", at_most=0.75)


def test_failed_runs_count_against_the_share():
    flaky = experiment([*solved_at([1] * 9), record(seed=9, status="crash", time_limit=10.0)])
    assert "1 crash" in flaky.assert_time_to_target("a", 0, 1).warnings[0]
    with pytest.raises(hb.GateFailed, match=r"(?s)only 9 ever did.*never got there: i 10%"):
        flaky.assert_time_to_target("a", 0, 1, share=1)
    with pytest.raises(hb.GateFailed, match="1 of 10 runs failed"):
        flaky.assert_primal_integral("a", at_most=9)


def test_an_integral_needs_an_end_that_does_not_move():
    unlimited = experiment(solved_at([4], time_limit=None))
    with pytest.raises(hb.CannotJudge, match="Pass until="):
        unlimited.assert_primal_integral("a", 5)
    assert unlimited.assert_primal_integral("a", 1, until=2).outcome == "passed"


def test_an_integral_that_cannot_see_progress_is_not_judged():
    near_zero = experiment([traced([(0, 5.0), (1, 1e-9)], optimum=0, time_limit=10.0)])
    with pytest.raises(hb.CannotJudge, match="assert_time_to_target"):
        near_zero.assert_primal_integral("a", 10)


def test_evaluations_are_judged_where_times_are_distorted():
    run = traced([(1, 200), (40, 100)], axis="evaluations", max_evaluations=50, machine="m")
    run.trace.time = [0.1, 0.2]
    covered = experiment([run], machines={"m": Machine(cpu="x", tracer="coverage")})
    assert "40 evaluations" in covered.assert_time_to_target("a", 0, 40, of="evaluations").gate
    covered.assert_primal_integral("a", 20.5, of="evaluations")
    for gate in (covered.assert_time_to_target, covered.assert_primal_integral):
        with pytest.raises(hb.CannotJudge, match="traced by coverage"):
            gate("a", at_most=1, **({"gap": 0} if gate == covered.assert_time_to_target else {}))


def test_the_best_run_is_no_target():
    with pytest.raises(hb.CannotJudge, match="no optimum"):
        experiment(solved_at([1], optimum=None)).assert_time_to_target("a", 0, 5)
