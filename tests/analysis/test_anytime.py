import math

import numpy as np
import pytest
from analysis_support import experiment, traced
from hypothesis import given
from hypothesis import strategies as st
from support import record, table

import pytest_heurbench as hb
from pytest_heurbench.analysis import anytime
from pytest_heurbench.record import Trace


@pytest.fixture
def three():
    """One run that is optimal at 4 s, one that stalls at 10%, and a crash."""
    limits = {"time_limit": 10.0, "wall_time": 10.0}
    return experiment(
        [
            traced([(1, 200), (2, 125), (4, 100)], 0, **limits),
            traced([(3, 110)], 1, **limits),
            traced([(0.5, 100)], 2, status="crash", time_limit=10.0, wall_time=1.0),
        ]
    )


def test_time_to_target_levels_off_at_the_success_rate(three):
    curve = three.time_to_target("a", 0.1)
    assert (curve.x.tolist(), curve.y.tolist()) == ([3, 4], [1 / 3, 2 / 3])
    assert three.time_to_target("a", [0, 0.1, 1]).success_rate == 5 / 9


def test_ert_charges_unsuccessful_runs_in_full(three):
    assert three.ert("a", 0, of="wall_time") == 4 + 10 + 1
    assert three.ert("a", 0.1, of="wall_time") == (4 + 3 + 1) / 2
    assert three.ert("a", -0.1, of="wall_time") == math.inf


def test_a_crash_of_unknown_cost_is_charged_its_budget():
    solved = traced([(30, 100)], axis="evaluations", evaluations=50, max_evaluations=80)
    assert (
        experiment([solved, record(seed=1, status="crash", max_evaluations=80)]).ert("a", 0) == 110
    )
    assert experiment([solved, record(seed=1, status="crash")]).ert("a", 0) == 80


def test_the_primal_integral_by_hand(three):
    areas = [1 + 1 * 100 / 200 + 2 * 25 / 125, 3 + 7 * 10 / 110, 10]
    assert anytime.primal_integrals(three.table) == pytest.approx(areas)
    assert three.primal_integral("a") == pytest.approx(np.mean(areas))
    assert three.primal_integral("a", until=1.5) == pytest.approx((1.25 + 1.5 + 1.5) / 3)


def test_without_a_budget_all_algorithms_share_an_instances_horizon():
    quick = traced([(1, 200)], algorithm="quick", wall_time=1.0)
    slow = traced([(2, 100)], algorithm="slow", wall_time=9.0)
    both = experiment([quick, slow])
    assert (both.primal_integral("quick"), both.primal_integral("slow")) == (1 + 8 / 2, 2)


def test_the_sqd_at_a_point_of_the_budget(three):
    assert three.sqd_at("a", 0.9).success_rate == 0
    assert three.sqd_at("a", 3).x.tolist() == [0.1, 0.25]
    assert three.sqd_at("a", 10).x.tolist() == three.sqd("a").x.tolist()


def test_convergence_keeps_failed_runs_in_its_quantiles(three):
    curve = three.convergence("a", band=(0, 1))
    assert curve.x.tolist() == [1, 2, 3, 4, 10]
    assert curve.median.tolist() == [math.inf, math.inf, 0.25, 0.1, 0.1]
    assert curve.low.tolist() == [1, 0.25, 0.1, 0, 0]
    assert set(curve.high) == {math.inf}


def test_a_long_convergence_curve_is_thinned_but_keeps_its_ends():
    curve = experiment([traced([(t, 5100 - t) for t in range(1, 5001)])]).convergence("a")
    assert len(curve.x) <= 120
    assert (curve.x[0], curve.x[-1]) == (1, 5000)
    assert curve.median == pytest.approx((5000 - curve.x) / 100)


def test_par_penalises_unsolved_runs(three):
    assert three.par("a", gap=0) == (4 + 100 + 100) / 3
    assert three.par("a", k=2, gap=0.1, time_limit=3.5) == (7 + 3 + 7) / 3
    times = [("ok", 2.0), ("ok", 10.0), ("timeout", 11.0)]
    timed = [
        record(seed=n, status=s, wall_time=t, time_limit=10.0) for n, (s, t) in enumerate(times)
    ]
    assert experiment(timed).par("a") == (2 + 100 + 100) / 3
    with pytest.raises(hb.InputError, match="needs a time limit"):
        experiment([record(wall_time=1.0)]).par("a")


