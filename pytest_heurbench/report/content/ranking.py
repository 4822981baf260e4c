"""The comparisons over instances that papers use: profiles, ranks and pairwise tests."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np

from pytest_heurbench.analysis import anytime, profiles
from pytest_heurbench.analysis.overview import cost_column, typical_targets
from pytest_heurbench.analysis.ranking import Ranking, rank
from pytest_heurbench.analysis.run_table import RunTable, once_per_table
from pytest_heurbench.errors import InputError, counted
from pytest_heurbench.report.content.anytime import target_text, trace_axis
from pytest_heurbench.report.content.cells import number_column
from pytest_heurbench.report.content.charts import SHARES, add_distribution, with_one_x_scale
from pytest_heurbench.report.model import Cell, Chart, Table
from pytest_heurbench.wording import column_label, number_text

SECTION = "Ranks and profiles"


def performance_profile_chart(
    table: RunTable,
    of: str | None = None,
    gap: float | Sequence[float] | Literal["typical"] | None = "typical",
) -> Chart:
    """Dolan and Moré's profile of the cost to reach ``gap``, or with ``None``, to finish."""
    if len(table.algorithms) < 2 or len(table.instances) < 2:
        return Chart("")
    if isinstance(gap, str):
        gap = typical_targets(table) if table.has_objectives and table.valid.any() else None
    traced = gap is not None and anytime.has_traces(table)
    of = trace_axis(table, of) if traced else of or cost_column(table, "wall_time")
    if of is None or (
        gap is not None and not traced and np.isnan(table.column(of)[table.valid]).any()
    ):
        return Chart("")
    unmeasurable = traced or (table.column(of) <= 0).any()  # a trace may start at 0
    floor = (1 if of == "evaluations" else 1e-6) if unmeasurable else 0
    chart = Chart(
        "Performance profile",
        f"The share of instances {'finished' if gap is None else 'solved to the target'} within τ "
        f"times the best algorithm's {column_label(of)}: higher is better.",
        section=SECTION, x_label=f"{column_label(of)} ratio τ", log_x=True,
        **{**SHARES, "y_label": "share of instances"},
    )  # fmt: skip
    for target in [None] if gap is None else np.atleast_1d(gap).tolist():
        panel = chart.panel("" if target is None else target_text(table, target))
        for name, curve in profiles.performance_profiles(table, of, target, floor).items():
            shares = np.r_[curve(1), curve.y, curve.success_rate]
            panel.steps(name, np.r_[1, curve.x, np.inf], shares)
        panel.x_limits = 1, max(2, *(mark.x[-2] for mark in panel.marks))
    return chart


def data_profile_chart(table: RunTable, tolerance: float | Sequence[float] = (0.1, 0.001)) -> Chart:
    """Moré and Wild's profile, for runs that trace evaluations on instances with a size."""
    chart = Chart(
        "Data profile",
        "The share of runs that made all but τ of the best progress: higher is better.",
        section=SECTION, x_label="evaluations / (size + 1)", log_x=True, **SHARES,
    )  # fmt: skip
    if trace_axis(table) and not np.isnan(table.column("size")).any():
        try:
            trace_axis(table, "evaluations")
        except InputError:
            return chart
        for share in np.atleast_1d(tolerance).tolist():
            for name, curve in profiles.data_profiles(table, share).items():
                add_distribution(chart.panel(f"τ = {share:g}"), name, curve)
    return with_one_x_scale(chart)


def critical_difference_chart(table: RunTable, alpha: float = 0.05, of: str | None = None) -> Chart:
    """Demšar's diagram, with the names on one side so that long ones fit a column."""
    ranking = _default_ranking(table) if (alpha, of) == (0.05, None) else rank(table, alpha, of)
    if ranking is None:
        return Chart("")
    count, bars = len(ranking.ranks), len(ranking.cliques)
    reach = 1 + ranking.critical_difference
    chart = Chart(
        "Critical-difference diagram",
        f"Mean ranks by {column_label(ranking.of)}: further left is better, and a thick bar joins "
        f"those that Nemenyi's test cannot tell apart at α = {alpha:g}.",
        section=SECTION, x_label="mean rank (1 is best)", x_limits=(1, max(count, reach)),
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
    panel.guide([1, 1, 1, reach, reach, reach], bottom + np.array([2, -2, 0, 0, 2, -2]) / 10)
    return chart


def can_tell_apart(table: RunTable) -> bool:
    """Say whether there are enough instances for any ranks to differ significantly."""
    ranking = _default_ranking(table)
    return ranking is not None and ranking.critical_difference < len(ranking.ranks) - 1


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
        f"{number_text(ranking.statistic)}, p {_p_text(ranking.p_value, '= ')}.",
    )
    rows = [
        [
            pair.a,
            pair.b,
            Cell(f"{pair.wins}/{pair.ties}/{pair.losses}", pair.wins - pair.losses),
            Cell(_p_text(pair.adjusted_p_value), pair.adjusted_p_value, best=pair.significant),
            Cell(f"{pair.a12:.2f}", pair.a12),
        ]
        for pair in ranking.pairs
    ]
    pairs = Table(
        "Pairwise tests",
        ["A", "B", "win/tie/loss", "p", "A12"],
        rows,
        f"A against B over {instances}. p is from Wilcoxon's signed-rank test with Holm's "
        f"correction, in bold at or below {ranking.alpha:g}. Vargha and Delaney's A12 is the "
        "chance that a run of A beats a run of B.",
    )
    return [ranks, pairs]


def _p_text(p: float, equals: str = "") -> str:
    return "< 0.0001" if p < 1e-4 else f"{equals}{p:#.2g}"


@once_per_table
def _default_ranking(table: RunTable) -> Ranking | None:
    """Rank once for the diagram and the tables. None where there is nothing to rank."""
    of = "gap" if table.has_objectives else cost_column(table)
    ran = np.zeros((len(table.instances), len(table.algorithms)), dtype=bool)
    ran[table.instance, table.algorithm] = True
    possible = of and len(table.algorithms) > 1 and ran.all(axis=1).sum() > 1
    return rank(table, of=of) if possible else None
