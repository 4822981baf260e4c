"""Runs from rows with the columns of ``Experiment.rows()``, wherever they were made."""

from __future__ import annotations

import itertools
import math
import re
import reprlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pytest_heurbench.errors import InputError, listed
from pytest_heurbench.instances.values import plain_feature
from pytest_heurbench.record import (
    BOUND_TOLERANCE,
    COLUMNS,
    Objective,
    RunRecord,
    Sense,
    components,
    json_safe,
)
from pytest_heurbench.store import row_values as values
from pytest_heurbench.store.rebound import judge_bounds
from pytest_heurbench.store.results import Results
from pytest_heurbench.store.row_values import Columns

STANDARD = (*COLUMNS, "optimum", "feasible", "bound_tolerance")
NAME_COLUMNS = ("experiment", "algorithm", "instance", "status", "sense")


def standard_name(heading: str) -> str | None:
    """Return the standard column that a heading such as ``Wall time`` names, or None."""
    name = re.sub(r"[\s_-]+", "_", heading.strip().lower())
    return name if name in STANDARD else None


def column_names(headings: Iterable[str]) -> list[str]:
    """Spell the standard columns as ``rows()`` does. Features and metrics keep their names."""
    given = list(headings)
    names = [
        name if (name := standard_name(heading)) and name not in given else heading
        for heading in given
    ]
    if twice := [repr(name) for name in dict.fromkeys(names) if name and names.count(name) > 1]:
        raise InputError(f"There are two columns named {listed(twice)}. Rename or remove one.")
    return names


