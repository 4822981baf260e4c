"""A run's cost or quality with failures ranked worst, and summaries that keep them."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from pytest_heurbench.analysis.gaps import Floats
from pytest_heurbench.analysis.run_table import Indices, Mask, RunTable, once_per_table
from pytest_heurbench.errors import InputError, counted
from pytest_heurbench.wording import TIMES, column_label

GAPS = ("gap", "gap_low", "gap_high")
ROUNDING = 1e-12  # relative differences below this come from the order of additions
_AT_THE_LIMIT = 0.95  # solvers that watch the clock themselves stop a little early


def finished(table: RunTable) -> Mask:
    """Say which runs ended by themselves or at their budget, with a result."""
    return np.asarray(table.status == "ok")


def cost(table: RunTable, runs: slice, of: str) -> Floats:
    """Return a column with +inf for the runs that failed or were killed."""
    return _known(table, runs, of, finished(table)[runs])


def quality(table: RunTable, runs: slice, of: str = "gap") -> Floats:
    """Return a column with +inf for the runs without a valid result."""
    if of not in (*GAPS, "objective"):
        return _known(table, runs, of, table.valid[runs])
    if not table.has_objectives:
        raise InputError(
            f"No run of {table.name!r} recorded an objective, so there is no {of}. "
            "Call run.record(objective=...), or choose a time or a metric with of=."
        )
    return table.column(of)[runs]


def budget(table: RunTable, of: str) -> Floats:
    """Return each run's limit on evaluations or on time, and NaN where it had none."""
    if of == "evaluations":
        return np.array([run.max_evaluations for run in table.records], dtype=float)
    return table.column("time_limit")


def at_time_limit(table: RunTable, runs: slice) -> Mask:
    """Say which runs used up their time limit."""
    return table.column("wall_time")[runs] >= _AT_THE_LIMIT * table.column("time_limit")[runs]


def at_budget(table: RunTable, runs: slice, of: str) -> Mask:
    """Say which runs a budget cut short, so that ``of`` tells the budget and not the need."""
    if of not in (*TIMES, "evaluations"):
        return np.zeros(len(table), dtype=bool)[runs]
    if of in TIMES and equal_work(table, runs):
        return at_time_limit(table, runs)
    return at_time_limit(table, runs) | _out_of_evaluations(table)[runs]


def equal_work(table: RunTable, runs: slice) -> bool:
    """Say whether all finished runs used all their evaluations, so that times are per budget."""
    spent = _out_of_evaluations(table)[runs]
    return bool(spent.any() and spent[finished(table)[runs]].all())


@once_per_table
def absolute_gaps(table: RunTable) -> Mask:
    """Say for each instance whether its gaps are differences, because its reference is 0."""
    return np.array([facts.absolute for facts in table.facts.values()], dtype=bool)


def group_means(groups: Indices, values: Floats, count: int) -> Floats:
    """Return the mean of each of ``count`` groups, and NaN for an empty one."""
    with np.errstate(invalid="ignore"):
        return np.bincount(groups, values, count) / np.bincount(groups, minlength=count)


def instance_means(table: RunTable, runs: slice, values: Floats) -> Floats:
    """Return the mean of these runs' values on each instance that they cover."""
    present, groups = np.unique(table.instance[runs], return_inverse=True)
    return group_means(groups, values, len(present))


def quantile(values: ArrayLike, shares: ArrayLike) -> Floats:
    """Return linearly interpolated quantiles along the first axis.

    Unlike ``numpy.quantile``, a quantile next to an infinite value is infinite and not NaN.
    """
    ordered = np.sort(values, axis=0)
    position = np.round(np.asarray(shares, dtype=float) * (len(ordered) - 1), 9)
    low, high = ordered[np.floor(position).astype(int)], ordered[np.ceil(position).astype(int)]
    weight = (position % 1).reshape(position.shape + (1,) * (ordered.ndim - 1))
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(low == high, low, low * (1 - weight) + high * weight))


@once_per_table
def _out_of_evaluations(table: RunTable) -> Mask:
    return table.column("evaluations") >= budget(table, "evaluations")


def _known(table: RunTable, runs: slice, of: str, counts: Mask) -> Floats:
    values = np.where(counts, table.column(of)[runs], np.inf)
    blank = np.flatnonzero(np.isnan(values)) + (runs.start or 0)
    if lacking := [run for i in blank.tolist() if (run := table.records[i]).metric(of) is None]:
        first = lacking[0]
        raise InputError(
            f"The {column_label(of)} of {counted(len(lacking), 'run')} is unknown, such as "
            f"{first.algorithm!r} on {first.instance!r}. Record it, or choose another column "
            "with of=."
        )
    return np.where(np.isnan(values), np.inf, values)  # a metric recorded as NaN is the worst
