"""All the traces of an experiment, flattened once into arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pytest_heurbench.analysis.gaps import Floats, gaps
from pytest_heurbench.analysis.measures import ROUNDING, absolute_gaps, quality
from pytest_heurbench.analysis.run_table import Indices, RunTable, once_per_table
from pytest_heurbench.errors import InputError, unknown
from pytest_heurbench.record import Objective, RunRecord, components

AXES = ("wall_time", "evaluations", "cpu_time")


class Traces:
    """Each run's incumbents, in the table's order. Run ``i`` has ``starts[i]:starts[i + 1]``.

    A valid run ends with its recorded result, so one without a trace has a single point. Any
    other run has none: it never reaches a target.
    """

    def __init__(self, table: RunTable) -> None:
        quality(table, slice(0))  # refuses an experiment without objectives
        objectives: list[Objective] = []
        times: list[float | None] = []
        evaluations: list[int | None] = []
        starts = [0]
        for run, valid in zip(table.records, table.valid.tolist(), strict=True):
            if valid:
                own_objectives, own_times, own_evaluations = _points(run, table.sign)
                objectives += own_objectives
                times += own_times
                evaluations += own_evaluations
            starts.append(len(objectives))
        self.starts: Indices = np.array(starts)
        self.run: Indices = np.repeat(np.arange(len(table)), np.diff(starts))
        untraced = np.array([run.trace is None for run in table.records], dtype=bool)
        self.axes: dict[str, Floats] = {
            "wall_time": np.array(times, dtype=float),
            "evaluations": np.array(evaluations, dtype=float),
            "cpu_time": np.where(untraced, table.column("cpu_time"), np.nan)[self.run],
        }
        self.objective, self.gap, self.primal_gap = np.empty((3, len(self.run)))
        instance = table.instance[self.run]
        exact = np.fromiter(objectives, object, len(objectives))
        groups = _groups(instance, len(table.instances))
        for facts, at in zip(table.facts.values(), groups, strict=True):
            if len(at) and facts.reference is not None:
                values = exact[at].tolist()
                self.objective[at] = np.array(values, dtype=float).reshape(len(at), -1)[:, -1]
                self.gap[at] = gap = gaps(values, facts.reference, table.sign)
                self.primal_gap[at] = _primal_gaps(values, gap, facts.reference, table.sign)
        self._reach = self.gap - ROUNDING * ~absolute_gaps(table)[instance]

    def axis(self, of: str | None, runs: slice = slice(None)) -> str:
        """Return the column to measure along: wall time by default, or evaluations without it."""
        wanted = "wall_time" if of == "time" else of
        if wanted is not None and wanted not in AXES:
            raise InputError(unknown("axis of a trace named", of, AXES))
        # One axis for the whole experiment, if it has one, keeps its algorithms comparable.
        for points in (slice(None), self.points(runs)):
            for name in [wanted] if wanted else AXES[:2]:
                if not np.isnan(self.axes[name][points]).any():
                    return name
        raise InputError(
            f"Not every run is traced against {wanted or 'time or evaluations'}. run.improve "
            "records wall_time, and run.track evaluations too; choose between them with of=."
        )

    def points(self, runs: slice) -> slice:
        """Return where these runs' points are."""
        start, stop, _ = runs.indices(len(self.starts) - 1)
        return slice(int(self.starts[start]), int(self.starts[stop]))

    def primal_gap_moves(self, runs: slice) -> bool:
        """Say whether it ever leaves 1. It does not where the reference is 0 and none reach it."""
        return bool((self.primal_gap[self.points(runs)] < 1).any())

    def hits(self, runs: slice, targets: ArrayLike, axis: str) -> Floats:
        """Return runs × targets: the cost at which a gap was first reached, or +inf."""
        reached = self._count(self._reach, runs, targets)
        first = self.starts[1:][runs, None] - reached
        return _pick(self.axes[axis], first, reached > 0)

    def gaps_at(self, runs: slice, costs: ArrayLike, axis: str) -> Floats:
        """Return runs × costs: the incumbent's gap, or +inf before the first."""
        seen = self._count(self.axes[axis], runs, costs)
        return _pick(self.gap, self.starts[:-1][runs, None] + seen - 1, seen > 0)

    def _count(self, values: Floats, runs: slice, limits: ArrayLike) -> Indices:
        """Return runs × limits: how many of a run's values are at or below a limit."""
        ordered, back = np.unique(np.atleast_1d(limits).astype(float), return_inverse=True)
        if np.isnan(ordered).any():
            raise InputError("A target or a budget must be a number, not NaN or None.")
        start, stop, _ = runs.indices(len(self.starts) - 1)
        points, width = self.points(runs), len(ordered) + 1
        cells = (self.run[points] - start) * width + np.searchsorted(ordered, values[points])
        counts = np.bincount(cells, minlength=(stop - start) * width).reshape(-1, width)
        return np.asarray(counts.cumsum(axis=1)[:, back])


@once_per_table
def traces_of(table: RunTable) -> Traces:
    """Return the table's traces, which are flattened on first use."""
    return Traces(table)


def _points(run: RunRecord, sign: int) -> tuple[Any, Any, Any]:
    """Return a valid run's objectives, times and evaluation counts."""
    trace, result = run.trace, run.objective
    if trace is None:
        return (result,), (run.wall_time,), (run.evaluations,)
    objectives: list[Any] = trace.objective
    times: list[Any] = trace.time or [None] * len(objectives)
    evaluations: list[Any] = trace.evaluations or [None] * len(objectives)
    if objectives and objectives[0] is None:  # bounds came before the first solution
        skip = objectives.count(None)
        objectives, times, evaluations = objectives[skip:], times[skip:], evaluations[skip:]
    if objectives and (objectives[-1] <= result if sign > 0 else objectives[-1] >= result):
        return objectives, times, evaluations
    return [*objectives, result], [*times, run.wall_time], [*evaluations, run.evaluations]


def _primal_gaps(values: list[Objective], gap: Floats, reference: Objective, sign: int) -> Floats:
    """Return |v − r| / max(|v|, |r|), at most 1, and 0 once the reference is reached."""
    *leading, target = components(reference)
    distance = np.maximum(gap, 0) * (abs(target) or 1)
    scale = np.maximum(np.abs(float(target) + sign * distance), float(abs(target)))
    result = np.minimum(distance / np.where(scale > 0, scale, 1), 1)
    if leading:
        behind = np.array([list(components(value)[:-1]) != leading for value in values])
        result[behind & (gap > 0)] = 1
    return np.asarray(result)


def _groups(codes: Indices, count: int) -> list[Indices]:
    edges = np.cumsum(np.bincount(codes, minlength=count))[:-1]
    return np.split(np.argsort(codes, kind="stable"), edges)


def _pick(values: Floats, positions: Indices, present: Any) -> Floats:
    picked = np.full(positions.shape, np.inf)
    picked[present] = values[positions[present]]
    return picked
