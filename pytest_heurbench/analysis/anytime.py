"""Quality against effort: convergence, time to target, ERT, the primal integral and PAR-k.

``of`` is ``"wall_time"`` or ``"evaluations"``. Left out, it is time where the traces have it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pytest_heurbench.analysis.distributions import StepFunction
from pytest_heurbench.analysis.gaps import Floats
from pytest_heurbench.analysis.measures import at_time_limit, budget, cost, instance_means, quantile
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.analysis.traces import traces_of
from pytest_heurbench.errors import InputError


@dataclass(frozen=True, kw_only=True, eq=False)
class Convergence:
    """Quantiles of the incumbents' gaps along the budget; +inf while too few runs have one."""

    of: str
    x: Floats
    median: Floats
    low: Floats
    high: Floats


def has_traces(table: RunTable) -> bool:
    """Say whether any run traced its progress."""
    return table.has_objectives and any(run.trace for run in table.records)


def axis_of(table: RunTable, algorithm: str | None = None, of: str | None = None) -> str:
    """Return the column that the measures here use for this ``of``."""
    return traces_of(table).axis(of, slice(None) if algorithm is None else table.of(algorithm))


def convergence(
    table: RunTable,
    algorithm: str,
    of: str | None = None,
    band: tuple[float, float] = (0.25, 0.75),
    points: int = 120,
) -> Convergence:
    """Return the median gap and a quantile band, from the first solution to the last run's end.

    The curves are exact at each ``x``: every improvement if there are at most ``points``, and
    otherwise that many, spaced for both linear and logarithmic axes.
    """
    if not 0 <= band[0] <= band[1] <= 1:
        raise InputError(f"band takes two quantiles in order, such as (0.25, 0.75), not {band}.")
    traces, runs, axis = traces_of(table), table.of(algorithm), axis_of(table, algorithm, of)
    x = traces.axes[axis][traces.points(runs)]
    x = np.unique(np.append(x, spent(table, runs, axis).max()) if len(x) else x)
    if len(x) > points:
        logarithmic = np.geomspace(x[x > 0][0], x[-1], points - points // 3)
        wanted = np.append(logarithmic, np.linspace(x[0], x[-1], points // 3))
        x = np.unique(x[np.searchsorted(x, wanted).clip(max=len(x) - 1)])
    low, median, high = quantile(traces.gaps_at(runs, x, axis), [band[0], 0.5, band[1]])
    return Convergence(of=axis, x=x, median=median, low=low, high=high)


def hitting_times(table: RunTable, algorithm: str, gap: ArrayLike, of: str | None = None) -> Floats:
    """Return runs × targets: the cost at which each gap was first reached, or +inf."""
    return traces_of(table).hits(table.of(algorithm), gap, axis_of(table, algorithm, of))


def time_to_target(
    table: RunTable, algorithm: str, gap: ArrayLike, of: str | None = None
) -> StepFunction:
    """Return the share of all runs that reached a gap by each cost.

    Several gaps give the share of all (run, target) pairs.
    """
    return StepFunction.of(hitting_times(table, algorithm, gap, of))


def sqd_at(table: RunTable, algorithm: str, at: float, of: str | None = None) -> StepFunction:
    """Return the distribution of the gaps that the runs had reached at one point of the budget."""
    axis = axis_of(table, algorithm, of)
    return StepFunction.of(traces_of(table).gaps_at(table.of(algorithm), at, axis))


def erts(
    table: RunTable, algorithm: str, gaps: ArrayLike, of: str | None = "evaluations"
) -> Floats:
    """Return for each gap the cost of all runs, up to it, per run that reached it."""
    hits = hitting_times(table, algorithm, gaps, of)
    whole = spent(table, table.of(algorithm), axis_of(table, algorithm, of))
    reached = np.isfinite(hits)
    total, successes = np.where(reached, hits, whole[:, None]).sum(axis=0), reached.sum(axis=0)
    return np.where(successes > 0, total / np.maximum(successes, 1), np.inf)


def ert(table: RunTable, algorithm: str, gap: float, of: str | None = "evaluations") -> float:
    """Return the expected running time to one gap; infinity if no run reached it."""
    return float(erts(table, algorithm, gap, of).item())


def spent(table: RunTable, runs: slice, of: str) -> Floats:
    """Return each run's whole cost. An unknown one is its budget, or else the largest known."""
    costs = table.column(of)[runs].copy()
    if table.has_objectives and of in (traces := traces_of(table)).axes:
        traced = np.diff(traces.starts)[runs] > 0
        costs[traced] = np.fmax(costs[traced], traces.axes[of][traces.starts[1:][runs][traced] - 1])
    if np.isnan(costs).any():
        costs = np.where(np.isnan(costs), budget(table, of)[runs], costs)
        costs[np.isnan(costs)] = np.fmax.reduce(costs, initial=0)
    return costs


def horizons(table: RunTable, of: str) -> Floats:
    """Return where each run's primal integral ends: its budget, or its instance's longest run."""
    longest = np.zeros(len(table.instances))
    np.maximum.at(longest, table.instance, spent(table, slice(None), of))
    limit = budget(table, of)
    return np.where(np.isnan(limit), longest[table.instance], limit)


def primal_integrals(
    table: RunTable,
    of: str | None = None,
    until: ArrayLike | None = None,
    algorithm: str | None = None,
) -> Floats:
    """Return ∫ γ from 0 to ``until`` for each run of the table, or of one algorithm.

    γ = |v − r| / max(|v|, |r|) for the incumbent v. It is 1 without an incumbent or with opposite
    signs, and 0 from the reference r on. A failed run has γ = 1 throughout. ``until`` is one
    number, or one for each run of the table, and defaults to ``horizons``.
    """
    if until is not None and not (np.asarray(until) > 0).all():
        raise InputError(f"until must be above 0, not {until!r}.")
    traces, axis = traces_of(table), axis_of(table, algorithm, of)
    end = horizons(table, axis) if until is None else np.broadcast_to(until, len(table))
    start = np.minimum(traces.axes[axis], end[traces.run])
    traced = np.flatnonzero(np.diff(traces.starts))
    stop = np.roll(start, -1)
    stop[traces.starts[traced + 1] - 1] = end[traced]
    integrals = end.astype(float)
    integrals[traced] = start[traces.starts[traced]]
    integrals += np.bincount(traces.run, traces.primal_gap * (stop - start), len(table))
    return integrals if algorithm is None else integrals[table.of(algorithm)]


def primal_integral(
    table: RunTable, algorithm: str, of: str | None = None, until: float | None = None
) -> float:
    """Return the mean over instances of each instance's mean primal integral."""
    integrals = primal_integrals(table, of, until, algorithm)
    return float(instance_means(table, table.of(algorithm), integrals).mean())


def par(
    table: RunTable,
    algorithm: str,
    k: float = 10,
    gap: float | None = None,
    time_limit: float | None = None,
) -> float:
    """Return the mean wall time, with each unsolved run counted as ``k`` times the time limit.

    A run is solved when it reaches ``gap``, or without one, when it ends before its limit.
    """
    runs = table.of(algorithm)
    limit = table.column("time_limit")[runs] if time_limit is None else np.float64(time_limit)
    if np.isnan(limit).any():
        raise InputError(f"PAR-{k:g} needs a time limit, and {algorithm!r} has none. Pass one.")
    if gap is None:
        times = np.where(at_time_limit(table, runs), np.inf, cost(table, runs, "wall_time"))
    else:
        times = hitting_times(table, algorithm, gap, "wall_time")[:, 0]
    return float(np.where(times <= limit, times, k * limit).mean())


def shifted_geometric_mean(values: ArrayLike, shift: float) -> float:
    """Return ``exp(mean(log(values + shift))) - shift``, in the unit of ``values``.

    The shift keeps near-zero times from deciding the mean. An infinite value gives infinity.

    >>> round(shifted_geometric_mean([0, 30], shift=10), 6)
    10.0
    """
    shifted = np.asarray(values, dtype=float) + shift
    if not shifted.size or not (shifted > 0).all():
        raise InputError(
            f"A shifted geometric mean needs at least one value, and each above {-shift:g}. "
            "Raise the shift, and give a failed run its penalty rather than NaN or None."
        )
    return float(np.exp(np.log(shifted).mean()) - shift)