def columns_of(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """Turn rows on their side, with None where a row lacks a key."""
    names = dict.fromkeys(itertools.chain.from_iterable(rows))
    return {name: [row.get(name) for row in rows] for name in names}


def results_from_rows(
    rows: Iterable[Mapping[str, Any]], name: str | None = None, sense: Sense | None = None
) -> tuple[str, Results]:
    """Return one experiment's name and runs. Among several experiments, ``name`` chooses one."""
    results = results_from_columns(_columns(rows), name or "experiment", sense)
    parts = results.by_experiment()
    if len(parts) > 1:
        if name is None or name not in parts:
            raise InputError(f"The rows hold the experiments {listed(parts)}. Choose with name=.")
        return name, parts[name]
    for run in results.records if name else ():
        run.experiment = name or run.experiment
    return results.records[0].experiment, results


def results_from_columns(columns: Columns, name: str, sense: Sense | None) -> Results:
    """Return the runs. ``name`` and ``sense`` serve the rows that have none."""
    if not columns.count:
        raise InputError("There are no runs: the table has no rows.")
    records = _records(columns, name, values.sense(sense) if sense is not None else None)
    instances: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row, run in enumerate(records):
        instances[run.experiment, run.instance].append(row)
    groups = list(instances.values())
    _number_runs(columns, records)
    _add_sizes(columns, records, groups)
    _add_bounds(columns, records, groups)
    _judge(columns, records)
    return Results(records=records, notes=_add_further_columns(columns, records, groups))


def _columns(rows: Any) -> Columns:
    if hasattr(rows, "notna"):  # a pandas frame
        rows = rows.astype(object).where(rows.notna(), None).to_dict("records")
    listing = list(rows) if isinstance(rows, Iterable) else [rows]
    for kind in set(map(type, listing)):
        if not issubclass(kind, Mapping):
            raise InputError(f"from_rows takes one dict a run, not {reprlib.repr(rows)}.")
    given = columns_of(listing)
    cells = dict(zip(column_names(map(str, given)), given.values(), strict=True))
    return Columns(cells, len(listing), lambda row: f"Row {row + 1}")


def _records(columns: Columns, name: str, sense: Sense | None) -> list[RunRecord]:
    algorithms, instances = _required(columns, "algorithm"), _required(columns, "instance")
    senses = columns.checked("sense", values.sense)
    if sense and (other := {"min": "max", "max": "min"}[sense]) in senses:
        raise InputError(
            f"{columns.place(senses.index(other))} says {other!r}, but sense={sense!r}."
        )
    stated = set(senses) - {None}
    default = sense or (stated.pop() if len(stated) == 1 else "min")
    objectives = columns.checked("objective", values.objective)
    if "objective" not in columns.cells and "gap" in columns.cells:
        raise InputError(
            "There is a 'gap' column but no 'objective'. Gaps are computed: give each run's "
            "objective, and the instance's 'optimum', 'lb' or 'ub'."
        )
    return [
        RunRecord(
            experiment=experiment or name, algorithm=algorithm, instance=instance, seed=seed,
            status=status or "ok", sense=own_sense or default, objective=objective,
            wall_time=wall_time, cpu_time=cpu_time, evaluations=evaluations, peak_memory=memory,
            time_limit=time_limit, bound_tolerance=BOUND_TOLERANCE if slack is None else slack,
        )
        for (
            experiment, algorithm, instance, seed, status, own_sense, objective, wall_time,
            cpu_time, evaluations, memory, time_limit, slack,
        ) in zip(
            columns.checked("experiment", values.text), algorithms, instances,
            columns.checked("seed", values.whole), columns.checked("status", values.status),
            senses, objectives,
            columns.checked("wall_time", values.amount), columns.checked("cpu_time", values.amount),
            columns.checked("evaluations", values.count),
            columns.checked("peak_memory", values.count),
            columns.checked("time_limit", values.amount),
            columns.checked("bound_tolerance", values.amount),
            strict=True,
        )
    ]  # fmt: skip


def _required(columns: Columns, name: str) -> list[str]:
    if name not in columns.cells:
        raise InputError(f"There is no column {name!r}, only {listed(columns.cells, 25)}.")
    names = columns.checked(name, values.text)
    if None in names:
        raise InputError(f"{columns.place(names.index(None))} has no {name}. Fill in every row.")
    return names


def _number_runs(columns: Columns, records: list[RunRecord]) -> None:
    """Keep each item's runs in their order, and give unused numbers to those without a seed."""
    items: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for row, run in enumerate(records):
        items[run.experiment, run.algorithm, run.instance].append(row)
    for rows in items.values():
        seen: dict[int | None, int] = {}
        for repeat, row in enumerate(rows):
            run = records[row]
            run.repeat = repeat
            if seen.setdefault(run.seed, row) != row and run.seed is not None:
                raise InputError(
                    f"{columns.place(row)} repeats seed {run.seed} of {run.algorithm!r} on "
                    f"{run.instance!r}. Remove the copy, or name each variant of the algorithm."
                )
        if None in seen:
            unused = itertools.filterfalse(seen.__contains__, itertools.count())
            for row in rows:
                if records[row].seed is None:
                    records[row].seed = next(unused)


def _add_sizes(columns: Columns, records: list[RunRecord], groups: list[list[int]]) -> None:
    sizes = columns.checked("size", values.amount)
    for rows in groups:
        size = _one_value(columns, "size", sizes, rows)
        for row in rows:
            records[row].size = size


def _one_value(columns: Columns, name: str, cells: list[Any], rows: list[int]) -> Any:
    """Return what one instance's rows agree on, apart from empty cells."""
    distinct = {cells[row]: row for row in reversed(rows)}
    distinct.pop(None, None)
    if len(distinct) > 1:
        first, row = sorted(distinct.values())[:2]
        raise InputError(
            f"{columns.place(row)} gives its instance the {name} {cells[row]}, but an earlier row "
            f"gives {cells[first]}. Give each instance a name of its own."
        )
    return next(iter(distinct), None)


def _add_bounds(columns: Columns, records: list[RunRecord], groups: list[list[int]]) -> None:
    """Give the instance the bounds that its rows share. The rest are what single runs proved."""
    lbs, ubs, optima = (columns.checked(name, values.bound) for name in ("lb", "ub", "optimum"))
    for rows in groups:
        runs = [records[row] for row in rows]
        minimise = runs[0].sense == "min"
        own_lbs, own_ubs = [lbs[row] for row in rows], [ubs[row] for row in rows]
        known_lb = _shared(own_lbs, loosest=min if minimise else None)
        known_ub = _shared(own_ubs, loosest=None if minimise else max)
        if (optimum := _one_value(columns, "optimum", optima, rows)) is not None:
            known_lb = known_ub = optimum
        elif _only_own_results(columns, rows, runs, known_ub if minimise else known_lb):
            known_lb, known_ub = (known_lb, None) if minimise else (None, known_ub)
        for run, lb, ub in zip(runs, own_lbs, own_ubs, strict=True):
            run.known_lb, run.lb = known_lb, None if lb == known_lb else lb
            run.known_ub, run.ub = known_ub, None if ub == known_ub else ub


def _shared(bounds: list[Objective | None], loosest: Any) -> Objective | None:
    distinct = set(bounds)
    if len(distinct) == 1:
        return bounds[0]
    return loosest(distinct, key=components) if loosest and None not in distinct else None


def _only_own_results(
    columns: Columns, rows: list[int], runs: list[RunRecord], best: Objective | None
) -> bool:
    """Say whether an exported gap shows that ``best`` was the runs' result, not a reference."""
    gap = columns.cells["gap"][rows[0]] if "gap" in columns.cells else None
    return isinstance(gap, float) and 0 < gap < math.inf and runs[0].objective == best


def _judge(columns: Columns, records: list[RunRecord]) -> None:
    """Set the statuses that follow from the numbers, as for runs made here."""
    # pandas turns an empty column into NaN.
    unrecorded = "status" in columns.cells and all(
        run.objective != run.objective for run in records
    )
    for run, feasible in zip(records, columns.checked("feasible", values.flag), strict=True):
        if feasible is False and run.status == "ok":
            run.status = "infeasible"
        value = run.objective
        if isinstance(value, float) and not math.isfinite(value):
            run.objective = None
            if run.status == "ok" and not unrecorded:
                worst = value == (math.inf if run.sense == "min" else -math.inf)
                run.status = "infeasible" if worst else "invalid"
                run.message = f"The objective is {value}."
        judge_bounds(run)


def _add_further_columns(
    columns: Columns, records: list[RunRecord], groups: list[list[int]]
) -> list[str]:
    """Make features of the columns that are constant on each instance, and metrics of the rest."""
    notes: list[str] = []
    features: list[dict[str, Any]] = [{} for _ in groups]
    for name, cells in columns.cells.items():
        if name in STANDARD or not name:
            continue
        if {str, float} <= set(map(type, cells)):  # pandas' NaN for missing text
            cells = [None if cell != cell else cell for cell in cells]
        if (constants := _constants(cells, groups)) is not None:
            for own, value in zip(features, constants, strict=True):
                if value is not None:
                    own[name] = value
        elif _mostly_numbers(cells):
            for run, value in zip(records, columns.checked(name, values.measurement), strict=True):
                if value is not None:
                    run.metrics = run.metrics or {}
                    run.metrics[name] = json_safe(value)
        else:
            notes.append(f"The column {name!r} is left out: it is no number, and differs by run.")
    for rows, own in zip(groups, features, strict=True):
        for row in rows if own else ():
            records[row].features = own
    return notes


def _constants(cells: list[Any], groups: list[list[int]]) -> list[Any] | None:
    try:
        if any(len({cells[row] for row in rows}) > 1 for rows in groups):
            return None
        return [plain_feature(cells[rows[0]], "") for rows in groups]
    except (InputError, TypeError):  # not finite, or no scalar
        return None


def _mostly_numbers(cells: list[Any]) -> bool:
    """Tell a metric with a typing error, which is reported, from a column of remarks."""
    sample = list(itertools.islice((cell for cell in cells if cell is not None), 100))
    numbers = 0
    for cell in sample:
        try:
            numbers += values.measurement(cell) is not None
        except InputError:
            numbers -= 1
    return numbers >= 0
