"""Gaps and their ranges against brute force, in exact arithmetic."""

import math
from fractions import Fraction

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import record, table

import pytest_heurbench as hb

SMALL = st.integers(-8, 8)
SIGNS = st.sampled_from([1, -1])


def mirrored(sign, values, proven, known):
    """The runs of a minimisation, or of the same problem negated and maximised."""

    def flip(value):
        if isinstance(value, tuple):
            return tuple(map(flip, value))
        return None if value is None else sign * value

    lb, ub = (flip(proven), flip(known))[::sign]
    sense = "min" if sign > 0 else "max"
    return table(
        record(seed=seed, objective=flip(value), known_lb=lb, known_ub=ub, sense=sense)
        for seed, value in enumerate(values)
    )


@settings(max_examples=300)
@example(1, -2, 2, [0, 1])
@given(SIGNS, SMALL, st.integers(0, 6), st.lists(st.integers(0, 12), min_size=1, max_size=3))
def test_the_range_holds_the_true_gap_of_every_possible_optimum(sign, proven, width, excesses):
    known, values = proven + width, [proven + excess for excess in excesses]
    runs, best = mirrored(sign, values, proven, known), min(known, *values)
    optima = [Fraction(n, 4) for n in range(4 * proven, 4 * best + 1)]
    for value, gap, low, high in zip(values, runs.gap, runs.gap_low, runs.gap_high, strict=True):
        assert gap == pytest.approx((value - known) / (abs(known) or 1))
        if known == 0 or proven == best == 0:
            true = [value - optimum for optimum in optima]
        else:
            true = [
                (value - optimum) / abs(optimum) if optimum else math.inf if value else 0
                for optimum in optima
            ]
        assert low == pytest.approx(float(min(true)))
        unbounded = known != 0 and proven < best and proven <= 0 <= best
        assert high == (math.inf if unbounded else pytest.approx(float(max(true))))


@given(SIGNS, SMALL.filter(bool), st.lists(SMALL, min_size=1, max_size=3))
def test_without_a_proof_the_range_holds_any_better_optimum(sign, known, values):
    runs, best = mirrored(sign, values, None, known), min(known, *values)
    for value, low, high in zip(values, runs.gap_low, runs.gap_high, strict=True):
        for optimum in (best - step for step in (0, 0.5, 1, 3, 7.5, 20, 1e6) if best != step):
            assert low - 1e-12 <= (value - optimum) / abs(optimum) <= high + 1e-12


@given(SIGNS, SMALL, st.lists(st.integers(0, 9), min_size=1, max_size=3))
def test_with_only_a_proof_the_gap_is_the_distance_to_it(sign, proven, excesses):
    runs = mirrored(sign, [proven + excess for excess in excesses], proven, None)
    assert runs.gap == pytest.approx([excess / (abs(proven) or 1) for excess in excesses])
    assert runs.facts["i"].kind == "proven bound"


@given(SIGNS, st.integers(2**53, 2**80), st.integers(1, 5))
def test_big_integers_keep_their_differences(sign, optimum, excess):
    runs = mirrored(sign, [optimum, optimum + excess], optimum, optimum)
    assert runs.gap.tolist() == [0, pytest.approx(excess / optimum, rel=1e-12, abs=0)]
    assert runs.rows()[1]["objective"] == sign * (optimum + excess)


@given(SIGNS, st.lists(st.tuples(st.integers(1, 3), SMALL), min_size=2, max_size=6))
def test_lexicographic_gaps_keep_the_order_of_the_tuples(sign, values):
    known, *values = values
    gaps = mirrored(sign, values, None, known).gap.tolist()
    pairs = [*zip(values, gaps, strict=True), (known, 0)]
    for value, gap in pairs:
        for other, other_gap in pairs:
            assert (value < other) == (gap < other_gap)


def test_narrowing_changes_no_gap():
    values = {"a": (3, 100), "b": (4, 900), "c": (5, 100)}
    whole = table(record(name, objective=value) for name, value in values.items())
    assert whole.where({"algorithm": "c"}).rows() == whole.rows()[2:]


def test_narrowing_keeps_the_sense_of_runs_that_all_failed():
    whole = table([record("a", objective=1, sense="max"), record("b", sense="max")])
    (row,) = whole.where({"algorithm": "b"}).rows()
    assert (row["status"], row["sense"], row["gap"]) == ("infeasible", "max", math.inf)


def test_a_runs_own_result_is_not_its_reference():
    runs = table([record(objective=110, lb=100, ub=110)])
    assert (runs.gap[0], runs.facts["i"].kind) == (0.1, "proven bound")


@pytest.mark.parametrize("loose", [{"status": "error"}, {"objective": 120}])
def test_a_runs_loose_claim_is_no_reference(loose):
    runs = table([record(seed=0, objective=110, lb=100), record(seed=1, ub=200, **loose)])
    assert runs.gap[0] == 0.1


def test_objectives_of_different_lengths_are_refused():
    with pytest.raises(hb.InputError, match="same length"):
        table([record(seed=0, objective=1), record(seed=1, objective=(1, 2))]).rows()
    with pytest.raises(hb.InputError, match="same length"):
        table([record(objective=(3, 100), known_lb=90)]).rows()
