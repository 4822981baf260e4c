"""Best-so-far traces, and the budgets that end them."""

import bisect
import copy
import itertools
import math
import pickle
from multiprocessing.pool import ThreadPool

import numpy as np
import pytest
from capture_support import finished, new_run
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from pytest_heurbench import InputError

values = st.integers(-50, 50) | st.floats(-50, 50) | st.just(math.nan)


@given(
    st.lists(st.lists(values, min_size=1, max_size=6), max_size=8),
    st.sampled_from(["min", "max"]),
    st.sampled_from(["one by one", "list", "array", "column"]),
    st.integers(1, 30),
)
def test_a_tracked_function_traces_the_improvements_within_budget(batches, sense, form, budget):
    def body(run):
        cost = run.track(lambda value: value)
        for batch in batches:
            if form == "one by one":
                list(map(cost, batch))
            else:
                cost({"list": batch, "array": np.array(batch), "column": np.c_[batch]}[form])

    counted = list(itertools.chain(*batches))[:budget]
    sign, expected = 1 if sense == "min" else -1, []
    for count, value in enumerate(counted, 1):
        if value == value and (not expected or sign * value < sign * expected[-1][1]):
            expected.append((count, value))

    record = finished(body, sense=sense, max_evaluations=budget)
    assert (record.status, record.evaluations or 0) == ("ok", len(counted))
    trace = record.trace
    assert (list(zip(trace.evaluations, trace.objective, strict=True)) if trace else []) == expected
    assert record.objective == (expected[-1][1] if expected else None)


@pytest.mark.parametrize(
    "solve",
    [
        lambda f: optimize.differential_evolution(f, [(-5, 5)] * 4, seed=1),
        lambda f: optimize.differential_evolution(
            f, [(-5, 5)] * 4, seed=1, vectorized=True, updating="deferred"
        ),
        lambda f: optimize.dual_annealing(f, [(-5, 5)] * 4, seed=1),
        lambda f: optimize.direct(f, [(-5, 5)] * 4),
        lambda f: optimize.minimize(f, np.full(4, -3.0), method="SLSQP"),
    ],
)
def test_the_budget_ends_a_run_inside_scipy(solve):
    seen = []

    def rosenbrock(x):
        seen.extend(np.atleast_1d(optimize.rosen(x)))
        return optimize.rosen(x)

    record = finished(lambda run: solve(run.track(rosenbrock)), max_evaluations=70)
    assert (record.status, record.evaluations, record.objective) == ("ok", 70, min(seen[:70]))


def test_a_solver_that_catches_every_exception_still_stops(seconds):
    def body(run):
        cost = run.track(lambda x, *, scale: seconds.spend(2) or x * scale)
        for x in range(100, 0, -1):
            try:
                cost(x=x, scale=10)
            except Exception:
                continue

    record = finished(body, time_limit=5)  # the third evaluation ends after the limit
    assert (record.status, record.evaluations, record.objective) == ("ok", 3, 990)
    assert record.trace.time == [2, 4]


def test_the_budget_ends_a_run_whose_threads_evaluate():
    def body(run):
        with ThreadPool(2) as pool:
            pool.map_async(run.track(abs), range(5, 50)).get(timeout=10)

    record = finished(body, max_evaluations=10)
    assert record.status == "ok" and 10 <= record.evaluations <= 11


def test_a_solver_that_counts_for_itself_is_held_to_the_budget():
    def body(run):
        run.improve(9, evaluations=50)
        run.record(objective=5, evaluations=150)

    assert [finished(body, max_evaluations=most).objective for most in (149, 150)] == [9, 5]


def test_tuples_are_lexicographic_unless_they_hold_a_gradient():
    routes = finished(lambda run: list(map(run.track(tuple), [[4, 10], [3, 99], [4, 1]])))
    assert routes.trace.objective == [(4, 10), (3, 99)]
    assert finished(lambda run: run.track(lambda x: (3.0, x))(np.ones(2))).objective == 3
    assert "cannot be compared" in finished(lambda run: list(map(run.improve, [1, (1, 2)]))).message
    assert "shape (2, 2)" in finished(lambda run: run.track(np.eye)(2)).message


def test_large_integers_are_not_compared_as_floats():
    steps = [2**60, np.int64(2**60 - 1), 2**60 - 2, float(2**60), 2**60 - 3]
    record = finished(lambda run: list(map(run.track(lambda x: x), steps)))
    assert record.trace.objective == [2**60 - step for step in range(4)]


def test_bounds_are_traced_and_the_recorded_result_ends_the_trace(seconds):
    def body(run):
        for point in [{"lb": 1}, {"objective": 9, "lb": 0}, {"objective": 10}, {"lb": 4}]:
            seconds.spend(1)
            run.improve(**point)
        seconds.spend(1)
        run.record(objective=7)

    record = finished(body)
    assert (record.objective, record.lb) == (7, 4)
    trace = record.trace
    assert (trace.time, trace.objective, trace.lb) == ([1, 2, 4, 5], [None, 9, 9, 7], [1, 1, 4, 4])
    assert trace.evaluations is trace.ub is None


def test_the_budget_can_be_watched(seconds):
    def body(run):
        cost = run.track(abs)
        left = []
        while not run.should_stop():
            left.append(run.remaining)
            cost(1), seconds.spend(2)
        seen.append([*left, run.remaining])

    seen = []
    finished(body, time_limit=5), finished(body, max_evaluations=2)
    assert seen == [[5, 3, 1, 0], [2, 1, 0]]
    assert new_run().remaining == math.inf


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["improve 9", 10.1, "improve 5", "record 5"], ("ok", 9)),
        (["improve 9", 10.1, "record 8"], ("ok", 8)),  # just handed in, with no sign of when found
        ([10.1, "record 5"], ("ok", 5)),
        ([10.9, "record 5"], ("timeout", None)),
        (["improve 9", 10.9, "record 5"], ("ok", 9)),
        (["should_stop", 10.9, "record 5"], ("ok", 5)),
        (["should_stop", 12, "record 5"], ("timeout", None)),
    ],
)
def test_what_is_found_after_the_limit_does_not_count(seconds, steps, expected):
    def body(run):
        for step in steps:
            if isinstance(step, str):
                name, *arguments = step.split()
                getattr(run, name)(*map(int, arguments))
            else:
                seconds.spend(step)

    record = finished(body, time_limit=10)
    assert (record.status, record.objective) == expected
    assert record.trace is None or max(record.trace.time) <= 10


@pytest.mark.parametrize("axis", ["time", "evaluations"])
def test_a_huge_trace_keeps_its_ends_its_shape_and_its_late_improvements(axis):
    moments = [*range(1, 30_001), *range(100_000, 2_000_001, 100_000)]

    def body(run):
        for moment in moments:
            run.improve(-moment, **{axis: moment})

    trace = finished(body).trace
    kept = getattr(trace, axis)
    assert len(kept) <= 400 and trace.objective == [-moment for moment in kept]
    assert kept[0] == 1 and kept[-20:] == moments[-20:]
    # Every value is seen to be reached, at most 10% later than it was.
    assert all(kept[bisect.bisect_left(kept, moment)] <= 1.1 * moment for moment in moments)


def test_a_copied_callback_reports_to_the_same_run_and_a_pickled_one_is_refused():
    run = new_run()
    assert copy.deepcopy({"run": run})["run"] is run
    with pytest.raises(InputError, match="uncounted"):
        pickle.dumps(run)
