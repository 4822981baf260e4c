"""Network metrics over the course of stored runs."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import InputError, listed, unknown
from pytest_heurbench.network.archive import FILE_NAME, Archive, Floats, StoredMetric, counter_array
from pytest_heurbench.network.counters import MESSAGE_COUNTERS
from pytest_heurbench.record import RunRecord

AXES = ("iterations", "messages", "gradient_calls", "time")
_AXIS_COUNTERS = {"messages": "sent_messages", "gradient_calls": "gradient_calls"}
_REPORTED = {  # a metric -> the counter that shows whether it was fed, and the call that feeds it
    "x_updates": ("x_updates", "network.count()"),
    **dict.fromkeys(MESSAGE_COUNTERS, ("sent_messages", "network.message()")),
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Series:
    """One metric of one algorithm on one instance, at every iteration that any run recorded.

    A run has the value of its latest snapshot at or before each iteration. It has NaN before its
    first snapshot and, unless it finished, after its last.
    """

    metric: str
    iterations: NDArray[np.int64]
    values: Floats  # runs × snapshots × (agents or 1), the server last where it counts
    time: Floats  # runs × snapshots: seconds on the run's timer
    messages: Floats  # runs × snapshots: sent so far by all nodes together
    gradient_calls: Floats  # runs × snapshots: made so far by all agents together
    seeds: list[int]
    status: list[str]
    reached: list[int | None]  # each run's last recorded iteration
    state_files: list[Path | None]  # each run's raw states, where it kept them


@dataclass(frozen=True, eq=False)
class NetworkRun:
    """A stored run with its series."""

    record: RunRecord
    status: str
    finished: bool
    archive: Archive | None  # None if it ended before its first snapshot, or was killed

    def has(self, metric: str) -> bool:
        return self.archive is not None and metric in self.archive.metrics


def network_runs(table: RunTable, runs: slice) -> list[NetworkRun]:
    """Open the series of some runs."""
    columns = zip(table.records[runs], table.status[runs], table.valid[runs], strict=True)
    return [
        NetworkRun(record, status, bool(valid), _open(table, record))
        for record, status, valid in columns
    ]


def stored_metrics(runs: list[NetworkRun]) -> dict[str, StoredMetric]:
    """Return the metrics that any of the runs has, by name."""
    return {
        name: metric
        for run in runs
        if run.archive is not None
        for name, metric in run.archive.metrics.items()
    }


def axis(archive: Archive, x: str) -> NDArray[Any]:
    """Return each snapshot's position in iterations, time, messages or gradient calls."""
    if x in _AXIS_COUNTERS:
        return np.asarray(archive[counter_array(_AXIS_COUNTERS[x])].sum(axis=1))
    return archive[x]


def uncounted(x: str) -> str:
    """Word the message for an axis along which no run moved."""
    return (
        f"The runs counted no {x.replace('_', ' ')}. Report messages with network.message(), "
        "and call the costs that network.attach() returns."
    )


def held(positions: NDArray[Any], values: Floats, grid: NDArray[Any], *, finished: bool) -> Floats:
    """Return the latest of ``values`` at or before each point of ``grid``, or NaN."""
    latest = np.searchsorted(positions, grid, side="right") - 1
    result = values[latest].astype(float, copy=False)
    result[(latest < 0) | ((grid > positions[-1]) & (not finished))] = np.nan
    return result


def series(table: RunTable, metric: str, algorithm: str, instance: str | None = None) -> Series:
    """Return a metric at each snapshot of each run. A lone instance need not be named."""
    cells = table.cells(algorithm)
    runs = network_runs(table, cells[pick_instance(list(cells), instance)])
    require_metric(table, runs, metric)
    archives = {row: run.archive for row, run in enumerate(runs) if run.archive and run.has(metric)}
    recorded = {row: archive["iterations"] for row, archive in archives.items()}
    iterations = np.unique(np.concatenate(list(recorded.values())))

    def aligned(arrays: dict[int, Floats]) -> Floats:
        shapes = {array.shape[1:] for array in arrays.values()}
        if len(shapes) > 1:
            raise InputError(
                f"The runs of {algorithm!r} have {listed(sorted(s[0] for s in shapes))} values of "
                f"{metric!r} a snapshot. Give each number of agents an instance of its own."
            )
        result = np.full((len(runs), len(iterations), *shapes.pop()), np.nan)
        for row, array in arrays.items():
            result[row] = held(recorded[row], array, iterations, finished=runs[row].finished)
        return result

    def along(x: str) -> Floats:
        return aligned({row: axis(archive, x) for row, archive in archives.items()})

    kept = [run.archive.header.states_file if run.archive else None for run in runs]
    return Series(
        metric=metric,
        iterations=iterations,
        values=aligned({row: archive.values(metric) for row, archive in archives.items()}),
        time=along("time"),
        messages=along("messages"),
        gradient_calls=along("gradient_calls"),
        seeds=[run.record.seed for run in runs],
        status=[run.status for run in runs],
        reached=[run.record.network.iteration if run.record.network else None for run in runs],
        state_files=[Path(name) if name else None for name in kept],
    )


def unavailable(table: RunTable) -> dict[str, str]:
    """Return the metrics that some run could not compute, each with its reason."""
    return {
        metric: reason
        for record in table.records
        if record.network is not None
        for metric, reason in record.network.unavailable.items()
    }


def never_reported(table: RunTable, metric: str) -> str | None:
    """Return why a counter that the test must feed, and that is 0 in every run, proves nothing."""
    counter, call = _REPORTED.get(metric, (None, None))
    totals = [run.metric(counter) for run in table.records if run.network] if counter else []
    if not totals or any(total != 0 for total in totals):
        return None
    return f"No run counted {counter}. Report them with {call}, before the last snapshot."


def pick_instance(instances: list[str], wanted: str | None) -> str:
    """Return the instance that was named, or the only one."""
    if wanted is None and len(instances) == 1:
        return instances[0]
    if wanted is None:
        raise InputError(f"Name one of the instances: {listed(instances, 25)}.")
    if str(wanted) not in instances:
        raise InputError(unknown("instance", wanted, instances))
    return str(wanted)


def require_metric(table: RunTable, runs: list[NetworkRun], metric: str) -> StoredMetric:
    """Return a metric's description, or say why these runs have no series of it."""
    known = stored_metrics(runs)
    if metric in known:
        return known[metric]
    if reason := unavailable(table).get(metric):
        raise InputError(f"The metric {metric!r} is unavailable: {reason}.")
    if not known:
        raise InputError(
            f"These runs of {table.name!r} have no network series. Call network.snapshot() in the "
            "test, and load its results folder: baselines and CSV files hold no series."
        )
    raise InputError(unknown("network metric", metric, known))


def _open(table: RunTable, record: RunRecord) -> Archive | None:
    last = record.network.iteration if record.network else math.inf
    if last is None:
        return None
    source = f"{FILE_NAME} of {record.algorithm!r} on {record.instance!r}, seed {record.seed},"
    try:
        content = table.read_file(record, FILE_NAME)
    except OSError as error:
        raise InputError(
            f"{source} cannot be read ({error}). Copy the whole results folder."
        ) from error
    return None if content is None else Archive(content, source, last)
