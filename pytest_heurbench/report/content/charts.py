"""The figures of final results: distributions, scaling and the trade-off.

Each function returns an empty chart where the runs hold nothing for it.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from pytest_heurbench.analysis.distributions import StepFunction
from pytest_heurbench.analysis.gaps import Floats
from pytest_heurbench.analysis.measures import (
    GAPS,
    absolute_gaps,
    cost,
    equal_work,
    quality,
    quantile,
)
from pytest_heurbench.analysis.overview import (
    MOST_CLASSES,
    cell_means,
    classes,
    cost_column,
    pareto_front,
    standings,
)
from pytest_heurbench.analysis.run_table import Mask, RunTable
from pytest_heurbench.analysis.scaling import ScalingFit, fit_scaling
from pytest_heurbench.errors import InputError, listed
from pytest_heurbench.record import Number
from pytest_heurbench.report.model import Chart, Panel
from pytest_heurbench.wording import TIMES, column_label, value_text

DISTRIBUTIONS, SCALING, TRADE_OFF = "Run time and quality", "Scaling", "Trade-offs and dominance"
SHARES: dict[str, Any] = {"y_label": "share of runs", "percent_y": True, "y_limits": (0, 1)}
_LEVELLING = " Failed runs keep a curve below 100%."


def column_axis(of: str, axis: str, prefix: str = "") -> dict[str, Any]:
    """Return the label and unit of a panel's axis that shows a column."""
    label = prefix + column_label(of) + " (bytes)" * (of == "peak_memory")
    return {f"{axis}_label": label, f"seconds_{axis}": of in TIMES}


def gap_axis(table: RunTable, axis: str, prefix: str = "") -> dict[str, Any]:
    """Return the label and unit of a panel's axis of gaps."""
    absolute = absolute_gaps(table)
    facts = table.facts.values()
    kinds = {
        "optimum" if f.kind == "best known" and f.proven == f.reference else f.kind for f in facts
    }
    if kinds == {"optimum", "best known"}:
        kinds.remove("optimum")
    label = "absolute gap" if absolute.all() else "gap"
    if len(kinds) == 1 and not absolute.all():
        label += f" to {kinds.pop().replace('proven ', '')}"
    return {f"{axis}_label": prefix + label, f"percent_{axis}": not absolute.any()}


def spans_decades(table: RunTable, gaps: Floats) -> bool:
    """Say whether these gaps need a log axis. Percentages below 1,000% never do."""
    positive = gaps[(gaps > 0) & (gaps < np.inf)]
    if not len(positive) or (positive.max() < 10 and not absolute_gaps(table).any()):
        return False
    return bool(positive.max() > 1000 * positive.min())


def add_distribution(panel: Panel, name: str, curve: StepFunction) -> None:
    """Draw a distribution from edge to edge, so that it is seen to level off."""
    panel.steps(name, np.r_[-np.inf, curve.x, np.inf], np.r_[0, curve.y, curve.success_rate])


def with_one_x_scale(chart: Chart) -> Chart:
    """Make panels comparable at a glance. Gaps on a linear axis are seen from 0."""
    x = np.concatenate([[], *(mark.x for panel in chart.panels for mark in panel.marks)])
    for panel in chart.panels:
        shown = x[np.isfinite(x) & (x > 0 if panel.log_x else True)]
        if len(shown):
            shown = np.r_[shown, 0] if panel.percent_x and not panel.log_x else shown
            panel.x_limits = shown.min(), shown.max() if shown.any() else 0.01
    return chart


def groups(table: RunTable, by: str | None) -> dict[str, Mask]:
    """Return each panel's title and instances."""
    if by is None:
        return {"": np.ones(len(table.instances), dtype=bool)}
    found = classes(table, by)
    if len(found) > 2 * MOST_CLASSES:
        raise InputError(
            f"by={by!r} would make {len(found)} panels, and {2 * MOST_CLASSES} fit a page. "
            "Narrow the experiment with where() first."
        )
    return found


def rtd_chart(
    table: RunTable, of: str | None = None, by: str | None = "size", size: Number | None = None
) -> Chart:
    """Run-time distributions, one panel a size."""
    of = of or cost_column(table, "wall_time")
    chart = Chart(
        "Run-time distribution (RTD)",
        "The share of runs done by each point: further up and left is better.",
        section=DISTRIBUTIONS, log_x=True, **column_axis(of or "", "x"), **SHARES,
    )  # fmt: skip
    if of is not None:
        if size is not None and not len(table := table.where({"size": size})):
            raise InputError(f"{table.name!r} has no run of size {size!r}.")
        costs = cost(table, slice(None), of)
        for title, name, runs in _samples(table, by):
            add_distribution(chart.panel(title), name, StepFunction.of(costs[runs]))
        chart.caption += _LEVELLING * bool(np.isinf(costs).any())
    return chart


