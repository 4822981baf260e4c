"""Network runs as they stood when a budget of messages, calls, iterations or time was spent."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from msgspec.structs import replace as changed

from pytest_heurbench.analysis.network_series import AXES, NetworkRun, axis, network_runs, uncounted
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import CannotJudge, InputError, listed, unknown
from pytest_heurbench.record import RunRecord

__tracebackhide__ = True

_ROUNDING = 1e-9  # ten messages of size 0.1 must fit a budget of 1


def within(table: RunTable, budget: Mapping[str, float]) -> RunTable:
    """Return the runs, each cut off at its last snapshot within all the limits.

    What a run measured only at its end, such as its CPU time, becomes unknown. A failed run stays
    failed.
    """
    _check(budget)
    runs = network_runs(table, slice(None))
    if blind := {run.record.algorithm for run in runs if run.finished and not run.archive}:
        raise CannotJudge(
            f"within() needs network snapshots, and runs of {listed(sorted(blind))} have none. "
            "Leave those out with where(algorithm=...); baselines and CSV files hold no snapshots."
        )
    archives = [run.archive for run in runs if run.archive]
    for x in budget:
        if archives and x != "iterations" and not any(axis(a, x)[-1] for a in archives):
            raise CannotJudge(f"{uncounted(x)} So any run would be within the budget.")
    return RunTable(table.name, replace(table.results, records=[_cut(r, budget) for r in runs]))


def _check(budget: Mapping[str, float]) -> None:
    if not budget:
        raise InputError(f"within() needs a budget, such as messages=100: {listed(AXES)}.")
    for x, limit in budget.items():
        if x not in AXES:
            raise InputError(unknown("budget", x, AXES))
        if not isinstance(limit, numbers.Real) or not limit >= 0:
            raise InputError(f"The budget of {x} must be a number of 0 or more, not {limit!r}.")


def _cut(run: NetworkRun, budget: Mapping[str, float]) -> RunRecord:
    old, archive = run.record, run.archive
    if not (archive and old.network):
        return old
    facts = changed(old.network, iteration=None)
    new = changed(
        old, network=facts, objective=None, lb=None, ub=None, metrics=None, trace=None,
        wall_time=None, cpu_time=None, evaluations=None, peak_memory=None,
    )  # fmt: skip
    fits = [axis(archive, x) <= limit * (1 + _ROUNDING) for x, limit in budget.items()]
    row = int(np.logical_and.reduce(fits).sum()) - 1  # every axis only rises
    if row < 0:
        return _without_result(new, "The run took no snapshot within the budget.")
    facts.iteration, new.wall_time = int(archive["iterations"][row]), float(archive["time"][row])
    with np.errstate(all="ignore"):
        values = {name: float(archive.values(name)[row].mean()) for name in archive.metrics}
    renamed = {name for name in values if f"network_{name}" in (old.metrics or ())}
    new.metrics = {
        f"network_{name}" if name in renamed else name: value
        for name, value in values.items()
        if math.isfinite(value)
    }
    if facts.objective and run.finished:
        if not math.isfinite(values[facts.objective]):
            return _without_result(new, f"{facts.objective} has no value at the budget.")
        new.objective = values[facts.objective]
    return new


def _without_result(record: RunRecord, reason: str) -> RunRecord:
    if record.status == "ok":
        record.status, record.message = "infeasible", reason
    return record
