"""What a reader must know beside the numbers, in plain sentences."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from pytest_heurbench.analysis.measures import absolute_gaps
from pytest_heurbench.analysis.overview import standings
from pytest_heurbench.analysis.records import new_records
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import counted, listed
from pytest_heurbench.gates.dominance_matrix import dominance_pairs
from pytest_heurbench.report.content.cells import objective_cell
from pytest_heurbench.store.results import Machine
from pytest_heurbench.wording import time_text

_MOST_RECORDS = 5
_REFERENCES = {
    "proven bound": "a proven bound, so the true gaps are no larger",
    "best observed": "the best value of these runs, as no bounds are known",
}


def dominance_lines(table: RunTable) -> list[str]:
    """Say who dominates whom, the best first."""
    if not table.has_objectives or len(table.algorithms) < 2:
        return []
    names, pairs = [one.algorithm for one in standings(table)], dominance_pairs(table)
    lines = []
    for position, name in enumerate(names):
        beaten = [other for other in names if (name, other) in pairs]
        if len(beaten) > 2 and beaten == names[position + 1 :]:
            lines.append(f"{name} dominates all {len(beaten)} below it.")
        elif beaten:
            lines.append(f"{name} dominates {listed(beaten, 12)}.")
    return lines or ["No algorithm is shown to dominate another in quality."]


def record_lines(table: RunTable, *, paths: bool = True) -> list[str]:
    """Announce the new best known values."""
    records, lines = new_records(table), []
    for found in records[:_MOST_RECORDS]:
        now, before = objective_cell(found.objective).text, objective_cell(found.previous).text
        saved = f" Solution: {found.solution}" if paths and found.solution else ""
        lines.append(
            f"New best known value for {found.instance}: {now} (was {before}), by "
            f"{found.algorithm} with seed {found.seed}.{saved}"
        )
    if rest := [found.instance for found in records[_MOST_RECORDS:]]:
        lines.append(f"There are new best known values for {listed(rest)} too.")
    return lines


def remarks(table: RunTable) -> list[str]:
    """Return what qualifies one experiment's numbers."""
    return [*_missing(table), *_failures(table), *_references(table), *_slow_starts(table)]


def machine_remarks(tables: Iterable[RunTable]) -> list[str]:
    """Return how the conditions of all experiments distort them."""
    machines: list[Machine] = [machine for table in tables for machine in table.machines()]
    lines = []
    if tracers := sorted({machine.tracer for machine in machines if machine.tracer}):
        lines.append(f"The runs were traced by {listed(tracers)}, which distorts their times.")
    if crowded := next((machine for machine in machines if machine.oversubscribed), None):
        lines.append(
            f"{crowded.workers} workers outnumber the {counted(crowded.cores or 0, 'core')}, "
            "which stretches wall times."
        )
    if len(cpus := sorted({machine.cpu for machine in machines})) > 1:
        lines.append(f"The machines differ ({listed(cpus)}), so their times do not compare.")
    versions: dict[str, dict[str, None]] = {}
    for machine in machines:
        for name, version in {"Python": machine.python, **machine.packages}.items():
            if version:
                versions.setdefault(name, {})[version] = None
    if mixed := [f"{name} ({', '.join(seen)})" for name, seen in versions.items() if len(seen) > 1]:
        lines.append(f"The runs were made with different versions of {listed(mixed)}.")
    return lines


def _missing(table: RunTable) -> Iterator[str]:
    lacking: Counter[str] = Counter()
    for (algorithm, _), count in table.missing.items():
        lacking[algorithm] += count
    if lacking:
        planned = counted(sum(item.run_count for item in table.results.plan), "planned run")
        causes = listed(f"{name} {count:,}" for name, count in lacking.items())
        yield f"Missing: {lacking.total():,} of {planned} ({causes})."
    total = len(table.instances)
    if partial := [one for one in standings(table) if one.instances < total]:
        shares = listed(f"{one.algorithm} ran {one.instances:,}" for one in partial)
        yield f"The rows cover different instances: of {total:,}, {shares}."


def _failures(table: RunTable) -> Iterator[str]:
    for one in standings(table):
        if one.failures:
            causes = ", ".join(f"{count:,} {status}" for status, count in one.failures.items())
            yield f"{one.algorithm} has failed runs, by status: {causes}."


def _references(table: RunTable) -> Iterator[str]:
    if not table.has_objectives:
        return

    def where(count: int) -> str:
        total = len(table.instances)
        return "Gaps" if count == total else f"On {count:,} of {total:,} instances, gaps"

    facts = table.facts.values()
    kinds = Counter(one.kind for one in facts if one.reference is not None)
    for kind, count in kinds.items():
        if kind in _REFERENCES:
            yield f"{where(count)} are to {_REFERENCES[kind]}."
    if absolute := int(absolute_gaps(table).sum()):
        yield f"{where(absolute)} are absolute, because the reference is 0."
    if any(isinstance(one.reference, tuple) for one in facts):
        yield "Gaps are of the last objective, plus 100% or more for a level lost in earlier ones."
    if wrong := [one.name for one in facts if one.contradicted]:
        yield f"On {listed(wrong)}, a solution beats a bound that a run proved: one is wrong."


def _slow_starts(table: RunTable) -> Iterator[str]:
    for one in standings(table):
        if one.slow_start:
            first, rest = map(time_text, one.slow_start)
            yield (
                f"A first run of {one.algorithm} took {first}, far slower than the rest (up to "
                f"{rest}). If it compiles or fills a cache, set warmup=1."
            )
