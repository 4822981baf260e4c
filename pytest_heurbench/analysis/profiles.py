"""Dolan–Moré performance profiles and Moré–Wild data profiles."""

from __future__ import annotations

import numpy as np

from pytest_heurbench.analysis.anytime import axis_of, hitting_times, spent
from pytest_heurbench.analysis.distributions import StepFunction
from pytest_heurbench.analysis.gaps import Floats
from pytest_heurbench.analysis.measures import cost
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.analysis.traces import traces_of
from pytest_heurbench.errors import InputError, listed
from pytest_heurbench.wording import column_label


def performance_profiles(
    table: RunTable, of: str = "wall_time", gap: float | None = None, floor: float = 0.0
) -> dict[str, StepFunction]:
    """Return by algorithm the share of instances solved within τ times the best cost.

    A run solves its instance by finishing, or with ``gap``, by reaching that gap. The cost of
    several runs is their total per success. Costs below ``floor`` count as ``floor``.
    """
    costs = np.array([_costs_by_instance(table, name, of, gap) for name in table.algorithms])
    costs = np.maximum(costs.reshape(len(table.algorithms), len(table.instances)), floor)
    best = costs.min(axis=0, initial=np.inf)
    if (best <= 0).any():
        names = listed(table.instances[position] for position in np.flatnonzero(best <= 0))
        raise InputError(
            f"A performance profile divides by the best {column_label(of)}, which is not "
            f"positive on {names}. Pass floor=, the least cost that can be measured."
        )
    ratios = costs / np.where(np.isinf(best), 1, best)
    return dict(zip(table.algorithms, map(StepFunction.of, ratios), strict=True))


def data_profiles(table: RunTable, tolerance: float = 1e-3) -> dict[str, StepFunction]:
    """Return by algorithm the share of runs that converge within κ·(size + 1) evaluations.

    A run has converged once f(x₀) − f ≥ (1 − tolerance)·(f(x₀) − f_best). On each instance,
    f(x₀) is the worst first value of any run, and f_best the best value of any.
    """
    if not 0 <= tolerance < 1:
        raise InputError(f"tolerance is a share from 0 to below 1, such as 1e-3, not {tolerance}.")
    sizes = table.column("size")
    if np.isnan(sizes).any():
        raise InputError("A data profile needs each instance's dimension. Give it as the size.")
    traces = traces_of(table)
    evaluations = traces.axes[axis_of(table, of="evaluations")]
    instance = table.instance[traces.run]
    start, best = np.full(len(table.instances), -np.inf), np.full(len(table.instances), np.inf)
    np.maximum.at(start, instance, traces.gap)
    np.minimum.at(best, instance, traces.gap)
    converged = traces.gap - best[instance] <= tolerance * (start - best)[instance]
    needed = np.full(len(table), np.inf)
    np.minimum.at(needed, traces.run[converged], evaluations[converged])
    budgets = needed / (sizes + 1)
    return {name: StepFunction.of(budgets[table.of(name)]) for name in table.algorithms}


def _costs_by_instance(table: RunTable, algorithm: str, of: str, gap: float | None) -> Floats:
    runs = table.of(algorithm)
    if gap is None:
        costs = cost(table, runs, of)
    else:
        of = axis_of(table, algorithm, of)
        costs = hitting_times(table, algorithm, gap, of)[:, 0]
    solved = np.isfinite(costs)
    if not solved.all():
        costs = np.where(solved, costs, spent(table, runs, of))
    instance, count = table.instance[runs], len(table.instances)
    total, successes = np.bincount(instance, costs, count), np.bincount(instance, solved, count)
    return np.where(successes > 0, total / np.maximum(successes, 1), np.inf)
