"""The comparisons over instances that papers use: profiles, ranks and pairwise tests."""

from __future__ import annotations

from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

from pytest_heurbench.analysis import anytime, profiles
from pytest_heurbench.analysis.overview import cost_column, typical_targets
from pytest_heurbench.analysis.ranking import Ranking, rank
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import InputError, counted
from pytest_heurbench.report.anytime import target_text, trace_axis
from pytest_heurbench.report.cells import number_column
from pytest_heurbench.report.charts import SHARES, add_distribution
from pytest_heurbench.report.model import Cell, Chart, Table
from pytest_heurbench.wording import column_label, number_text

RANKS, PROFILES = "Ranks and pairwise tests", "Profiles"

_RANKINGS: WeakKeyDictionary[RunTable, Ranking | None] = WeakKeyDictionary()


def performance_profile_chart(
    table: RunTable, of: str | None = None, gap: float | Literal["typical"] | None = "typical"
) -> Chart:
    """Dolan and Moré's profile of the cost to reach ``gap``; with ``None``, of the cost to finish."""
    if len(table.algorithms) < 2 or len(table.instances) < 2:
        return Chart("")
    if gap == "typical":
        gap = typical_targets(table)[0] if table.has_objectives and table.valid.any() else None
    if gap is not None and anytime.has_traces(table):
        of = trace_axis(table, of)
    elif not (of := of or cost_column(table, "wall_time")):
        return Chart("")
    costs = table.column(of)
    unmeasurable = (costs <= 0).any() or anytime.has_traces(table)  # a trace may start at 0
    floor = (1 if of == "evaluations" else 1e-6) if unmeasurable else 0
    goal = "finished" if gap is None else f"brought to {target_text(table, gap)}"
    chart = Chart(
        "Performance profile",
        f"The share of instances {goal} within τ times the fastest algorithm's "
        f"{column_label(of)}: the height at 1 is its wins, and at the right all that it solves.",
        section=PROFILES, x_label=f"τ: {column_label(of)} relative to the best", log_x=True,
        **{**SHARES, "y_label": "share of instances"},
    )  # fmt: skip
    panel = chart.panel("" if gap is None else target_text(table, gap))
    for name, curve in profiles.performance_profiles(table, of, gap, floor).items():
        panel.steps(name, np.r_[1, curve.x, np.inf], np.r_[curve(1), curve.y, curve.success_rate])
    return chart


def data_profile_chart(table: RunTable, tolerance: float = 1e-3) -> Chart:
    """Moré and Wild's profile, for runs that trace evaluations on instances with a size."""
    chart = Chart(
        "Data profile",
        f"The share of runs that made {100 * (1 - tolerance):.10g}% of the best progress within "
        "κ × (size + 1) evaluations: further up and left is better.",
        section=PROFILES, x_label="κ: evaluations / (size + 1)", log_x=True, **SHARES,
    )  # fmt: skip
    if anytime.has_traces(table) and not np.isnan(table.column("size")).any():
        try:
            trace_axis(table, "evaluations")
        except InputError:
            return chart
        for name, curve in profiles.data_profiles(table, tolerance).items():
            add_distribution(chart.panel(), name, curve)
    return chart


def critical_difference_chart(table: RunTable, alpha: float = 0.05, of: str | None = None) -> Chart:
    """Demšar's diagram, with the names on one side so that long ones fit a column."""
    ranking = _default_ranking(table) if (alpha, of) == (0.05, None) else rank(table, alpha, of)
    if ranking is None:
        return Chart("")
    count, bars = len(ranking.ranks), len(ranking.cliques)
    chart = Chart(
        "Critical-difference diagram",
        f"Mean ranks by {column_label(ranking.of)} over {counted(len(ranking.instances), 'instance')}"
        f": further left is better. Nemenyi's test at α = {alpha:g} cannot tell apart the "
        "algorithms that a thick bar joins.",
        section=RANKS, x_label="mean rank (1 is best)", x_limits=(1, count),
    )  # fmt: skip
    rows = {-0.5 * bars - row - 0.8: name for row, name in enumerate(ranking.ranks)}
    names = {y: f"{name} ({ranking.ranks[name]:.2f})" for y, name in rows.items()}
    names[bottom := min(rows) - 1.2] = f"CD = {ranking.critical_difference:.2f}"
    panel = chart.panel(y_names=names, y_limits=(bottom - 0.3, 0))
    for y, name in rows.items():
        mean_rank = ranking.ranks[name]
        panel.steps(name, [-np.inf, mean_rank, mean_rank], [y, y, np.inf])
    for row, clique in enumerate(ranking.cliques):
        panel.bar(ranking.ranks[clique[0]], ranking.ranks[clique[-1]], -0.5 * row - 0.3)
    reach = 1 + ranking.critical_difference
    panel.guide([1, 1, 1, reach, reach, reach], bottom + np.array([2, -2, 0, 0, 2, -2]) / 10)
    return chart


def ranking_tables(table: RunTable) -> list[Table]:
    """Mean ranks with Friedman's test, and each pair with Wilcoxon's."""
    if (ranking := _default_ranking(table)) is None:
        return []
    instances = counted(len(ranking.instances), "instance")
    mean_ranks = number_column(list(ranking.ranks.values()), "{:.2f}".format)
    ranks = Table(
        f"Mean ranks by {column_label(ranking.of)}",
        ["algorithm", "mean rank"],
        list(zip(ranking.ranks, mean_ranks, strict=True)),
        f"1 is best. Friedman's test over the {instances} that all algorithms ran: χ² = "
        f"{number_text(ranking.statistic)}, p = {number_text(ranking.p_value, 2)}.",
    )
    rows = [
        [
            pair.a,
            pair.b,
            Cell(f"{pair.wins}/{pair.ties}/{pair.losses}", pair.wins - pair.losses),
            Cell(
                number_text(pair.adjusted_p_value, 2), pair.adjusted_p_value, best=pair.significant
            ),
            Cell(f"{pair.a12:.2f}", pair.a12),
        ]
        for pair in ranking.pairs
    ]
    pairs = Table(
        "Pairwise tests",
        ["A", "B", "win/tie/loss", "p", "A12"],
        rows,
        f"A against B over {instances}. p is from Wilcoxon's signed-rank test with Holm's "
        f"correction, in bold at or below {ranking.alpha:g}. Vargha and Delaney's A12 is the chance "
        "that a run of A beats a run of B.",
    )
    return [ranks, pairs]


def _default_ranking(table: RunTable) -> Ranking | None:
    """Rank once for the diagram and the tables. None where there is nothing to rank."""
    if table not in _RANKINGS:
        of = "gap" if table.has_objectives else cost_column(table)
        ran = np.zeros((len(table.instances), len(table.algorithms)), dtype=bool)
        ran[table.instance, table.algorithm] = True
        possible = of and len(table.algorithms) > 1 and ran.all(axis=1).sum() > 1
        _RANKINGS[table] = rank(table, of=of) if possible else None
    return _RANKINGS[table]
