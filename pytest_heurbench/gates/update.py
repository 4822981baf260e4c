"""What an update makes of the baseline: which entries it adds, replaces, keeps and drops."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from pytest_heurbench.analysis.run_table import RunTable
from pytest_heurbench.errors import InputError, counted, listed
from pytest_heurbench.gates.measures import not_deterministic, varying_instances
from pytest_heurbench.plan import ItemKey
from pytest_heurbench.record import FAILS_THE_ITEM, RunRecord
from pytest_heurbench.store.baseline import runs_by_item
from pytest_heurbench.store.results import Results


@dataclass(frozen=True, slots=True)
class Update:
    """The new baseline, and one or two sentences on how it differs from the old."""

    baseline: Results
    description: str


def updated(old: Results, head: Results, vanished: Mapping[ItemKey, bool]) -> Update:
    """Replace the entries of the selected items that have all their runs, and keep the rest.

    ``vanished`` has the entries that the suite no longer has, and whether to drop each.
    Raises ``InputError`` if these runs must not become a baseline.
    """
    runs = runs_by_item(head.records)
    selected = [item for item in head.plan if item.selected]
    fresh = {item.key: item for item in selected if len(runs.get(item.key, ())) >= item.run_count}
    records = [run for key in fresh for run in runs[key]]
    if not records:
        raise InputError("No selected item has all its runs.")
    if any(run.status in FAILS_THE_ITEM for run in records):
        raise InputError("A run failed its item.")
    _require_determinism([run for run in records if run.deterministic])

    kept = {i.key: i for i in old.plan if i.key not in fresh and not vanished.get(i.key)}
    # A deterministic algorithm's repeats add nothing, unless its time is gated.
    records = [
        r for r in records if not (r.deterministic and r.repeat) or fresh[r.item].max_slowdown
    ]
    records += [run for run in old.records if run.item in kept]
    replaced = sum(item.key in fresh for item in old.plan)
    counts = {
        "added": len(fresh) - replaced,
        "replaced": replaced,
        "kept": len(kept),
        "dropped": len(old.plan) - replaced - len(kept),
    }
    entries = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    description = f"{counted(len(records), 'run')}. Entries: {entries}."
    if short := [f"{i.algorithm} on {i.instance}" for i in selected if i.key not in fresh]:
        description += f" Left as they were, for lack of runs: {listed(short)}."
    if not all(vanished.values()):
        description += " Some of those kept have vanished: an update of all the tests drops them."
    plan = [*fresh.values(), *kept.values()]
    machines = old.machines | head.machines
    return Update(Results(records=records, plan=plan, machines=machines), description)


def _require_determinism(records: list[RunRecord]) -> None:
    for name, part in Results(records=records).by_experiment().items():
        table = RunTable(name, part)
        for algorithm in table.algorithms:
            if varying := varying_instances(table, algorithm):
                raise InputError(not_deterministic(algorithm, varying))
