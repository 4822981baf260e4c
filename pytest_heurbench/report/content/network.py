"""The network metrics' part of the report: which tables and charts it shows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from pytest_heurbench.analysis.network_series import (
    NetworkRun,
    pick_instance,
    require_metric,
    stored_metrics,
    uncounted,
)
from pytest_heurbench.analysis.network_statistics import by_algorithm
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import InputError, counted, unknown
from pytest_heurbench.network.archive import StoredMetric
from pytest_heurbench.network.builtin import pytest_heurbench_metrics
from pytest_heurbench.network.counters import COUNTERS
from pytest_heurbench.report.content import network_tables as tables
from pytest_heurbench.report.content.network_charts import X_LABELS, metric_chart
from pytest_heurbench.report.content.network_tables import Runs
from pytest_heurbench.report.model import Chart, Table

_MOST_INSTANCES = 6  # in a chart or in the terminal
_FEW_METRICS = 6  # up to this many are all drawn
_MAIN_METRICS = 4
# The first available metric of each group stands for it.
_HEADLINES = (
    ("regret", "gradient_norm", "x_error", "loss"),
    ("client_drift_from_server", "consensus_error"),
    ("server_accuracy", "accuracy", "server_mse", "mse"),
)


def has_network(table: RunTable) -> bool:
    return any(run.network for run in table.records)


def network_tables(table: RunTable) -> list[Table]:
    """Return the main metrics, each instance's table of all, and what is unfinished or missing."""
    if not has_network(table):
        return []
    opened = {name: by_algorithm(table, name) for name in _network_instances(table)}
    found = [tables.main_table(opened, _main_metrics(table, opened), spread=True)]
    for instance, runs in opened.items():
        if metrics := stored_metrics(_each_run([runs])):
            found.append(tables.metric_table(instance, runs, list(metrics.values())))
    found += [tables.unfinished_table(table), tables.unavailable_table(table)]
    return [each for each in found if not each.empty]


def network_summary(table: RunTable) -> Table | None:
    """Return the final means of a few metrics, for the terminal."""
    runs = _shown_instances(table)
    summary = tables.main_table(runs, _main_metrics(table, runs), spread=False)
    if (total := len(_network_instances(table))) > len(runs):
        summary.caption += f" The report has all {counted(total, 'instance')}."
    return None if summary.empty else summary


def network_charts(table: RunTable) -> dict[str, Chart]:
    """Return the leading metrics by iteration, and the first of them by effort too."""
    runs = _shown_instances(table)
    leading = _leading(table, stored_metrics(_each_run(runs.values())))
    wanted = [(metric, "iterations") for metric in leading]
    wanted[1:1] = [(metric, x) for metric in leading[:1] for x in ("messages", "gradient_calls")]
    charts = {}
    for metric, x in wanted:
        chart = metric_chart(runs, metric, x, len(_network_instances(table)))
        if not chart.empty:
            charts[f"network_{metric.name}{'' if x == 'iterations' else f'_by_{x}'}"] = chart
    return charts


def network_chart(
    table: RunTable, metric: str, x: str = "iterations", instance: str | None = None
) -> Chart:
    """Return any metric against iterations, messages, gradient calls or time."""
    if x not in X_LABELS:
        raise InputError(unknown("x axis", x, X_LABELS))
    if instance is None:
        runs, total = _shown_instances(table), len(_network_instances(table))
    else:
        name = pick_instance(table.instances, instance)
        runs, total = {name: by_algorithm(table, name)}, 1
    chart = metric_chart(runs, require_metric(table, _each_run(runs.values()), metric), x, total)
    if chart.empty:
        raise InputError(uncounted(x))
    return chart


def _network_instances(table: RunTable) -> list[str]:
    used = {run.instance for run in table.records if run.network}
    return [name for name in table.instances if name in used]


def _shown_instances(table: RunTable) -> dict[str, Runs]:
    """Open the runs on the largest instances."""
    return {
        name: by_algorithm(table, name) for name in _network_instances(table)[-_MOST_INSTANCES:]
    }


def _each_run(instances: Iterable[Runs]) -> list[NetworkRun]:
    return [run for groups in instances for group in groups.values() for run in group]


def _main_metrics(table: RunTable, runs: Mapping[str, Runs]) -> list[StoredMetric]:
    known = stored_metrics(_each_run(runs.values()))
    return (_leading(table, known) or list(known.values()))[:_MAIN_METRICS]


def _leading(table: RunTable, known: Mapping[str, StoredMetric]) -> list[StoredMetric]:
    """Return the objective, a metric of each headline group, and the user's own metrics."""
    if not known:
        return []
    names = [run.network.objective for run in table.records if run.network]
    names += [next((name for name in group if name in known), None) for group in _HEADLINES]
    built_in = {metric.name for metric in pytest_heurbench_metrics()}
    names += [name for name in known if name not in built_in]
    if len(known) <= _FEW_METRICS:
        names += [name for name in known if name not in COUNTERS]
    return [known[name] for name in dict.fromkeys(names) if name in known]
