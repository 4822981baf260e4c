"""The figures and the table of quality against effort."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pytest_heurbench.analysis import anytime
from pytest_heurbench.analysis.measures import absolute_gaps, budget
from pytest_heurbench.analysis.overview import standings, typical_targets
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.analysis.traces import traces_of
from pytest_heurbench.errors import InputError
from pytest_heurbench.report.content.cells import number_column
from pytest_heurbench.report.content.charts import (
    SHARES,
    add_distribution,
    column_axis,
    gap_axis,
    groups,
    spans_decades,
    with_one_x_scale,
)
from pytest_heurbench.report.model import Chart, Table
from pytest_heurbench.wording import column_label, gap_text, number_text, time_text, value_text

SECTION = "Convergence"
_SHARES_OF_THE_BUDGET = (0.03, 0.1, 0.3)


def convergence_chart(
    table: RunTable,
    of: str | None = None,
    by: str | None = None,
    band: tuple[float, float] = (0.25, 0.75),
) -> Chart:
    """The median of the best gap so far, in a band between two quantiles."""
    if not (of := trace_axis(table, of)):
        return Chart("")
    chart = Chart(
        "Convergence curves" if by is None else f"Convergence by {by}",
        f"The median best gap so far, with its {band[0]:.0%} to {band[1]:.0%} quantiles: lower "
        "and earlier is better.",
        section=SECTION, log_x=True, **column_axis(of, "x"), **gap_axis(table, "y"),
    )  # fmt: skip
    for title, instances in groups(table, by).items():
        names = set(np.array(table.instances, dtype=object)[instances])
        part = table if instances.all() else table.where({"instance": names})
        for name in part.algorithms:
            curve = anytime.convergence(part, name, of, band)
            if len(curve.x):
                x = np.r_[curve.x, np.inf]  # a run's best stands after its end
                low, median, high = (np.r_[y, y[-1]] for y in (curve.low, curve.median, curve.high))
                chart.panel(title).band(name, x, low, high, steps=True)
                chart.panel(title).steps(name, x, np.where(median == np.inf, np.nan, median))
    medians = [mark.y for panel in chart.panels for mark in panel.marks if mark.kind == "steps"]
    gaps = np.concatenate([[], *medians])
    if (gaps > 0).any() and np.nanmax(gaps) > 20 * gaps[gaps > 0].min():
        for panel in chart.panels:
            panel.log_y = True
        if (gaps <= 0).any():
            chart.caption += " A curve that drops out of the panel has reached a gap of 0."
    return chart


def time_to_target_chart(
    table: RunTable, gap: float | Sequence[float] | None = None, of: str | None = None
) -> Chart:
    """The share of all runs that have reached a gap, one panel a target."""
    if not (of := trace_axis(table, of)):
        return Chart("")
    chart = Chart(
        "Time to target",
        "The share of all runs that have reached the target: further up and left is better.",
        section=SECTION, log_x=True, **column_axis(of, "x"), **SHARES,
    )  # fmt: skip
    for target in typical_targets(table) if gap is None else np.atleast_1d(gap).tolist():
        panel = chart.panel(target_text(table, target))
        for name in table.algorithms:
            add_distribution(panel, name, anytime.time_to_target(table, name, target, of))
    return chart


def sqd_at_chart(
    table: RunTable, at: float | Sequence[float] | None = None, of: str | None = None
) -> Chart:
    """Solution-quality distributions at points of the budget."""
    if not (of := trace_axis(table, of)):
        return Chart("")
    if at is None:
        spent = anytime.spent(table, slice(None), of)
        at = [float(f"{share * np.median(spent):.1g}") for share in _SHARES_OF_THE_BUDGET]
        at = [*at, spent.max()]
    chart = Chart(
        "SQD along the budget",
        "The share of runs within each gap at that point: further up and left is better.",
        section=SECTION, **gap_axis(table, "x"), **SHARES,
    )  # fmt: skip
    for point in np.atleast_1d(at).tolist():
        unit = " evaluations" if of == "evaluations" else ""
        panel = chart.panel(f"at {value_text(point, of)}{unit}")
        for name in table.algorithms if not panel.marks else ():
            add_distribution(panel, name, anytime.sqd_at(table, name, point, of))
    gaps = np.concatenate([mark.x for panel in chart.panels for mark in panel.marks])
    for panel in chart.panels:
        panel.log_x = spans_decades(table, gaps)
    return with_one_x_scale(chart)


def anytime_table(table: RunTable) -> Table | None:
    """Expected running times and the primal integral; with a time limit, PAR10 too."""
    if not (of := trace_axis(table)):
        return None
    names, targets = [one.algorithm for one in standings(table)], typical_targets(table)
    columns = {}
    for target in targets:
        erts = [anytime.ert(table, name, target, of) for name in names]
        title = f"ERT, {target_text(table, target)}"
        columns[title] = number_column(erts, lambda value: value_text(value, of))
    caption = (
        f"Lower is better. ERT is the {column_label(of)} of all runs per run that reached the "
        "target."
    )
    if traces_of(table).primal_gap_moves(slice(None)):
        integrals = [anytime.primal_integral(table, name, of) for name in names]
        columns["primal integral"] = number_column(integrals, number_text)
        caption += " The primal integral sums the gap over the budget."
    if of == "wall_time" and not np.isnan(table.column("time_limit")).any():
        pars = [anytime.par(table, name, 10, targets[-1]) for name in names]
        columns["PAR10"] = number_column(pars, time_text)
        caption += (
            f" PAR10 is the mean time to {target_text(table, targets[-1])}, with a miss counted "
            "as ten times the limit."
        )
    rows = list(zip(names, *columns.values(), strict=True))
    return Table("Anytime measures", ["algorithm", *columns], rows, caption)


def trace_axis(table: RunTable, of: str | None = None) -> str | None:
    """Return the axis that all traces share, evaluations under such a budget; or None."""
    if not table.valid.any() or not anytime.has_traces(table):
        return None
    if of is not None:
        return anytime.axis_of(table, of=of)
    counted = not np.isnan(budget(table, "evaluations")).any()
    for axis in ("evaluations", None) if counted else (None,):
        with suppress(InputError):
            return anytime.axis_of(table, of=axis)
    return None


def target_text(table: RunTable, target: float) -> str:
    return f"gap ≤ {gap_text(target, bool(absolute_gaps(table).any()))}"
