import numpy as np
import pytest
from analysis_support import experiment, timed
from scipy import optimize, stats
from support import record

import pytest_heurbench as hb
from pytest_heurbench.analysis.scaling import _misfit

DOUBLING = [10, 20, 40, 80, 160, 320]
EVEN = range(10, 46, 5)


def test_a_power_law_is_recovered():
    fit = experiment(timed(lambda n: 3e-6 * n**2.5, DOUBLING)).scaling("a")
    assert fit.model == "polynomial"
    assert (fit.exponent, fit.constant) == pytest.approx((2.5, 3e-6))
    assert fit.predict(1000) == pytest.approx(3e-6 * 1000**2.5)


def test_an_exponential_law_is_recovered():
    fit = experiment(timed(lambda n: 0.01 * 1.3**n, EVEN)).scaling("a")
    assert fit.model == "exponential"
    assert (fit.base, fit.constant) == pytest.approx((1.3, 0.01))
    assert fit.predict([50, 60]) == pytest.approx([0.01 * 1.3**50, 0.01 * 1.3**60])


def test_intervals_are_those_of_a_regression_on_each_sizes_mean():
    rng = np.random.default_rng(1)
    records = timed(lambda n: n**2 * rng.lognormal(0, 0.3), DOUBLING, repeats=4)
    means = np.log([run.cpu_time for run in records]).reshape(6, 4).mean(axis=1)
    fit, t = experiment(records).scaling("a"), stats.t.ppf(0.99, 4) * np.array([-1, 1])
    power, semilog = stats.linregress(np.log(DOUBLING), means), stats.linregress(DOUBLING, means)
    assert fit.means == pytest.approx(np.exp(means))
    assert fit.exponent_interval == pytest.approx(power.slope + t * power.stderr)
    assert fit.base_interval == pytest.approx(np.exp(semilog.slope + t * semilog.stderr))
    assert np.log(fit.constant_interval) == pytest.approx(
        power.intercept + t * power.intercept_stderr
    )


@pytest.mark.parametrize("overhead", [0, 1, 30, 1000])
@pytest.mark.parametrize("scale", [np.log, np.asarray])
def test_the_fit_with_a_start_up_cost_is_as_good_as_scipys(overhead, scale):
    sizes = np.array(EVEN, dtype=float)
    noise = np.random.default_rng(overhead).normal(0, 0.05, len(sizes))
    x, y = scale(sizes), np.log(overhead + 1.3 ** (sizes - 10)) + noise
    best = min(
        2 * optimize.least_squares(lambda p: y - np.logaddexp(p[0], p[1] + p[2] * x), start).cost
        for start in ([-9, 0, 0.3], [y[0], -3, 0.3], [y[0], -25, 9])
    )
    assert _misfit(x, y) == pytest.approx(best, rel=1e-3)


def test_a_start_up_cost_does_not_make_a_power_look_exponential():
    assert experiment(timed(lambda n: 2e4 + n**3, EVEN)).scaling("a").model == "polynomial"


@pytest.mark.parametrize(("cost", "sizes"), [(lambda n: 2.0**n, EVEN[:4]), (lambda n: 1.0, EVEN)])
def test_too_little_evidence_leaves_the_family_undecided(cost, sizes):
    assert experiment(timed(cost, sizes)).scaling("a").model == "undecided"


@pytest.mark.parametrize("cut", [{"status": "timeout"}, {"time_limit": 5.0}, {"status": "crash"}])
def test_no_fit_goes_through_censored_times(cut):
    lucky = record("a", "big", 0, size=640, cpu_time=1.0, wall_time=1.0)
    censored = record("a", "big", 1, size=640, cpu_time=5.0, wall_time=5.0, **cut)
    fit = experiment([*timed(lambda n: 1e-5 * n**2, DOUBLING), lucky, censored]).scaling("a")
    assert fit.exponent == pytest.approx(2)
    assert fit.censored_sizes.tolist() == [640]
    assert fit.run_sizes.tolist() == DOUBLING


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([record(cpu_time=1.0)], "positive size"),
        (timed(lambda n: 0.0, DOUBLING), "positive CPU time"),
        (timed(float, [10]), "1 size to fit"),
    ],
)
def test_data_without_a_law_is_refused(records, message):
    with pytest.raises(hb.InputError, match=message):
        experiment(records).scaling("a")
