import math

import numpy as np
import pytest
from analysis_support import experiment, timed
from support import record

import pytest_heurbench as hb
from pytest_heurbench.store.results import Machine

SIZES = [100, 200, 400, 800, 1600, 3200]


def noisy(law, seed):
    rng = np.random.default_rng(seed)
    drift = {n: rng.lognormal(0, 0.05) for n in SIZES}
    return experiment(timed(lambda n: law(n) * drift[n] * rng.lognormal(0, 0.1), SIZES, repeats=5))


@pytest.mark.parametrize("law", [float, lambda n: n * math.log(n)])
def test_linear_and_log_linear_growth_pass(law):
    assert {noisy(law, seed).assert_scaling("a", 1).outcome for seed in range(30)} == {"passed"}


def test_a_higher_power_fails_with_both_slopes():
    for seed in range(30):
        with pytest.raises(
            hb.GateFailed, match=r"over 6 sizes .* largest three: at least 1\.[345]"
        ):
            noisy(lambda n: n**1.5, seed).assert_scaling("a", 1)


def test_the_largest_sizes_reveal_growth_behind_a_start_up_cost():
    with pytest.raises(hb.GateFailed, match="start-up cost"):
        experiment(timed(lambda n: max(n, 800) ** 2.0, SIZES)).assert_scaling("a", 1)


def test_a_start_up_cost_does_not_let_quadratic_growth_pass_as_linear():
    for seed in range(10):
        with pytest.raises((hb.CannotJudge, hb.GateFailed), match="start-up"):
            noisy(lambda n: n**2 + 400**2, seed).assert_scaling("a", 1)


def test_a_start_up_cost_does_not_keep_linear_growth_from_passing():
    for seed in range(10):
        assert noisy(lambda n: n + 400, seed).assert_scaling("a", 1).outcome == "passed"


def test_exponential_growth_is_pointed_out():
    with pytest.raises(hb.GateFailed, match=r"exponential law, 2\^n"):
        experiment(timed(lambda n: 2.0**n, range(10, 21, 2))).assert_scaling("a", 2)


def test_a_failed_run_fails_the_gate():
    killed = record("a", "huge", size=6400, status="timeout", cpu_time=1.0)
    with pytest.raises(hb.GateFailed, match=r"\(1 timeout\), on huge"):
        experiment([*timed(float, SIZES), killed]).assert_scaling("a", 1)


@pytest.mark.parametrize(
    ("records", "message"),
    [
        (timed(float, SIZES[:3]), "3 sizes. It needs at least 4"),
        (timed(lambda n: 0.0, SIZES), "positive CPU time"),
        (timed({100: 1.0, 200: 9.0, 400: 2.0, 800: 20.0}.get, SIZES[:4]), "too uncertain"),
        (timed(lambda n: min(n * n, 1e5), SIZES, time_limit=1e5), "stopped at their budget"),
        (timed(float, SIZES, machine="m"), "traced by pdb"),
    ],
)
def test_what_cannot_show_growth_is_not_judged(records, message):
    with pytest.raises(hb.CannotJudge, match=message):
        experiment(records, machines={"m": Machine(cpu="x", tracer="pdb")}).assert_scaling("a", 1)


def test_evaluations_at_their_budget_do_not_pass_as_constant():
    capped = experiment(timed(float, SIZES, evaluations=500, max_evaluations=500))
    with pytest.raises(hb.CannotJudge, match="stopped at their budget"):
        capped.assert_scaling("a", 1, of="evaluations")


def test_times_that_an_evaluation_budget_caps_do_not_pass_as_slow_growth():
    records = timed(lambda n: min(n, 400) ** 2.0, SIZES, max_evaluations=400)
    for run in records:
        run.evaluations = min(run.size, 400)
    with pytest.raises(hb.CannotJudge, match="stopped at their budget"):
        experiment(records).assert_scaling("a", 1)


def test_the_time_of_equal_work_is_judged_but_not_shown_as_growth():
    equal = experiment(timed(float, SIZES, evaluations=500, max_evaluations=500))
    assert equal.assert_scaling("a", 1).outcome == "passed"
    assert "growth" not in equal._repr_html_()


def test_a_verdict_says_how_the_runs_were_narrowed():
    narrowed = experiment(timed(float, SIZES)).where(size=lambda n: n > 100).where(algorithm="a")
    assert narrowed.assert_scaling("a", 1).gate.endswith("n^1 (selected by size, algorithm = a)")
