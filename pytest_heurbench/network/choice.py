"""Which metrics a run measures."""

from __future__ import annotations

from collections.abc import Iterable

from pytest_heurbench.errors import InputError, unknown
from pytest_heurbench.network.metric import Metric

__tracebackhide__ = True

Wanted = str | Metric


def choose_metrics(
    offered: Iterable[Metric], wanted: Wanted | Iterable[Wanted] | None, objective: Wanted | None
) -> tuple[list[Metric], Metric | None]:
    """Return the metrics to measure, and the one among them that is the objective."""
    known = _by_name(sorted(offered, key=lambda metric: type(metric) is Metric))  # built-in first
    if wanted is None:
        wanted = list(known)
    entries = [wanted] if isinstance(wanted, str | Metric) else list(wanted)
    chosen = _by_name(_resolve(entry, known) for entry in entries)
    if objective is None:
        return list(chosen.values()), None
    goal = _resolve(objective, known | chosen)
    if goal.better is None:
        raise InputError(
            f"The metric {goal.name!r} is better neither lower nor higher, so it cannot be the "
            "objective. Choose another."
        )
    return list(_by_name([*chosen.values(), goal]).values()), goal


def _resolve(entry: Wanted, known: dict[str, Metric]) -> Metric:
    if isinstance(entry, Metric):
        return entry
    if not isinstance(entry, str) or entry not in known:
        raise InputError(unknown("network metric", entry, known))
    return known[entry]


def _by_name(metrics: Iterable[Metric]) -> dict[str, Metric]:
    named: dict[str, Metric] = {}
    for metric in metrics:
        if not isinstance(metric, Metric):
            raise InputError(f"pytest_heurbench_metrics must return hb.Metrics, not {metric!r}.")
        if named.setdefault(metric.name, metric) is not metric:
            raise InputError(f"Two network metrics are named {metric.name!r}. Rename one.")
    return named
