"""Hands what a network run measured to its run: final values, status and the stored file."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_heurbench.capture.run import Run
from pytest_heurbench.errors import InputError
from pytest_heurbench.network import archive
from pytest_heurbench.network.archive import Floats, Header, StoredMetric, counter_array
from pytest_heurbench.network.counters import Counters
from pytest_heurbench.network.history import History
from pytest_heurbench.network.metric import BulkMetric, CounterMetric, Metric

__tracebackhide__ = True


def store_series(
    run: Run, history: History, counters: Counters, metrics: Sequence[Metric], states: str | None
) -> dict[str, float]:
    """Attach ``network.npz``, and return each metric's final mean over the agents."""
    totals = counters.by_name(np.array(history.totals))
    arrays: dict[str, NDArray[Any]] = {
        "iterations": np.array(history.iterations, dtype=np.int64),
        "time": np.array(history.times),
        **{counter_array(name): values for name, values in totals.items()},
    }
    stored, finals = [], {}
    for number, metric in enumerate(metrics):
        if isinstance(metric, CounterMetric):
            name = counter_array(metric.name)
        else:
            name = f"metric_{number}"
            arrays[name] = history.values(metric)
        stored.append(_described(metric, name, arrays[name]))
        with np.errstate(all="ignore"):
            finals[metric.name] = float(arrays[name][-1].mean())
    header = Header(
        version=archive.VERSION, agents=counters.agents, metrics=stored, states_file=states
    )
    run.attach_file(archive.FILE_NAME, archive.pack(header, arrays))
    return finals


def divergence(history: History, metrics: Sequence[Metric], finals: dict[str, float]) -> str | None:
    """Return how the run diverged, or None if it did not."""
    if history.diverged_at is not None:
        return (
            f"The run diverged: the state of {history.diverged_node} is not finite at iteration "
            f"{history.diverged_at}."
        )
    for metric in metrics:
        if isinstance(metric, BulkMetric) and math.isinf(finals[metric.name]):
            return (
                f"The run diverged: {metric.name} is infinite at iteration "
                f"{history.iterations[-1]}."
            )
    return None


def record_finals(run: Run, finals: dict[str, float]) -> None:
    """Record the final values, beside any feature or number of the user's with the same name."""
    taken = run.case.instance.features.keys() | run.state.given.metrics.keys()
    columns: dict[str, Any] = {
        f"network_{name}" if name in taken else name: value for name, value in finals.items()
    }
    run.record(**columns)


def record_objective(run: Run, metric: str, value: float) -> None:
    if run.state.given.objective is not None:
        raise InputError(
            f"The run has two objectives: {metric!r} from network.attach(), and one from "
            "run.record(). Keep one."
        )
    run.record(objective=value)


def _described(metric: Metric, array: str, values: Floats) -> StoredMetric:
    return StoredMetric(
        name=metric.name,
        label=metric.label,
        format=metric.format,
        better=metric.better,
        log=bool(metric.log),
        per_agent=values.shape[1] > 1,
        array=array,
    )