def test_the_shifted_geometric_mean():
    assert hb.shifted_geometric_mean([0, 30], shift=10) == pytest.approx(10)
    assert hb.shifted_geometric_mean([1, math.inf], shift=1) == math.inf
    for values in ([], [-1], [math.nan]):
        with pytest.raises(hb.InputError):
            hb.shifted_geometric_mean(values, shift=1)


def test_traces_without_times_use_evaluations():
    counted = experiment([traced([(1, 150), (7, 100)], axis="evaluations", evaluations=9)])
    assert counted.time_to_target("a", 0).x.tolist() == [7]
    with pytest.raises(hb.InputError, match="traced against wall_time"):
        counted.time_to_target("a", 0, of="wall_time")


def test_a_result_counts_from_the_end_of_its_run():
    untraced = record(seed=0, objective=100, known_ub=100, wall_time=5.0)
    polished = traced([(1, 120)], 1, objective=100, wall_time=6.0)
    bound_first = traced([(1, None), (2, 100)], 2, wall_time=9.0)
    only_bounds = traced([(1, None)], 3, objective=100, wall_time=7.0)
    curve = experiment([untraced, polished, bound_first, only_bounds]).time_to_target("a", 0)
    assert curve.x.tolist() == [2, 5, 6, 7]


def test_rounding_does_not_keep_a_run_from_its_target():
    assert experiment([traced([(1, 0.1 + 0.2)], optimum=0.3)]).time_to_target("a", 0)(1) == 1
    assert experiment([traced([(1, 1e-13)], optimum=0)]).time_to_target("a", 1e-14)(1) == 0


def test_a_lexicographic_trace_reaches_nothing_with_an_extra_vehicle():
    points = [(1, (4, 90)), (3, (3, 125)), (5, (3, 100))]
    routed = experiment([traced(points, optimum=(3, 100), time_limit=10.0)])
    assert routed.time_to_target("a", 0.25).x.tolist() == [3]
    assert routed.primal_integral("a") == pytest.approx(3 + 2 * 25 / 125)


@st.composite
def histories(draw):
    """Runs as (sense, reference, [(time, value)]), on two instances."""
    sign = draw(st.sampled_from([1, -1]))
    references = draw(st.lists(st.integers(-6, 6), min_size=2, max_size=2))
    drawn = []
    for _ in range(draw(st.integers(1, 5))):
        values = sorted(draw(st.sets(st.integers(-9, 9), min_size=1, max_size=4)))[::-sign]
        times = draw(st.lists(st.integers(0, 12), min_size=len(values), max_size=len(values)))
        drawn.append((draw(st.integers(0, 1)), list(zip(sorted(times), values, strict=True))))
    return sign, references, sorted(drawn)


@given(histories(), st.integers(-2, 8))
def test_every_measure_agrees_with_its_definition(history, quarters):
    sign, references, drawn = history
    side = "known_ub" if sign > 0 else "known_lb"
    runs = table(
        record(
            instance=str(instance),
            seed=seed,
            objective=points[-1][1],
            trace=Trace(objective=[v for _, v in points], time=[t for t, _ in points]),
            sense="min" if sign > 0 else "max",
            **{side: references[instance]},
        )
        for seed, (instance, points) in enumerate(drawn)
    )
    hits, areas = [], []
    for instance, points in drawn:
        r = references[instance]
        reached = [t for t, v in points if sign * (v - r) / (abs(r) or 1) <= quarters / 4]
        hits.append(min(reached, default=math.inf))
        areas.append(sum(_primal_gap(points, t, r, sign) for t in range(10)))
    assert anytime.hitting_times(runs, "a", quarters / 4)[:, 0].tolist() == hits
    assert anytime.primal_integrals(runs, until=10) == pytest.approx(areas)


def _primal_gap(points, time, r, sign):
    seen = [v for t, v in points if t <= time]
    if seen and sign * seen[-1] <= sign * r:
        return 0
    if not seen or seen[-1] * r < 0:
        return 1
    return abs(seen[-1] - r) / max(abs(seen[-1]), abs(r))
