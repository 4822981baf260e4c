"""What the report and its summary open with: what passed, what is best and what changed."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pytest_heurbench.analysis.overview import Standing, cost_column, standings
from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import counted, listed
from pytest_heurbench.gates.comparison import OUTCOMES, worst
from pytest_heurbench.gates.verdict import Outcome, Verdict
from pytest_heurbench.record import FAILS_THE_ITEM
from pytest_heurbench.report.content.catalogue import COMPARISON
from pytest_heurbench.report.content.remarks import machine_remarks, record_lines
from pytest_heurbench.report.content.tables import gap_format
from pytest_heurbench.report.model import Cell, Section, Table
from pytest_heurbench.wording import value_text


@dataclass(frozen=True, slots=True, kw_only=True)
class Front:
    outcome: Outcome
    headline: str
    context: str  # how much ran, when, and on which commit
    verdicts: list[Verdict]  # the worst first
    folded: list[Verdict]  # those that need no attention, where there are many
    glance: Table
    notes: list[str]

    @property
    def folded_title(self) -> str:
        return f"The {'other ' * bool(self.verdicts)}{len(self.folded)} verdicts"


def front_of(
    tables: Sequence[RunTable],
    verdicts: Sequence[Verdict],
    sections: Mapping[str, Sequence[Section]],
    notes: Sequence[str],
) -> Front:
    outcome, headline = _headline(tables, verdicts)
    records = [line for table in tables for line in record_lines(table, paths=False)]
    ordered = sorted(verdicts, key=lambda verdict: OUTCOMES.index(verdict.outcome))
    folding = sum(map(_quiet, verdicts)) > 4
    return Front(
        outcome=outcome,
        headline=headline,
        context=_context(tables),
        verdicts=[v for v in ordered if not (folding and _quiet(v))],
        folded=[v for v in ordered if folding and _quiet(v)],
        glance=_glance(tables, verdicts, sections),
        notes=[*records, *machine_remarks(tables), *notes],
    )


def _quiet(verdict: Verdict) -> bool:
    return verdict.outcome in ("passed", "not gated") and not verdict.warnings


def _headline(tables: Sequence[RunTable], verdicts: Sequence[Verdict]) -> tuple[Outcome, str]:
    """Passing gates must not hide runs that broke or never ran."""
    count = Counter(verdict.outcome for verdict in verdicts)
    gates = counted(len(verdicts) - count["not gated"], "gate")
    outcome = worst(count)
    if count["failed"]:
        parts = [f"{count['failed']} of {gates} failed"]
        parts += [f"{count['cannot judge']} could not judge"] * bool(count["cannot judge"])
    elif count["cannot judge"]:
        parts = [f"{count['cannot judge']} of {gates} could not judge"]
    else:
        parts = [f"{gates} passed" if count["passed"] else "No gate was judged"]
    failures = (one.failures for table in tables for one in standings(table))
    if broken := sum(found.get(status, 0) for found in failures for status in FAILS_THE_ITEM):
        outcome = "failed"
        parts.append(f"{counted(broken, 'run')} failed with an error")
    if missing := sum(sum(table.missing.values()) for table in tables):
        outcome = worst([outcome, "cannot judge"])
        parts.append(f"{counted(missing, 'run')} missing")
    return outcome, ", ".join(parts)


def _context(tables: Sequence[RunTable]) -> str:
    parts = [f"{counted(sum(map(len, tables)), 'run')} in {counted(len(tables), 'experiment')}"]
    if tables and tables[0].results.invocations:
        last = tables[0].results.invocations[-1]
        parts.append(f"{last.started[:16].replace('T', ' ')} UTC")
        if last.commit:
            parts.append(f"commit {last.commit[:10]}{' with changes' if last.dirty else ''}")
    return " · ".join(parts)


def _glance(
    tables: Sequence[RunTable],
    verdicts: Sequence[Verdict],
    sections: Mapping[str, Sequence[Section]],
) -> Table:
    columns: dict[str, list[object]] = {
        "experiment": [table.name for table in tables],
        "gates": [_gates([v for v in verdicts if v.experiment == table.name]) for table in tables],
        "lowest mean gap": list(map(_best, tables)),
        "fastest": list(map(_fastest, tables)),
        "against the baseline": [_changes(sections.get(table.name, ())) for table in tables],
        "failed runs": [
            Cell(f"{count:,} of {len(table):,}", count, tone="bad") if count else None
            for table in tables
            for count in [sum(sum(one.failures.values()) for one in standings(table))]
        ],
    }
    shown = {title: cells for title, cells in columns.items() if any(cells)}
    return Table("", list(shown), list(zip(*shown.values(), strict=True)))


def _gates(verdicts: Sequence[Verdict]) -> Cell | None:
    count = Counter(verdict.outcome for verdict in verdicts)
    text = ", ".join(f"{count[outcome]} {outcome}" for outcome in OUTCOMES if count[outcome])
    adverse = worst(count) in ("failed", "cannot judge")
    return (
        Cell(text, tone="bad" if adverse else "good" if count["passed"] else "") if text else None
    )


def _contenders(table: RunTable) -> list[Standing]:
    return [one for one in standings(table) if one.instances == len(table.instances)]


def _best(table: RunTable) -> str | None:
    rows, text = (
        [one for one in _contenders(table) if math.isfinite(one.mean_gap)],
        gap_format(table),
    )
    tied = [one.algorithm for one in rows if text(one.mean_gap) == text(rows[0].mean_gap)]
    return f"{listed(tied, 3)} ({text(rows[0].mean_gap)})" if rows else None


def _fastest(table: RunTable) -> str | None:
    rows = [one for one in _contenders(table) if not one.failures and math.isfinite(one.mean_cost)]
    if not rows:
        return None
    first, of = min(rows, key=lambda one: one.mean_cost), cost_column(table) or ""
    return (
        f"{first.algorithm} ({value_text(first.mean_cost, of)}{f' {of}' * (of == 'evaluations')})"
    )


def _changes(sections: Sequence[Section]) -> Cell | None:
    """Condense the comparison's first table, whose rows start with an algorithm and its verdict."""
    found = [s.blocks[0] for s in sections if s.title == COMPARISON and s.blocks]
    if not found or not isinstance(found[0], Table):
        return None
    names: dict[Cell, list[str]] = {}
    for name, verdict, *_ in found[0].rows:
        if verdict.text != "passed":
            names.setdefault(verdict, []).append(name.text)
    words = [
        f"{listed(own, 3)} {v.text.replace('failed', 'regressed')}" for v, own in names.items()
    ]
    tones = {verdict.tone for verdict in names}
    text = "; ".join(words) or "no regression"
    return Cell(text, tone="bad" if "bad" in tones else "good" if "good" in tones else "")
