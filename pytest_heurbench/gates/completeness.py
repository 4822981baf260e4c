"""No gate passes on a part of its runs."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import counted, listed, unknown
from pytest_heurbench.gates.verdict import Verdict


def lacking_runs(table: RunTable, algorithms: Sequence[str]) -> Verdict | None:
    """Return "cannot judge" if runs of these algorithms (none named: of all) are missing."""

    def refusal(summary: str, *details: str) -> Verdict:
        return Verdict(
            experiment=table.name,
            gate=" and ".join(algorithms) or table.name,
            outcome="cannot judge",
            summary=summary,
            details=details,
        )

    plan = [item for item in table.results.plan if not algorithms or item.algorithm in algorithms]
    short = [item for item in plan if (item.algorithm, item.instance) in table.missing]
    if short:
        absent = sum(table.missing[item.algorithm, item.instance] for item in short)
        planned = counted(sum(item.run_count for item in plan), "planned run")
        causes = {
            False: "Deselected: {}. Run without -k, --lf or node ids, or deselect this gate too.",
            True: "Skipped or stopped early: {}. --heurbench-resume=DIR runs what is missing.",
        }
        details = []
        for selected, cause in causes.items():
            names = [f"{i.algorithm} on {i.instance}" for i in short if i.selected == selected]
            if names:
                details.append(cause.format(listed(names)))
        return refusal(f"{absent:,} of its {planned} are missing.", *details)
    if not len(table):
        return refusal("There are no runs. Check the selection, and the values given to where().")
    for name in algorithms:
        if name not in table.algorithms:
            return refusal(unknown("run of an algorithm named", name, table.algorithms))
    return None
