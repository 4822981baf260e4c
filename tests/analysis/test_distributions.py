import math

import numpy as np
import pytest
from analysis_support import experiment, runs
from hypothesis import given
from hypothesis import strategies as st
from support import record

import pytest_heurbench as hb
from pytest_heurbench.analysis.distributions import StepFunction
from pytest_heurbench.analysis.measures import quantile

VALUES = st.lists(st.integers(-5, 5).map(float) | st.just(math.inf), min_size=1, max_size=12)


@given(VALUES, st.integers(-12, 12))
def test_a_step_function_is_the_share_at_or_below(values, twice):
    at = twice / 2
    assert StepFunction.of(values)(at) == sum(value <= at for value in values) / len(values)


@given(VALUES, st.integers(1, 10))
def test_its_quantile_is_the_first_value_that_reaches_the_share(values, tenths):
    needed = -(-tenths * len(values) // 10)
    assert StepFunction.of(values).quantile(tenths / 10) == sorted(values)[needed - 1]


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=12), st.floats(0, 1))
def test_quantiles_of_finite_values_are_numpys(values, share):
    assert quantile(values, share) == pytest.approx(np.quantile(values, share), abs=0.01)


def test_a_quantile_next_to_a_failure_is_infinite():
    values = [1, 2, 3, math.inf, math.inf]
    assert quantile(values, [0.25, 0.5, 0.51, 0.75, 1]).tolist() == [2, 3, *[math.inf] * 3]


def test_curves_level_off_at_the_success_rate():
    solved = experiment(
        [
            record(seed=0, objective=110, wall_time=2.0, known_ub=100),
            record(seed=1, objective=100, wall_time=1.0, known_ub=100),
            record(seed=2, objective=120, wall_time=9.0, known_ub=100, status="timeout"),
            record(seed=3, wall_time=0.1, known_ub=100, status="crash"),
            record(seed=4, wall_time=0.1, known_ub=100),  # no solution
        ]
    )
    rtd, sqd = solved.rtd("a"), solved.sqd("a")
    assert (rtd.x.tolist(), rtd.y.tolist()) == ([1, 2], [0.2, 0.4])
    assert (sqd.x.tolist(), sqd.y.tolist()) == ([0, 0.1, 0.2], [0.2, 0.4, 0.6])
    assert (rtd(math.inf), sqd.success_rate) == (0.4, 0.6)
    assert rtd([0.5, 1, 1.5]).tolist() == [0, 0.2, 0.2]


def test_an_algorithm_that_always_fails_has_a_flat_curve():
    curve = experiment(runs([101]) + runs(["error"] * 2, "b")).sqd("b")
    assert (curve(1e9), curve.success_rate, curve.quantile(0.5)) == (0, 0, math.inf)


def test_the_rtd_of_one_size():
    sized = experiment(record(instance=f"n{n}", size=n, wall_time=n / 10) for n in (10, 20))
    assert sized.rtd("a", size=20).x.tolist() == [2]
    with pytest.raises(hb.InputError, match=r"no run of size 30\. Sizes: 10, 20"):
        sized.rtd("a", size=30)


def test_bounds_turn_the_sqd_into_a_region():
    region = experiment(runs([110], known_lb=80))
    ends = [region.sqd("a", of=of).x[0] for of in ("gap_low", "gap_high")]
    assert ends == [0.1, 0.375]


def test_what_was_not_measured_is_named():
    with pytest.raises(hb.InputError, match="wall time of 1 run is unknown"):
        experiment(runs([101])).rtd("a")
    with pytest.raises(hb.InputError, match="recorded an objective"):
        experiment([record(wall_time=1.0)]).sqd("a")