def sqd_chart(table: RunTable, of: str = "gap", by: str | None = None) -> Chart:
    """Solution-quality distributions, with a region where the optimum lies between bounds."""
    if of in GAPS and not table.has_objectives:
        return Chart("")
    values = quality(table, slice(None), of)
    axes = column_axis(of, "x")
    if of in GAPS:
        axes = {**gap_axis(table, "x"), "log_x": spans_decades(table, values)}
    chart = Chart(
        "Solution-quality distribution (SQD)" if by is None else f"SQD by {by}",
        f"The share of runs within each {column_label(of)}: further up and left is better.",
        section=DISTRIBUTIONS, **axes, **SHARES,
    )  # fmt: skip
    bounded = np.array([facts.proven is not None for facts in table.facts.values()])[table.instance]
    high = np.where(bounded, table.gap_high, np.inf)
    uncertain = bounded & ~np.isclose(table.gap_low, high, rtol=1e-9, atol=0) & (of == "gap")
    for title, name, runs in _samples(table, by):
        if uncertain[runs].any():
            best, worst = StepFunction.of(table.gap_low[runs]), StepFunction.of(high[runs])
            x = np.r_[np.union1d(best.x, worst.x), np.inf]
            chart.panel(title).band(name, x, worst(x), best(x), steps=True)
        add_distribution(chart.panel(title), name, StepFunction.of(values[runs]))
    if uncertain.any():
        chart.caption += " The curve for the true optimum lies in the shade."
    chart.caption += _LEVELLING * bool(np.isposinf(values).any())
    return with_one_x_scale(chart)


def scaling_chart(table: RunTable, of: str | None = None) -> Chart:
    """All runs, their means and both growth laws."""
    fits = growth_fits(table, of)
    chart = Chart(
        "Growth with the size",
        "Dots are runs, markers their geometric means: growth is polynomial if they lie on "
        "the log-log line, and exponential if on the semilog line.",
        section=SCALING, x_label="size n", log_y=True,
    )  # fmt: skip
    for name, fit in fits.items():
        ends, axis = fit.sizes[[0, -1]], column_axis(fit.of, "y")
        polynomial = chart.panel("log-log", log_x=True, **axis)
        polynomial.line(name, ends, fit.predict(ends, "polynomial"))
        exponential = chart.panel("semilog", **axis)
        exponential.line(name, ends, fit.predict(ends, "exponential"))
        for panel in (polynomial, exponential):
            panel.legend[name] = _law(fit)
            panel.points(name, fit.run_sizes, fit.run_costs, faint=True)
            panel.points(name, fit.sizes, fit.means, faint=len(fit.sizes) > 2 * MOST_CLASSES)
    if any(len(fit.censored_sizes) for fit in fits.values()):
        chart.caption += " Sizes with a failed or cut-off run are left out."
    chart.caption += equal_work_note(table, fits)
    return with_one_x_scale(chart)


def _law(fit: ScalingFit) -> str:
    growth = f"{fit.base:.4g}ⁿ" if fit.model == "exponential" else f"n^{fit.exponent:.2f}"
    return f"{value_text(fit.constant, fit.of, 2)} × {growth}"


def equal_work_note(table: RunTable, algorithms: Iterable[str]) -> str:
    names = [name for name in algorithms if equal_work(table, table.of(name))]
    return f" The runs of {listed(names)} all used their whole evaluation budget." if names else ""


def growth_fits(table: RunTable, of: str | None = None) -> dict[str, ScalingFit]:
    if of is not None:
        return {name: fit_scaling(table, name, of) for name in table.algorithms}
    fits = {one.algorithm: one.growth for one in standings(table)}
    return {name: fit for name in table.algorithms if (fit := fits[name])}


def pareto_chart(table: RunTable, of: str | None = None) -> Chart:
    """Quality against cost, on the instances that every algorithm ran."""
    of = of or cost_column(table)
    if of is None or not table.has_objectives or len(table.algorithms) < 2:
        return Chart("")
    costs, gaps = cell_means(table, of), cell_means(table, "gap")
    common = np.asarray(~np.isnan(gaps).any(axis=1))
    if not common.any():
        return Chart("")
    failures = np.isinf(gaps[common]).any()  # a mean would be infinite, and could not be drawn
    points = {}
    for column, name in enumerate(table.algorithms):
        runs = table.gap[table.of(name)][common[table.instance[table.of(name)]]]
        gap = quantile(runs, 0.5) if failures else gaps[common, column].mean()
        spent = costs[common, column][~np.isnan(costs[common, column])]
        points[name] = float(spent.mean()) if len(spent) else math.inf, float(gap)
    drawn = {name: point for name, point in points.items() if math.isfinite(sum(point))}
    chart = Chart(
        f"Quality against {'time' if of in TIMES else column_label(of)}",
        "Lower left is better: nothing beats an algorithm on the Pareto front in both.",
        section=TRADE_OFF, log_x=True, **column_axis(of, "x", "mean "),
        log_y=spans_decades(table, np.array([gap for _, gap in drawn.values()]))
        and all(gap > 0 for _, gap in drawn.values()),
        **gap_axis(table, "y", "median " if failures else "mean "),
    )  # fmt: skip
    for name, (x, y) in drawn.items():
        chart.panel().points(name, x, y)
    if drawn:
        x_front, y_front = np.array([drawn[name] for name in pareto_front(drawn)]).T
        corners = np.r_[np.repeat(x_front, 2), np.inf], np.r_[np.inf, np.repeat(y_front, 2)]
        chart.panel().guide(*corners, "Pareto front")
        if not chart.panel().log_y:  # seen from 0, a small difference looks small
            chart.panel().y_limits = min(0, *y_front), max(0, *(y for _, y in drawn.values()))
    if absent := [name for name in points if name not in drawn]:
        chart.caption += f" Beyond the top, with most runs failed: {listed(absent)}."
    return chart


def _samples(table: RunTable, by: str | None) -> Iterator[tuple[str, str, np.ndarray]]:
    """Yield a panel's title, an algorithm, and the positions of its runs in that panel."""
    for title, instances in groups(table, by).items():
        for name in table.algorithms:
            runs = table.of(name)
            if len(positions := np.flatnonzero(instances[table.instance[runs]])):
                yield title, name, positions + runs.start
