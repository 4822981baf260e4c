"""Stored runs under new bounds, without a rerun."""

from __future__ import annotations

import copy
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pytest_heurbench.errors import InputError, listed
from pytest_heurbench.instances.bounds import read_bounds
from pytest_heurbench.instances.values import checked_bounds
from pytest_heurbench.record import Bounds, RunRecord, bound_violation, exceeds
from pytest_heurbench.store.results import Results
from pytest_heurbench.store.rows import judge_bounds


def with_bounds(results: Results, bounds: str | os.PathLike[str] | Mapping[str, Any]) -> Results:
    """Return the runs with the bounds of a table or mapping, and ``invalid`` judged afresh.

    An instance or a side that the new bounds leave out keeps its old value.
    """
    senses = {run.sense for run in results.records}
    tables = {
        sense: bounds if isinstance(bounds, Mapping) else read_bounds(bounds, sense=sense)
        for sense in senses
    }
    wanted = {(run.sense, run.instance) for run in results.records}
    new = {
        (sense, name): checked_bounds(name, tables[sense][name])
        for sense, name in wanted
        if name in tables[sense]
    }
    if results.records and not new:
        raise InputError("The new bounds name none of the instances.")
    records = [
        _rejudged(run, new[key]) if (key := (run.sense, run.instance)) in new else run
        for run in results.records
    ]
    return replace(results, records=records)


def _rejudged(old: RunRecord, bounds: Bounds) -> RunRecord:
    run = copy.copy(old)
    if old.status == "invalid" and old.objective is not None and bound_violation(old):
        run.status, run.message = "ok", None
    lb = old.known_lb if bounds[0] is None else bounds[0]
    ub = old.known_ub if bounds[1] is None else bounds[1]
    corrects_the_other_side = lb is not None and ub is not None and exceeds(lb, ub, 0)
    run.known_lb, run.known_ub = bounds if corrects_the_other_side else (lb, ub)
    judge_bounds(run)
    return run
