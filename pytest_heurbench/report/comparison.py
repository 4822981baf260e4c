"""The comparison with a baseline: a section of the report, and Markdown for a pull request."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pytest_heurbench.errors import counted
from pytest_heurbench.gates.comparison import (
    OUTCOMES,
    AlgorithmComparison,
    Finding,
    InstanceChange,
    worst,
)
from pytest_heurbench.gates.regression_text import change_text, interval_text, value_of
from pytest_heurbench.gates.verdict import Verdict
from pytest_heurbench.report.model import Cell, Section, Table
from pytest_heurbench.report.text.markdown import (
    escape,
    folded,
    heading,
    joined,
    table_markdown,
    verdicts_markdown,
)

_TITLE = "Comparison with the baseline"
_MOST_BYTES = 60_000  # GitHub takes 65,536 characters in a comment, and 1 MiB in a job summary
_MOST_REPORTED = 50  # instances of one algorithm
_HEADLINES = {
    "failed": "❌ Failed",
    "cannot judge": "⚠️ Could not judge",
    "passed": "✅ Passed",
    "not gated": "➖ Nothing was gated",
}
_MEANS = {"quality": "Mean gap", "time": "Mean time", "anytime": "Mean primal integral"}


def comparison_sections(compared: Sequence[AlgorithmComparison]) -> dict[str, list[Section]]:
    """Return the report's sections, by experiment."""
    names = {result.experiment for result in compared}
    return {name: [_section([c for c in compared if c.experiment == name])] for name in names}


def _section(compared: Sequence[AlgorithmComparison]) -> Section:
    tables = [
        _instances(result, finding, _MOST_REPORTED)
        for result in compared
        for finding in _worth_listing(result)
    ]
    return Section(_TITLE, _overview(compared), *tables)


def comparison_markdown(
    compared: Sequence[AlgorithmComparison],
    others: Sequence[Verdict] = (),
    notes: Sequence[str] = (),
) -> str:
    """Return the verdict, then the changes, with the instances folded. It fits in a comment.

    ``others`` are the verdicts of other gates, which count towards the headline.
    """
    verdicts = [*(result.verdict for result in compared), *others]
    verdicts.sort(key=lambda verdict: OUTCOMES.index(verdict.outcome))
    compared = sorted(compared, key=lambda result: OUTCOMES.index(result.verdict.outcome))
    adverse = [verdict for verdict in verdicts if verdict.outcome in ("failed", "cannot judge")]
    opening = joined(
        heading(_headline(verdicts), 2),
        verdicts_markdown(adverse),
        table_markdown(_overview(compared)) if compared else "",
        *map(escape, notes),
        folded("Other gates" if adverse else "Gates", verdicts_markdown(verdicts[len(adverse) :])),
    )
    for most_rows in (_MOST_REPORTED, 10, 3):
        text = joined(opening, *(_folded_instances(result, most_rows) for result in compared))
        if len(text.encode()) <= _MOST_BYTES:
            return f"{text}\n"
    return f"{_cut(opening)}\n\nThe rest does not fit here. The job's log and the report have it.\n"


def append_to_job_summary(markdown: str) -> None:
    """Show the text on the page of a GitHub Actions job, which needs no permission to comment."""
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(f"\n{markdown}")


def _headline(verdicts: Sequence[Verdict]) -> str:
    outcomes = Counter(verdict.outcome for verdict in verdicts)
    headline = f"heurbench: {_HEADLINES[worst(outcomes)]}"
    if len(outcomes) < 2:
        return f"{headline} ({counted(len(verdicts), 'gate')})" if verdicts else headline
    return f"{headline} ({', '.join(f'{count} {name}' for name, count in outcomes.items())})"


def _overview(compared: Sequence[AlgorithmComparison]) -> Table:
    several = len({result.experiment for result in compared}) > 1
    rows = []
    for result in compared:
        quality, time = result.quality, result.findings.get("time")
        outcome = "improved" if result.improved else result.verdict.outcome
        bad = outcome in ("failed", "cannot judge")
        rows.append([
            f"{result.experiment}: {result.algorithm}" if several else result.algorithm,
            Cell(outcome, tone="bad" if bad else "good" if result.improved else ""),
            change_cell(quality, quality.effect),
            interval_text(quality),
            "exact" if quality.exact else _p_value(quality.p_value),
            change_cell(quality, result.smallest_detectable),
            time and change_cell(time, time.effect),
        ])  # fmt: skip
    columns = ["algorithm", "verdict", "mean gap", "95% interval", "p", "detectable", "time"]
    caption = (
        "A positive change in gap is worse. p is corrected for the number of gates. Detectable is "
        "the rise on every instance that so many runs find four times in five."
    )
    return Table("Change from the baseline", columns, rows, caption)


def _worth_listing(result: AlgorithmComparison) -> list[Finding]:
    return [
        finding
        for finding in result.findings.values()
        if finding.instances and finding.outcome != "not gated" and not finding.unchanged
    ]


def _instances(result: AlgorithmComparison, finding: Finding, most: int) -> Table:
    shown = finding.instances[:most]
    columns = ["instance", "baseline", "now", "change", "failed before", "failed now", "p"]
    rows = [_instance_row(finding, row) for row in shown]
    caption = "Means leave out failed runs. p is for the instance alone, uncorrected."
    if len(shown) < len(finding.instances):
        caption += f" These {len(shown)} of {len(finding.instances):,} moved most."
    if finding.measure == "failures":
        columns, rows = [columns[0], *columns[4:]], [[row[0], *row[4:]] for row in rows]
    elif not any(row.old_failed or row.new_failed for row in shown):
        columns, rows = [*columns[:4], columns[6]], [[*row[:4], row[6]] for row in rows]
    subject = _MEANS.get(finding.measure, "Failed runs")
    return Table(f"{subject} of {result.algorithm}, by instance", columns, rows, caption)


def _instance_row(finding: Finding, row: InstanceChange) -> list[object]:
    change = row.change
    if finding.measure == "time":
        change = row.new / row.old if row.old and row.new is not None else None
    return [
        row.instance,
        *(Cell(value_of(finding, row, mean), mean) for mean in (row.old, row.new)),
        None if change is None else Cell(change_text(finding, change, row), change),
        Cell(f"{row.old_failed}/{row.old_runs}", row.old_failed / row.old_runs),
        Cell(f"{row.new_failed}/{row.new_runs}", row.new_failed / row.new_runs),
        _p_value(row.p_value),
    ]


def change_cell(finding: Finding, change: float | None) -> Cell | None:
    return None if change is None else Cell(change_text(finding, change), change)


def _p_value(p: float | None) -> Cell | None:
    return None if p is None else Cell(f"{p:.2g}", p)


def _folded_instances(result: AlgorithmComparison, most: int) -> str:
    tables = (_instances(result, finding, most) for finding in _worth_listing(result))
    title = f"{result.experiment}: {result.algorithm}, by instance"
    return folded(title, joined(*map(table_markdown, tables)))


def _cut(text: str) -> str:
    """Drop whole lines from the end, and a fold that would be left open."""
    if len(text.encode()) <= _MOST_BYTES:
        return text
    lines = text.encode()[:_MOST_BYTES].rpartition(b"\n")[0].decode()
    return lines.partition("\n<details>")[0]
