"""Stored runs under new bounds, without a rerun."""

from __future__ import annotations

import copy
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pytest_heurbench.errors import InputError
from pytest_heurbench.record import Bounds, RunRecord, Sense, bound_violation, exceeds
from pytest_heurbench.store.results import Results


def with_bounds(results: Results, bounds: str | os.PathLike[str] | Mapping[str, Any]) -> Results:
    """Return the runs with the bounds of a table or mapping, and ``invalid`` judged afresh.

    An instance or a side that the new bounds leave out keeps its old value.
    """
    from pytest_heurbench.instances.known_bounds import bounds_table, lacking_rows, matched_bounds

    names: dict[Sense, dict[str, None]] = {}
    for run in results.records:
        names.setdefault(run.sense, {})[run.instance] = None
    tables = {sense: bounds_table(bounds, sense) for sense in names}
    new = {sense: matched_bounds(list(names[sense]), tables[sense], sense) for sense in names}
    if names and not any(new.values()):
        sense = next(iter(names))
        raise InputError(
            lacking_rows("The table of bounds", list(names[sense]), list(tables[sense]))
        )
    records = [
        rebound(run, _completed(run, pair)) if (pair := new[run.sense].get(run.instance)) else run
        for run in results.records
    ]
    return replace(results, records=records)


def rebound(old: RunRecord, bounds: Bounds) -> RunRecord:
    """Return the run with exactly these known bounds, and ``invalid`` judged afresh."""
    run = copy.copy(old)
    if old.status == "invalid" and old.objective is not None and bound_violation(old):
        run.status, run.message = "ok", None
    run.known_lb, run.known_ub = bounds
    judge_bounds(run)
    return run


def judge_bounds(run: RunRecord) -> None:
    """Mark a run as invalid if its result contradicts a proven bound."""
    if run.status in ("ok", "timeout", "memory") and (reason := bound_violation(run)):
        run.status, run.message = "invalid", reason


def _completed(run: RunRecord, bounds: Bounds) -> Bounds:
    """Fill a side that the new bounds lack with the old one, unless they contradict it."""
    lb = run.known_lb if bounds[0] is None else bounds[0]
    ub = run.known_ub if bounds[1] is None else bounds[1]
    return bounds if lb is not None and ub is not None and exceeds(lb, ub, 0) else (lb, ub)
