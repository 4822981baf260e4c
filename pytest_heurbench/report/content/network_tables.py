"""Tables of the network metrics' final values."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from pytest_heurbench.analysis.network_series import NetworkRun, axis, unavailable
from pytest_heurbench.analysis.network_statistics import final_statistics
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.network.archive import StoredMetric
from pytest_heurbench.network.counters import COUNTERS
from pytest_heurbench.report.model import Cell, Table

Runs = Mapping[str, Sequence[NetworkRun]]  # on one instance, by algorithm
_ROUNDING = 1e-13  # a spread this far below its mean is an artefact of summing floats


def main_table(runs: Mapping[str, Runs], metrics: Sequence[StoredMetric], *, spread: bool) -> Table:
    """Return a row for each instance and algorithm. Its messages follow the first metric."""
    every = [run for groups in runs.values() for group in groups.values() for run in group]
    titles = [metric.label for metric in metrics]
    if sent := any(axis(run.archive, "messages")[-1] for run in every if run.archive):
        titles.insert(1, "messages")
    rows = []
    for instance, groups in runs.items() if metrics else ():
        columns = [metric_cells(groups, m, ["mean"], spread=spread)["mean"] for m in metrics]
        if sent:
            columns.insert(1, [_messages_cell(group) for group in groups.values()])
        for (name, group), *cells in zip(groups.items(), *columns, strict=True):
            rows.append([instance, name, finished_cell(group), *cells])
    caption = "Final means over agents and seeds" + (", ± std over seeds." if spread else ".")
    if sent:
        caption += " Messages are in models, from all nodes."
    if not all(run.finished for run in every):
        caption += " * Over the finished runs only."
    return Table("Network metrics", ["instance", "algorithm", "finished", *titles], rows, caption)


def _messages_cell(runs: Sequence[NetworkRun]) -> Cell:
    totals = [axis(run.archive, "messages")[-1] for run in runs if run.archive and run.finished]
    if not totals:
        return Cell.of(None)
    mean = float(sum(totals) / len(totals))
    text = f"{mean:,.0f}" if mean >= 100 else f"{mean:.3g}"
    return Cell(text, mean) if len(totals) == len(runs) else Cell(f"{text}*", mean, tone="bad")


def metric_table(instance: str, runs: Runs, metrics: Sequence[StoredMetric]) -> Table:
    """Return a row for each metric and statistic, and a column for each algorithm."""
    rows: list[list[object]] = [["runs finished", "", *map(finished_cell, runs.values())]]
    uncounted = []
    for metric in metrics:
        cells = metric_cells(runs, metric, ["mean", "std"] if metric.per_agent else ["mean"])
        if metric.name in COUNTERS and not any(cell.value for cell in cells["mean"]):
            uncounted.append(metric.label)
            continue
        for name, row in cells.items():
            rows.append([metric.label, name if metric.per_agent else "", *row])
    caption = "At the last snapshot: a statistic over the agents, as mean ± std over the seeds."
    if not all(run.finished for group in runs.values() for run in group):
        caption += " * Over the finished runs only; the others rank worst."
    if uncounted:
        caption += f" None counted: {', '.join(uncounted)}."
    return Table(f"Network metrics on {instance}", ["metric", "agents", *runs], rows, caption)


def metric_cells(
    runs: Runs, metric: StoredMetric, statistics: Sequence[str], *, spread: bool = True
) -> dict[str, list[Cell]]:
    """Return each statistic's cells, one an algorithm. Unfinished runs cannot make the best."""
    found = [final_statistics(group, metric.name, statistics) for group in runs.values()]
    whole = [all(run.finished for run in group) for group in runs.values()]
    means = [values["mean"][0] for values, complete in zip(found, whole, strict=True) if complete]
    contenders = [mean for mean in means if not math.isnan(mean)]
    best = None
    if metric.better and len({format(mean, metric.format) for mean in contenders}) > 1:
        best = format((min if metric.better == "lower" else max)(contenders), metric.format)

    def cell(name: str, values: Mapping[str, tuple[float, float]], complete: bool) -> Cell:
        noise = _ROUNDING * abs(values["mean"][0])
        mean, std = (0.0 if abs(value) < noise < math.inf else value for value in values[name])
        if metric.format.endswith("g"):
            std = float(f"{std:.3g}")
        if math.isnan(mean):
            return Cell.of(None)
        shown = format(mean, metric.format)
        text = f"{shown} ± {std:{metric.format}}" if spread else shown
        if not complete:
            return Cell(f"{text}*", mean, tone="bad")
        return Cell(text, mean, best=name == "mean" and shown == best)

    return {
        name: [cell(name, values, ok) for values, ok in zip(found, whole, strict=True)]
        for name in statistics
    }


def finished_cell(runs: Sequence[NetworkRun]) -> Cell:
    finished = sum(run.finished for run in runs)
    return Cell(f"{finished} of {len(runs)}", finished, tone="bad" if finished < len(runs) else "")


def unfinished_table(table: RunTable) -> Table:
    """Return how the runs that did not finish ended, and how far they got."""
    users = {run.algorithm for run in table.records if run.network}
    reached: dict[tuple[str, str, str], list[int | None]] = defaultdict(list)
    for run, status, valid in zip(table.records, table.status, table.valid, strict=True):
        if run.algorithm in users and not valid:
            ending = "diverged" if run.network and run.network.diverged else status
            last = run.network.iteration if run.network else None
            reached[run.algorithm, run.instance, ending].append(last)
    return Table(
        "Network runs that did not finish",
        ["algorithm", "instance", "status", "runs", "last snapshot"],
        [[*key, len(iterations), _span(iterations)] for key, iterations in reached.items()],
    )


def unavailable_table(table: RunTable) -> Table:
    by_reason: dict[str, list[str]] = defaultdict(list)
    for metric, reason in unavailable(table).items():
        by_reason[reason].append(metric)
    rows = [[", ".join(metrics), reason] for reason, metrics in by_reason.items()]
    return Table("Unavailable network metrics", ["metrics", "reason"], rows)


def _span(iterations: Sequence[int | None]) -> str | None:
    known = sorted({iteration for iteration in iterations if iteration is not None})
    if len(known) > 1:
        return f"{known[0]:,} to {known[-1]:,}"
    return f"{known[0]:,}" if known else None
