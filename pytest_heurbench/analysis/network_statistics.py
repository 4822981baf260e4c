"""Network metrics reduced over agents and seeds, for tables and plots."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pytest_heurbench.analysis.network_series import (
    NetworkRun,
    axis,
    held,
    network_runs,
    stored_metrics,
)
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import InputError, unknown
from pytest_heurbench.network.archive import Floats

STATISTICS: dict[str, Callable[[Floats], Any]] = {
    "mean": np.mean, "std": np.std, "min": np.min, "max": np.max, "median": np.median,
}  # fmt: skip
_MOST_POSITIONS = 2000  # of a curve against an axis on which each run has positions of its own


@dataclass(frozen=True, eq=False)
class Curves:
    """Each run's mean over its agents, at shared positions. NaN where a run has no value."""

    x: Floats
    y: Floats  # runs × positions
    finished: list[bool]


def by_algorithm(table: RunTable, instance: str) -> dict[str, list[NetworkRun]]:
    """Open the runs on one instance, of each algorithm that used the network."""
    cells = {name: table.cells(name).get(instance) for name in table.algorithms}
    users = {run.algorithm for run in table.records if run.network}
    return {
        name: network_runs(table, cell) for name, cell in cells.items() if cell and name in users
    }


@np.errstate(all="ignore")
def final_statistics(
    runs: Sequence[NetworkRun], metric: str, statistics: Sequence[str]
) -> dict[str, tuple[float, float]]:
    """Reduce the last snapshot over agents, then give mean and std over the finished runs.

    Both stds divide by n. A finished run that lacks the metric makes the result NaN.
    """
    finals = [
        run.archive.values(metric)[-1] if run.archive and run.has(metric) else np.full(1, np.nan)
        for run in runs
        if run.finished
    ]
    result = {}
    for name in statistics:
        reduced = np.array([STATISTICS[name](values) for values in finals] or [np.nan])
        result[name] = float(reduced.mean()), float(reduced.std())
    return result


def statistic_rows(table: RunTable, statistics: Sequence[str]) -> list[dict[str, Any]]:
    """Return one dict for each instance, algorithm, metric and statistic over the agents.

    A metric with one value a snapshot has one row, whose statistic is None.
    """
    names = [statistics] if isinstance(statistics, str) else list(statistics)
    for name in set(names) - STATISTICS.keys():
        raise InputError(unknown("statistic", name, STATISTICS))
    rows = []
    for instance in table.instances:
        for algorithm, runs in by_algorithm(table, instance).items():
            counts = {"finished": sum(run.finished for run in runs), "runs": len(runs)}
            for metric in stored_metrics(runs).values():
                found = final_statistics(runs, metric.name, names if metric.per_agent else ["mean"])
                rows += [
                    {
                        "instance": instance, "algorithm": algorithm, "metric": metric.name,
                        "statistic": name if metric.per_agent else None,
                        "mean": mean, "std": std, **counts,
                    }
                    for name, (mean, std) in found.items()
                ]  # fmt: skip
    return rows


@np.errstate(all="ignore")
def curves(runs: Sequence[NetworkRun], metric: str, x: str) -> Curves | None:
    """Return a metric against iterations, messages, gradient calls or time, if a run has it."""
    own = {
        row: (axis(run.archive, x), run.archive.values(metric).mean(axis=1))
        for row, run in enumerate(runs)
        if run.archive and run.has(metric)
    }
    if not own:
        return None
    grid = np.unique(np.concatenate([positions for positions, _ in own.values()]))
    most = max(_MOST_POSITIONS, *(len(positions) for positions, _ in own.values()))
    if len(grid) > most:
        grid = grid[np.linspace(0, len(grid) - 1, most).astype(int)]
    y = np.full((len(runs), len(grid)), np.nan)
    for row, (positions, values) in own.items():
        # While a run sets itself up, which takes time and calls, it is at its starting point.
        at = grid if x == "iterations" else np.maximum(grid, positions[0])
        y[row] = held(positions, values, at, finished=runs[row].finished)
    return Curves(grid.astype(float), y, [run.finished for run in runs])
