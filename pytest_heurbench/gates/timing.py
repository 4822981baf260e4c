"""When measured times say more about the machine than about the algorithm."""

from __future__ import annotations

from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import counted, listed
from pytest_heurbench.wording import TIMES


def untrusted_times(table: RunTable, runs: slice, of: str) -> str | None:
    """Return why these runs' column ``of`` cannot be judged, with the way out, or None."""
    if of not in TIMES:
        return None
    machines = table.machines(runs)
    if tracers := sorted({machine.tracer for machine in machines if machine.tracer}):
        return (
            f"The runs were traced by {listed(tracers)}, which distorts times. "
            "Run them again without it, or gate on evaluations."
        )
    if len(cpus := sorted({machine.cpu for machine in machines})) > 1:
        return (
            f"The runs come from different CPUs ({listed(cpus)}), so their times do not compare. "
            "Run them on one kind of machine, or gate on evaluations."
        )
    crowded = next((machine for machine in machines if machine.oversubscribed), None)
    if crowded and of == "wall_time":
        return (
            f"{crowded.workers} workers shared {counted(crowded.cores or 0, 'core')}, which "
            "stretches wall times. Use fewer workers, or gate on CPU time or evaluations."
        )
    return None
