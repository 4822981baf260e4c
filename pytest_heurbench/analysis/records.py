"""New best known values."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.record import Bounds, Objective, RunRecord, components, exceeds


@dataclass(frozen=True, slots=True, kw_only=True)
class NewRecord:
    """The best run on an instance, where it beats the value that came with the instance."""

    instance: str
    algorithm: str
    seed: int
    objective: Objective
    previous: Objective
    gap: float  # negative
    solution: Path | None  # the file that the run attached as "solution.*"


def new_records(table: RunTable) -> list[NewRecord]:
    """Return one record for each instance whose best known value a valid run beat."""
    best: dict[str, NewRecord] = {}
    beating = np.flatnonzero(table.gap < 0)
    for position in beating[np.argsort(table.gap[beating], kind="stable")].tolist():
        run, gap = table.records[position], float(table.gap[position])
        held = best.get(run.instance)
        # Among equally good runs, prefer one that kept its solution.
        if held and (held.solution or held.objective != run.objective):
            continue
        previous = run.known_ub if table.sense == "min" else run.known_lb
        if previous is None or run.objective is None or not _beats(run, run.objective, previous):
            continue
        solution = _solution(table, run)
        if solution or not held:
            best[run.instance] = NewRecord(
                instance=run.instance,
                algorithm=run.algorithm,
                seed=run.seed,
                objective=run.objective,
                previous=previous,
                gap=gap,
                solution=solution,
            )
    return [best[name] for name in table.instances if name in best]


def updated_bounds(table: RunTable) -> dict[str, Bounds]:
    """Return each instance's (lb, ub), tightened by the runs' solutions and proofs."""
    records = {record.instance: record.objective for record in new_records(table)}
    declared = {run.instance: run for run in table.records}
    bounds: dict[str, Bounds] = {}
    for name, facts in table.facts.items():
        run = declared[name]
        proven, known = (run.known_lb, run.known_ub)[:: table.sign]
        if not facts.contradicted:  # otherwise a proof or a solution is wrong: publish neither
            proven, known = facts.proven, records.get(name, facts.best if known is None else known)
            if proven is not None and known is not None:  # rounding must not cross the bounds
                proven = (min if table.sign > 0 else max)(known, proven, key=components)
        bounds[name] = (proven, known) if table.sense == "min" else (known, proven)
    return bounds


def _beats(run: RunRecord, objective: Objective, previous: Objective) -> bool:
    """Say whether the difference is more than rounding. Whole numbers are not rounded."""
    whole = all(value == int(value) for value in (*components(objective), *components(previous)))
    high, low = (previous, objective) if run.sense == "min" else (objective, previous)
    return exceeds(high, low, 0 if whole else run.bound_tolerance)


def _solution(table: RunTable, run: RunRecord) -> Path | None:
    for name, path in (run.files or {}).items():
        if name.partition(".")[0] == "solution" and table.results.folder:
            return table.results.folder / path
    return None
