"""Convergence plots: the mean over seeds, in a band from the lowest seed to the highest."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from pytest_heurbench.analysis.network_statistics import Curves, curves
from pytest_heurbench.errors import counted
from pytest_heurbench.network.archive import StoredMetric
from pytest_heurbench.report.content.network_tables import Runs
from pytest_heurbench.report.model import Chart, Panel

SECTION = "Network metrics"
X_LABELS = {
    "iterations": "iteration",
    "messages": "total messages",
    "gradient_calls": "total gradient calls",
    "time": "wall time",
}


def metric_chart(runs: Mapping[str, Runs], metric: StoredMetric, x: str, instances: int) -> Chart:
    """Return a panel for each instance in ``runs``. It is empty if nothing moved along ``x``."""
    title = metric.label if x == "iterations" else f"{metric.label} by {x.replace('_', ' ')}"
    axes = {"x_label": X_LABELS[x], "seconds_x": x == "time"}
    chart = Chart(title[0].upper() + title[1:], "", section=SECTION, **axes)
    notes = []
    for instance, groups in runs.items():
        found = {name: curves(group, metric.name, x) for name, group in groups.items()}
        drawn = {
            name: each
            for name, each in found.items()
            if each and (x == "iterations" or each.x[-1] > 0)
        }
        if drawn:
            _draw(chart.panel(instance, y_label=metric.label), drawn, metric)
        notes += [
            f"{name} on {instance} ({each.finished.count(False)} of {len(each.finished)})"
            for name, each in drawn.items()
            if not all(each.finished)
        ]
    chart.caption = _caption(metric, notes)
    if instances > len(runs):
        chart.caption += f" Shown: {len(runs)} of {counted(instances, 'instance')}."
    return chart


@np.errstate(all="ignore")
def _draw(panel: Panel, drawn: Mapping[str, Curves], metric: StoredMetric) -> None:
    panel.log_y = metric.log and any((each.y > 0).any() for each in drawn.values())
    panel.percent_y = metric.format.endswith("%")
    if not all(all(each.finished) for each in drawn.values()):
        panel.y_limits = _limits_without_blow_ups(drawn, metric, log=panel.log_y)
    for name, each in drawn.items():
        mean, y = each.y.mean(axis=0), each.y
        if panel.y_limits:
            bottom, top = panel.y_limits
            # An unfinished run ranks worst from where it ends, so the band reaches the edge.
            ended = np.isnan(y) & ~np.array(each.finished)[:, None] & ~np.isnan(y).all(axis=0)
            y = np.where(ended, bottom if metric.better == "higher" else top, y).clip(bottom, top)
            reach = top * 1e3 if panel.log_y else 1e3 * (abs(top) + abs(bottom))
            mean = mean.clip(-reach, reach)
        if len(y) > 1:
            panel.band(name, each.x, y.min(axis=0), y.max(axis=0))
        (panel.line if len(each.x) > 1 else panel.points)(name, each.x, mean)


def _limits_without_blow_ups(
    drawn: Mapping[str, Curves], metric: StoredMetric, *, log: bool
) -> tuple[float, float] | None:
    """Frame the finished runs and the starts: a value of 1e300 would flatten every other curve."""
    parts = [each.y[each.finished].ravel() for each in drawn.values()]
    parts += [np.fmin(each.y, each.y[:, :1]).ravel() for each in drawn.values()]
    values = np.log10(np.concatenate(parts)) if log else np.concatenate(parts)
    values = values[np.isfinite(values)]
    if not len(values):
        return None
    low, high = float(values.min()), float(values.max())
    margin = (high - low) or (10.0 if log else abs(high) or 1.0)
    below, above = (4, 20) if metric.better == "higher" else (20, 4)  # room on the worse side
    low, high = low - margin / below, high + margin / above
    return (10 ** max(low, -300), 10 ** min(high, 300)) if log else (low, high)


def _caption(metric: StoredMetric, unfinished: list[str]) -> str:
    caption = "Mean over agents and seeds" if metric.per_agent else "Mean over seeds"
    caption += ", in a band from the lowest seed to the highest."
    if metric.better:
        caption += f" {metric.better.capitalize()} is better."
    if unfinished:
        caption += f" Unfinished runs end the mean and rank worst: {', '.join(unfinished)}."
    return caption
