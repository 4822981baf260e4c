"""Each algorithm in a few numbers, and the groupings that figures use."""

from __future__ import annotations

import math
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from pytest_heurbench.analysis.gaps import Floats
from pytest_heurbench.analysis.measures import finished, group_means, instance_means, quantile
from pytest_heurbench.analysis.run_table import Mask, RunTable, natural_order, once_per_table
from pytest_heurbench.analysis.scaling import ScalingFit, fit_scaling
from pytest_heurbench.errors import InputError, unknown
from pytest_heurbench.record import Feature

MOST_CLASSES = 12
_RANGES = 6  # that stand in for more classes than that
_FAR_SLOWER = 5  # times, and by at least
_NOTICEABLE = 0.05  # seconds


@dataclass(frozen=True, slots=True, kw_only=True)
class Standing:
    """One algorithm over all its runs. Means weigh instances alike; NaN is unknown."""

    algorithm: str
    runs: int
    instances: int
    failures: dict[str, int]  # by status; a killed run counts even if its best so far is judged
    mean_gap: float  # +inf after one run without a result
    median_gap: float
    worst_gap: float
    mean_cost: float  # of the column ``cost_column``
    growth: ScalingFit | None
    slow_start: tuple[float, float] | None  # a first run's time, and the slowest of the rest


@once_per_table
def standings(table: RunTable) -> list[Standing]:
    """Return the algorithms, the best first: by gap, then by failures, then by cost."""
    return sorted((_standing(table, name) for name in table.algorithms), key=_key)


def cost_column(table: RunTable, first: str = "cpu_time") -> str | None:
    """Return ``first``, or else another measure of effort that every finished run has."""
    done = finished(table)
    for name in (first, "cpu_time", "wall_time", "evaluations"):
        known = ~np.isnan(table.column(name))
        if known.any() and known[done].all():
            return name
    return None


def cell_means(table: RunTable, of: str) -> Floats:
    """Return instances × algorithms: the mean of the runs that know ``of``, or NaN."""
    values, width = table.column(of), len(table.algorithms)
    known = ~np.isnan(values)
    cell = (table.instance * width + table.algorithm)[known]
    return group_means(cell, values[known], len(table.instances) * width).reshape(-1, width)


def classes(table: RunTable, by: str) -> dict[str, Mask]:
    """Group the instances by size or a feature: a label, and which instances have it.

    Many different numbers are grouped into ranges of about as many values each.
    """
    if by not in ("size", "instance", *table.feature_names):
        raise InputError(unknown("feature", by, ["size", "instance", *table.feature_names]))
    values = [
        {"size": facts.size, "instance": facts.name, **facts.features}.get(by)
        for facts in table.facts.values()
    ]
    distinct = set(values) - {None}
    numbers = sorted(value for value in distinct if isinstance(value, int | float))
    labels: dict[Feature, str] = {}
    if len(numbers) == len(distinct) > MOST_CLASSES:
        for part in np.array_split(np.array(numbers, dtype=object), _RANGES):
            labels.update(dict.fromkeys(part, f"{by} {part[0]:g}–{part[-1]:g}"))
    else:
        texts = sorted((value for value in distinct if isinstance(value, str)), key=natural_order)
        for value in (*numbers, *texts):
            text = f"{value:.12g}" if isinstance(value, float) else str(value)
            labels[value] = text if by == "instance" else f"{by} = {text}"
    if None in values:
        labels[None] = f"no {by}" if labels else ""
    label_of = np.array([labels[value] for value in values], dtype=object)
    return {label: label_of == label for label in dict.fromkeys(labels.values())}


def leans_exponential(fit: ScalingFit) -> bool:
    """Say whether to show c·bⁿ: it was chosen, or it is the straighter of two steep fits."""
    if fit.model != "undecided":
        return fit.model == "exponential"
    power, growth = fit.polynomial, fit.exponential
    straighter = growth.slope * power.slope_error > power.slope * growth.slope_error
    return straighter and fit.exponent > 4


def pareto_front(points: dict[str, tuple[float, float]]) -> list[str]:
    """Return the names that no other matches in both coordinates and undercuts in one.

    >>> pareto_front({"a": (1, 5), "b": (2, 5), "c": (3, 1)})
    ['a', 'c']
    """
    front: list[str] = []
    for name in sorted(points, key=points.__getitem__):
        if not front or points[name][1] < points[front[-1]][1] or points[name] == points[front[-1]]:
            front.append(name)
    return front


def typical_targets(table: RunTable) -> list[float]:
    """Return round gaps, the easier first: the worst and the best algorithm's median, or above."""
    medians = [one.median_gap for one in standings(table) if math.isfinite(one.median_gap)]
    medians = medians or table.gap[table.valid].tolist()
    return sorted({_round_up(max(medians)), _round_up(min(medians))}, reverse=True)


def _round_up(value: float) -> float:
    if value <= 0:
        return 0.0
    power = math.floor(math.log10(value))
    return next(up for digit in range(1, 11) if (up := float(f"{digit}e{power}")) >= value)


def _standing(table: RunTable, algorithm: str) -> Standing:
    runs, of = table.of(algorithm), cost_column(table)
    gaps = table.gap[runs] if table.has_objectives else np.full(runs.stop - runs.start, np.nan)
    means = instance_means(table, runs, gaps)
    growth, mean_cost = None, math.nan
    if of is not None:
        costs = table.column(of)[runs]
        known = ~np.isnan(costs)
        if known.any():
            cells = group_means(table.instance[runs][known], costs[known], len(table.instances))
            mean_cost = float(np.nanmean(cells))
        with suppress(InputError):  # no sizes, or too few without a censored run
            growth = fit_scaling(table, algorithm, of)
    status = table.status[runs]
    return Standing(
        algorithm=algorithm,
        runs=len(gaps),
        instances=len(means),
        failures=dict(Counter(status[status != "ok"].tolist()).most_common()),
        mean_gap=float(means.mean()),
        median_gap=float(quantile(gaps, 0.5)),
        worst_gap=float(gaps.max()),
        mean_cost=mean_cost,
        growth=growth if growth and len(growth.sizes) >= 3 else None,
        slow_start=_slow_start(table, runs, of) if of in ("cpu_time", "wall_time") else None,
    )


def _key(one: Standing) -> tuple[float, ...]:
    values = (one.mean_gap, sum(one.failures.values()) / one.runs, one.median_gap, one.mean_cost)
    return tuple(math.inf if math.isnan(value) else value for value in values)


def _slow_start(table: RunTable, runs: slice, of: str) -> tuple[float, float] | None:
    """Find an instance whose first run stands far above its others, where no later run does.

    With one run an instance, the smallest instance's is compared with all the others.
    """
    done = finished(table)[runs]
    times, instance = np.where(done, table.column(of)[runs], np.nan), table.instance[runs]
    starts = np.flatnonzero(np.r_[True, instance[1:] != instance[:-1]])
    if len(starts) == len(times):
        starts = starts[:1]
    lengths = np.diff(np.r_[starts, len(times)])
    slowest = np.fmax.reduceat(times, starts)
    rest = np.fmax.reduceat(np.where(times < np.repeat(slowest, lengths), times, np.nan), starts)
    alone = np.add.reduceat(times == np.repeat(slowest, lengths), starts) == 1
    far = alone & (lengths > 2) & (slowest > _FAR_SLOWER * rest) & (slowest > rest + _NOTICEABLE)
    if not far.any() or (times[starts] != slowest)[far].any():
        return None
    worst = np.where(far, slowest, 0).argmax()
    return float(slowest[worst]), float(rest[worst])
