"""The built-in figures and sections of an experiment, and the order of the report.

Each is made only when asked for, so that one that fails costs none of the others.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from pytest_heurbench.analysis.overview import MOST_CLASSES, classes, cost_column
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.report.content import anytime, charts, network, ranking, tables
from pytest_heurbench.report.content.context import FAILED_RUNS, failed_runs_section
from pytest_heurbench.report.content.remarks import dominance_lines, remarks
from pytest_heurbench.report.model import Chart, Section

KINDS: dict[str, Callable[..., Chart]] = {
    "rtd": charts.rtd_chart,
    "sqd": charts.sqd_chart,
    "scaling": charts.scaling_chart,
    "pareto": charts.pareto_chart,
    "convergence": anytime.convergence_chart,
    "time_to_target": anytime.time_to_target_chart,
    "sqd_at": anytime.sqd_at_chart,
    "performance_profile": ranking.performance_profile_chart,
    "data_profile": ranking.data_profile_chart,
    "critical_difference": ranking.critical_difference_chart,
}

SUMMARY, COMPARISON, NETWORK = "Summary", "Comparison with the baseline", "Network metrics"
INSTANCES = "Instances"
# Sections of other titles go between the two.
OPENING = (
    SUMMARY, COMPARISON, charts.DISTRIBUTIONS, charts.SCALING, charts.TRADE_OFF,
    anytime.SECTION, NETWORK, ranking.SECTION,
)  # fmt: skip
CLOSING = (INSTANCES, FAILED_RUNS)

_MOST_FEATURES = 3
_MOST_CONVERGENCE_PANELS = 6
_MOST_SPLIT_INSTANCES = 5_000
_MOST_CELLS = 60_000  # in a table by instance: 2 MB of the page
_MOST_FAILED_RUNS = 200


def figures(table: RunTable) -> dict[str, Any]:
    """Return by name a function for each chart."""
    makers: dict[str, Any] = {}
    for kind, chart in KINDS.items():
        makers[kind] = partial(chart, table)
        if kind == "sqd" and table.has_objectives and (table.gap != table.gap[:1]).any():
            makers |= {f"sqd_by_{by}": partial(chart, table, by=by) for by in _parameters(table)}
        if kind == "convergence" and _worth_splitting(table):
            makers["convergence_by_size"] = partial(chart, table, by="size")
    makers["critical_difference"] = partial(_telling_critical_difference, table)
    return makers if len(table) else {}


def sections(table: RunTable, most_cells: int | None = _MOST_CELLS) -> list[Callable[[], Section]]:
    """Return a function for each section's text and tables."""
    if not len(table):
        return [partial(summary_section, table)]
    return [
        partial(summary_section, table, detailed=True),
        lambda: Section(charts.SCALING, tables.scaling_table(table)),
        lambda: Section(charts.TRADE_OFF, tables.dominance_table(table)),
        lambda: Section(anytime.SECTION, anytime.anytime_table(table)),
        lambda: Section(NETWORK, *network.network_tables(table)),
        lambda: Section(ranking.SECTION, *ranking.ranking_tables(table)),
        lambda: Section(INSTANCES, tables.instance_table(table, "gap", most_cells)),
        lambda: Section(INSTANCES, tables.instance_table(table, cost_column(table), most_cells)),
        partial(failed_runs_section, table, _MOST_FAILED_RUNS),
    ]


def summary_section(table: RunTable, *, detailed: bool = False) -> Section:
    dominance = dominance_lines(table)
    return Section(
        SUMMARY,
        tables.summary_table(table, detailed=detailed),
        " ".join(dominance if len(dominance) < 4 or not detailed else ()),  # the matrix follows
        *remarks(table),
        tables.records_table(table),
    )


def _telling_critical_difference(table: RunTable) -> Chart:
    return ranking.critical_difference_chart(table) if ranking.can_tell_apart(table) else Chart("")


def _worth_splitting(table: RunTable) -> bool:
    """Convergence by size reads every trace again, which costs most with many instances."""
    affordable = len(table.instances) <= _MOST_SPLIT_INSTANCES
    return affordable and 1 < len(classes(table, "size")) <= _MOST_CONVERGENCE_PANELS


def _parameters(table: RunTable) -> list[str]:
    """Return the size and the features that sort the instances into classes, each in a new way."""
    found: dict[frozenset[bytes], str] = {}
    for name in ("size", *table.feature_names):
        distinct = {facts.features.get(name) for facts in table.facts.values()}
        if name.rpartition("_")[2] in ("id", "seed") or len(distinct) == len(table.instances) > 4:
            continue  # it names instances, and describes nothing
        masks = classes(table, name).values()
        if 1 < len(masks) <= MOST_CLASSES:
            found.setdefault(frozenset(mask.tobytes() for mask in masks), name)
    return list(found.values())[: 1 + _MOST_FEATURES]
