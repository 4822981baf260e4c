"""The tables of an experiment's results."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from pytest_heurbench.analysis.measures import absolute_gaps, equal_work
from pytest_heurbench.analysis.overview import (
    Standing,
    cell_means,
    cost_column,
    leans_exponential,
    standings,
)
from pytest_heurbench.analysis.ranking import mean_interval
from pytest_heurbench.analysis.records import new_records
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.analysis.scaling import CONFIDENCE, ScalingFit
from pytest_heurbench.errors import counted, listed
from pytest_heurbench.gates.dominance_matrix import dominance_pairs, undecided_pairs
from pytest_heurbench.report.content.cells import gap_figure, number_column, objective_cell
from pytest_heurbench.report.content.charts import equal_work_note, growth_fits
from pytest_heurbench.report.model import Cell, Table
from pytest_heurbench.wording import TIMES, column_label, number_text, value_text


def gap_format(table: RunTable) -> Callable[[float], str]:
    """Return how a gap over several instances is written: in percent if all are relative."""
    return partial(gap_figure, absolute=bool(absolute_gaps(table).any()))


def summary_table(table: RunTable, *, detailed: bool = False) -> Table:
    """One row an algorithm, the best first. Without ``detailed`` it fits a terminal."""
    rows, of, gap = standings(table), cost_column(table), gap_format(table)
    whole = [one.instances == len(table.instances) for one in rows]
    columns: dict[str, list[Cell]] = {
        "algorithm": [Cell(one.algorithm) for one in rows],
        "runs": [Cell.of(one.runs) for one in rows],
        "failed": [
            Cell(f"{count:,}", count, tone="bad" if count else "")
            for count in (sum(one.failures.values()) for one in rows)
        ],
    }
    caption = []
    if table.has_objectives:
        columns["mean gap"] = number_column([one.mean_gap for one in rows], gap, whole)
        if detailed:
            columns["95% interval"] = [_interval(table, one) for one in rows]
        columns["median"] = number_column([one.median_gap for one in rows], gap, whole)
        if detailed:
            columns["worst"] = number_column([one.worst_gap for one in rows], gap, whole)
            caption.append("The mean gap's interval is by bootstrap.")
    if of:
        sound = [complete and not one.failures for complete, one in zip(whole, rows, strict=True)]
        costs = [one.mean_cost for one in rows]
        columns[column_label(of)] = number_column(costs, partial(value_text, of=of), sound)
        caption.append(f"The {column_label(of)} is a run's mean.")
    # Beside true growth, that of a fixed number of evaluations would mislead.
    fits = [None if equal_work(table, table.of(one.algorithm)) else one.growth for one in rows]
    if any(fits):
        columns["growth"] = list(map(_growth, fits))
    if any(fit and fit.model == "undecided" for fit in fits):
        caption.append("A growth with ? may be polynomial or exponential.")
    if len(rows) > 1:
        caption.insert(0, "Lower is better, and the best is in bold.")
    title = f"{counted(len(table), 'run')} on {counted(len(table.instances), 'instance')}"
    return Table(title, list(columns), list(zip(*columns.values(), strict=True)), " ".join(caption))


def instance_table(table: RunTable, of: str | None, most_cells: int | None = None) -> Table | None:
    """Each algorithm's mean on each instance. Past ``most_cells``, the worst instances are kept."""
    if of is None or (of == "gap" and not table.has_objectives):
        return None
    means, facts = cell_means(table, of), list(table.facts.values())
    sound = np.ones(means.shape, dtype=bool)
    if of != "gap":  # an early crash is no fast run
        sound[table.instance[~table.valid], table.algorithm[~table.valid]] = False
    most = len(facts) if most_cells is None else max(1, most_cells // (means.shape[1] + 3))
    shown = np.sort(np.argsort(-np.fmax.reduce(means, axis=1), kind="stable")[:most]).tolist()
    columns = {"instance": [Cell(facts[row].name) for row in shown]}
    if any(one.size is not None for one in facts):
        columns["size"] = [objective_cell(facts[row].size) for row in shown]
    if of == "gap":
        columns["reference"] = [objective_cell(facts[row].reference) for row in shown]
    rows = []
    for row, *lead in zip(shown, *columns.values(), strict=True):
        text = partial(gap_figure, absolute=facts[row].absolute)
        shows = text if of == "gap" else partial(value_text, of=of)
        rows.append([*lead, *number_column(means[row].tolist(), shows, sound[row].tolist())])
    caption = "The best of each row is in bold." if len(table.algorithms) > 1 else ""
    if of == "gap" and np.isinf(means).any():
        caption += " ∞: a run found no solution."
    if len(shown) < len(facts):
        caption += (
            f" These are the {len(shown):,} highest of {len(facts):,} instances; "
            "heurbench export writes them all."
        )
    title = f"Mean {column_label(of)} by instance"
    return Table(title, [*columns, *table.algorithms], rows, caption.strip())


def scaling_table(table: RunTable) -> Table | None:
    """Both growth laws of each algorithm, with their constants."""
    if not (fits := growth_fits(table)):
        return None
    rows = [
        [
            name,
            fit.model,
            _estimate(fit.exponent, fit.exponent_interval, ".2f"),
            _estimate(fit.base, fit.base_interval, ".3f" if fit.base > 1.01 else ".5f"),
            _estimate(fit.constant, fit.constant_interval, "#.2g"),
            len(fit.sizes),
        ]
        for name, fit in fits.items()
    ]
    of = cost_column(table) or ""
    measure = column_label(of) + " in seconds" * (of in TIMES)
    caption = (
        f"Fits of T = c·nᵃ and T = c·bⁿ to the {measure}, with "
        f"{CONFIDENCE:.0%} intervals; c is the first's unless growth is exponential. Telling the "
        "two apart takes five sizes or more."
    ) + equal_work_note(table, fits)
    for name, fit in fits.items():
        if len(fit.censored_sizes):
            sizes = listed(f"{size:g}" for size in fit.censored_sizes)
            caption += f" Left out for {name}, with failed or cut-off runs: n = {sizes}."
    columns = ["algorithm", "growth", "exponent a", "base b", "constant c", "sizes"]
    return Table("Growth laws", columns, rows, caption)


def dominance_table(table: RunTable) -> Table | None:
    """Each algorithm against each other one. Columns are numbered, so that a dozen fit."""
    if not table.has_objectives or len(table.algorithms) < 2:
        return None
    names, pairs = [one.algorithm for one in standings(table)], dominance_pairs(table)
    undecided = undecided_pairs(table)

    def cell(a: str, b: str) -> Cell:
        if frozenset((a, b)) in undecided:
            return Cell("?", 0)
        if (a, b) in pairs:
            return Cell("+", 1, best=True, tone="good")
        return Cell("−", -1, tone="bad") if (b, a) in pairs else Cell("" if a == b else "·", 0)

    rows = [[f"({n}) {a}", *(cell(a, b) for b in names)] for n, a in enumerate(names, start=1)]
    return Table(
        "Dominance matrix",
        ["algorithm", *(f"({n})" for n in range(1, len(names) + 1))],
        rows,
        "A + says that the row's algorithm dominates the column's in quality (it is significantly "
        "better, and its SQD is nowhere below), a − the reverse, and a dot neither."
        + " A ? is undecided here: assert_dominates decides it, or says why not."
        * bool(undecided),
    )


def records_table(table: RunTable) -> Table:
    """The runs that beat an instance's best known value."""
    records = new_records(table)
    rows = [
        [
            found.instance,
            objective_cell(found.previous),
            Cell(objective_cell(found.objective).text, found.gap, best=True, tone="good"),
            found.algorithm,
            Cell(str(found.seed), found.seed),
            found.solution.relative_to(table.results.folder or "").as_posix()
            if found.solution
            else None,
        ]
        for found in records
    ]
    columns = ["instance", "was", "now", "algorithm", "seed", "solution"]
    return Table("New best known values", columns, rows)


def _interval(table: RunTable, one: Standing) -> Cell:
    if one.runs < 2 or one.mean_gap == np.inf:
        return Cell.of(None)
    low, high = map(gap_format(table), ends := mean_interval(table, one.algorithm))
    return Cell(f"[{low}, {high}]", ends[0])


def _estimate(value: float, interval: tuple[float, float], form: str) -> Cell:
    shown, low, high = (
        format(number, form).rstrip(".") if abs(number) < 10 else number_text(number)
        for number in (value, *interval)
    )
    return Cell(f"{shown} [{low}, {high}]", value)


def _growth(fit: ScalingFit | None) -> Cell:
    if fit is None:
        return Cell.of(None)
    doubt = "?" if fit.model == "undecided" else ""
    if leans_exponential(fit):
        return Cell(f"{fit.base:.{2 if fit.base >= 1.1 else 4}f}^n{doubt}", np.inf)
    return Cell(f"n^{round(fit.exponent, 2) + 0.0:.2f}{doubt}", fit.exponent)
