"""Builders for the tests of analysis, written gates and import and export."""

from support import record, table

import pytest_heurbench as hb
from pytest_heurbench.record import Trace


def experiment(records, **context):
    return hb.Experiment(table(records, **context))


def runs(objectives, algorithm="a", instance="i", optimum=100, **fields):
    """One run for each objective. A string is the status of a run without one."""
    return [
        record(
            algorithm,
            instance,
            seed,
            status=value if isinstance(value, str) else "ok",
            objective=None if isinstance(value, str) else value,
            **{"known_lb": optimum, "known_ub": optimum, **fields},
        )
        for seed, value in enumerate(objectives)
    ]


def traced(points, seed=0, axis="time", optimum=100, **fields):
    """A run with a trace of (cost, objective) pairs."""
    costs, objectives = map(list, zip(*points, strict=True))
    fields = {"objective": objectives[-1], "known_lb": optimum, "known_ub": optimum, **fields}
    return record(seed=seed, trace=Trace(objective=objectives, **{axis: costs}), **fields)


def timed(cost, sizes, repeats=1, **fields):
    """Runs whose wall and CPU time is ``cost(size)``."""
    return [
        record("a", f"n{n}", seed, size=n, cpu_time=(t := cost(n)), wall_time=t, **fields)
        for n in sizes
        for seed in range(repeats)
    ]
