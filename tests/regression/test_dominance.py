import pytest
from regression_support import noisy, runs, suite

import pytest_heurbench as hb
from pytest_heurbench.experiment import experiments_of
from pytest_heurbench.store.results import Machine


def duel(a, b, deterministic="", times=(None, None), machine=None, **fields):
    fields = fields or {"known_ub": 100}
    records = [
        run
        for name, values, time in zip("ab", (a, b), times, strict=True)
        for run in runs(values, name, deterministic=name in deterministic, cpu_time=time, **fields)
    ]
    return experiments_of(suite(records, machine))["toy"]


GOOD, ALSO_GOOD, BAD = noisy(10), noisy(10, stream=1), noisy(10, 112, stream=2)


@pytest.mark.parametrize("kind", ["probabilistic", "strict"])
def test_the_better_dominates_in_either_sense(kind):
    assert duel(GOOD, BAD).assert_dominates("a", "b", kind).outcome == "passed"
    maximised = duel(GOOD, BAD, sense="max", known_lb=130)
    assert maximised.assert_dominates("b", "a", kind).outcome == "passed"
    with pytest.raises(hb.GateFailed, match="i0"):
        duel(noisy(10, 130, 1), noisy(10, 110, 1)).assert_dominates("a", "b", kind)


def test_equal_algorithms_dominate_only_with_ties():
    with pytest.raises(hb.GateFailed, match="not significantly better"):
        duel(GOOD, ALSO_GOOD).assert_dominates("a", "b")
    assert duel(GOOD, ALSO_GOOD).assert_dominates("a", "b", ties=True).outcome == "passed"
    with pytest.raises(hb.GateFailed, match="b reaches a gap of"):
        duel(BAD, GOOD).assert_dominates("a", "b", ties=True)
    assert duel(BAD, GOOD).assert_dominates("a", "b", tolerance=0.04).outcome == "passed"


def test_being_a_little_worse_on_every_seed_is_no_tie():
    b = noisy(20, spread=5)
    a = {name: [value + 0.5 for value in row] for name, row in b.items()}
    with pytest.raises(hb.GateFailed, match="significantly worse"):
        duel(a, b).assert_dominates("a", "b", ties=True)
    assert duel(a, b).assert_dominates("a", "b", ties=True, tolerance=0.005).outcome == "passed"


def test_repeats_that_differ_are_not_compared_literally():
    experiment = duel({"x": [101, 130]}, {"x": [110]}, deterministic="ab")
    for gate in (experiment.assert_dominates, experiment.assert_better):
        with pytest.raises(hb.CannotJudge, match="a is declared deterministic, but is not"):
            gate("a", "b")


def test_crossing_curves_name_the_more_dispersed():
    experiment = duel(noisy(30, 109, spread=5), noisy(30, stream=1, spread=0.5))
    for names in ("ab", "ba"):
        with pytest.raises(hb.GateFailed, match="cross, and a is the more dispersed"):
            experiment.assert_dominates(*names)


def test_being_terrible_on_a_few_instances_is_no_dominance():
    a = noisy(10, 105, instances=20) | noisy(10, 200, instances=2)
    with pytest.raises(hb.GateFailed, match="worse mean on i"):
        duel(a, noisy(10, instances=20, stream=1)).assert_dominates("a", "b")


def test_strict_dominance_is_literal_and_never_forgives_a_failed_run():
    b = {"x": [102, 104], "y": [110, None]}
    assert duel({"x": [101, 105], "y": [150, 150]}, b).assert_dominates("a", "b", "strict")
    with pytest.raises(hb.GateFailed, match=r"x: 3\.5% against 3%"):
        duel({"x": [101, 106], "y": [150, 150]}, b).assert_dominates("a", "b", "strict")
    with pytest.raises(hb.GateFailed, match="on 1 of 2 instances"):
        duel({"x": [101, 101], "y": [101, None]}, b).assert_dominates("a", "b", "strict")


def test_two_deterministic_algorithms_compare_their_curves_literally():
    b = {"x": [110], "y": [103]}
    assert duel({"x": [102], "y": [108]}, b, "ab").assert_dominates("a", "b")
    assert duel(b, b, "ab").assert_dominates("a", "b", ties=True)
    with pytest.raises(hb.GateFailed, match="the same"):
        duel(b, b, "ab").assert_dominates("a", "b")
    with pytest.raises(hb.GateFailed, match="b reaches a gap of 10% more often"):
        duel({"x": [100], "y": [111]}, b, "ab").assert_dominates("a", "b")


def test_a_deterministic_run_stands_for_every_seed():
    assert duel(noisy(10, instances=1), {"i0": [120]}, "b").assert_dominates("a", "b")
    assert duel({"i0": [101]}, noisy(10, instances=1), "a").assert_dominates("a", "b")


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ({"x": [101] * 5}, {"x": [120] * 5}, "Too few runs"),
        (GOOD, noisy(10, instances=5), "Only one of the two ran on i5"),
        ({"x": [None] * 9}, {"x": [None] * 9}, "No run recorded an objective"),
    ],
)
def test_dominance_is_not_judged_on_too_little(a, b, message):
    with pytest.raises(hb.CannotJudge, match=message):
        duel(a, b).assert_dominates("a", "b", ties=True)


def test_wrong_arguments_are_named():
    with pytest.raises(hb.InputError, match="Did you mean 'strict'"):
        duel(GOOD, BAD).assert_dominates("a", "b", "strictly")
    with pytest.raises(hb.InputError, match="two different"):
        duel(GOOD, BAD).assert_better("a", "a")


@pytest.mark.parametrize(
    ("a", "b", "times", "summary"),
    [
        (GOOD, BAD, (1.05, 1.0), "better in quality"),
        (GOOD, ALSO_GOOD, (1.0, 1.2), "better in CPU time"),
        (GOOD, BAD, (None, None), "better in quality"),
    ],
)
def test_better_in_one_aspect_and_worse_in_none_passes(a, b, times, summary):
    assert summary in duel(a, b, times=times).assert_better("a", "b").summary


@pytest.mark.parametrize(
    ("a", "b", "times", "message"),
    [
        (GOOD, BAD, (2.0, 1.0), "incomparable: a is better in quality"),
        (BAD, GOOD, (1.0, 2.0), "incomparable: a is better in CPU time"),
        (BAD, GOOD, (1.0, 1.0), "worse in quality"),
        (GOOD, ALSO_GOOD, (1.0, 1.05), "not significantly better"),
    ],
)
def test_a_trade_off_a_loss_and_a_draw_fail(a, b, times, message):
    with pytest.raises(hb.GateFailed, match=message):
        duel(a, b, times=times).assert_better("a", "b")


def test_better_is_not_judged_on_traced_or_too_few_times():
    traced = Machine(cpu="Alpha", tracer="coverage")
    with pytest.raises(hb.CannotJudge, match="coverage"):
        duel(GOOD, BAD, times=(1.0, 1.0), machine=traced).assert_better("a", "b")
    with pytest.raises(hb.CannotJudge, match="no difference in CPU time"):
        duel({"x": [101]}, {"x": [102]}, "ab", times=(1.0, 1.0)).assert_better("a", "b")
