"""Pairing each algorithm's runs with the baseline's, and finding what no longer matches."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from msgspec.structs import replace

from pytest_heurbench.analysis.run_table import RunTable, natural_order
from pytest_heurbench.plan import ItemKey, PlannedItem
from pytest_heurbench.record import RunRecord, components
from pytest_heurbench.store.baseline import runs_by_item
from pytest_heurbench.store.results import Results

_Runs: TypeAlias = dict[ItemKey, list[RunRecord]]

_STORED = "\0baseline"  # ends the baseline's names of algorithms and machines in a joint table
_DECLARED = ("time_limit", "max_evaluations", "memory_limit", "deterministic")


@dataclass(frozen=True, slots=True)
class Pair:
    """One instance's stored and new runs, as slices of the table of both sides."""

    item: PlannedItem  # has the gate's settings
    old: slice
    new: slice


@dataclass(kw_only=True)
class Match:
    """One algorithm on both sides."""

    experiment: str
    algorithm: str
    table: RunTable  # of both sides, so that their gaps share the current reference
    stored: int  # how many instances the baseline has
    pairs: list[Pair] = field(default_factory=list)
    stale: dict[str, str] = field(default_factory=dict)  # instance -> what changed
    vanished: dict[str, str] = field(default_factory=dict)  # instance -> its test file, if known
    added: list[str] = field(default_factory=list)
    incomplete: list[str] = field(default_factory=list)  # selected, but runs are missing
    deterministic: bool = False

    @property
    def whole(self) -> bool:
        """Whether all that was selected could be paired or is new."""
        return not (self.stale or self.vanished or self.incomplete)


def matches(experiment: str, baseline: Results, head: Results) -> Iterator[Match]:
    """Match the algorithms of one experiment, leaving out those that are wholly deselected."""
    old, new = runs_by_item(baseline.records, experiment), runs_by_item(head.records, experiment)
    planned = {(experiment, item.algorithm, item.instance): item for item in head.plan}
    stored = {(experiment, item.algorithm, item.instance): item for item in baseline.plan}
    stale = _stale(old, new, declared=bool(planned and stored))
    table = _joint_table(experiment, baseline, head, {k: old[k] for k in old if k in new}, stale)
    counts = Counter(algorithm for _, algorithm, _ in old)
    keys: dict[str, list[ItemKey]] = {}
    for key in sorted({*old, *new, *planned}, key=lambda key: natural_order(key[2])):
        if key in new or key not in planned or planned[key].selected:
            keys.setdefault(key[1], []).append(key)

    for name in sorted(keys, key=natural_order):
        match = Match(experiment=experiment, algorithm=name, table=table, stored=counts[name])
        comparable = name + _STORED in table.algorithms
        old_cells = table.cells(name + _STORED) if comparable else {}
        new_cells = table.cells(name) if comparable else {}
        for key in keys[name]:
            instance = key[2]
            if key not in old:
                match.added.append(instance)
            elif key in planned and len(new.get(key, ())) < planned[key].run_count:
                match.incomplete.append(instance)
            elif key not in new:
                match.vanished[instance] = stored[key].file if key in stored else ""
            elif key in stale:
                match.stale[instance] = stale[key]
            else:
                item = planned.get(key) or stored.get(key) or _unplanned(key)
                match.pairs.append(Pair(item, old_cells[instance], new_cells[instance]))
        match.deterministic = all(
            table.records[pair.old.start].deterministic
            or table.records[pair.new.start].deterministic
            for pair in match.pairs
        )
        yield match


def uncollected_entries(
    baseline: Results,
    plan: list[PlannedItem],
    covers: Callable[[str], bool],
    skipped_files: Collection[str],
) -> tuple[list[PlannedItem], list[PlannedItem]]:
    """Return the entries that ``plan`` lacks: those that have vanished, and those that may exist.

    ``covers`` says whether ``plan`` has all the heuristic tests that a file has today. Entries of
    a skipped file count as selected, so that it cannot pass unmeasured.
    """
    absent = {run.item for run in baseline.records}.difference(item.key for item in plan)
    entries = [item for item in baseline.plan if item.key in absent]
    covered = set(filter(covers, {item.file for item in entries}))
    unseen = [
        replace(item, selected=item.file in skipped_files)
        for item in entries
        if item.file not in covered
    ]
    return [item for item in entries if item.file in covered], unseen


def _joint_table(
    experiment: str, baseline: Results, head: Results, shared: _Runs, stale: dict[ItemKey, str]
) -> RunTable:
    """Join the sides. The stored runs lose their bounds, which may be out of date."""
    renamed: dict[str | None, str] = {key: key + _STORED for key in baseline.machines}
    records = [
        replace(
            run,
            algorithm=name,
            machine=renamed.get(run.machine),
            known_lb=None,
            known_ub=None,
            lb=None,
            ub=None,
        )
        for key, runs in shared.items()
        if key not in stale
        for name in [key[1] + _STORED]
        for run in runs
    ]
    machines = {renamed[key]: machine for key, machine in baseline.machines.items()}
    joint = Results(records=records + head.records, machines=machines | head.machines)
    return RunTable(experiment, joint)


def _unplanned(key: ItemKey) -> PlannedItem:
    return PlannedItem(experiment=key[0], algorithm=key[1], instance=key[2], test="", seeds=0)


def _stale(old: _Runs, new: _Runs, *, declared: bool) -> dict[ItemKey, str]:
    """Say what changed under the same name. Imported runs have not ``declared`` their budgets."""
    shared = [key for key in old if key in new]
    if _has_objectives(new) and not _has_objectives(old):
        return dict.fromkeys(shared, "it has no objectives, and the runs now record them")
    changes = {key: _changes(_solved(old[key]), _solved(new[key]), declared) for key in shared}
    return {key: ", ".join(found) for key, found in changes.items() if found}


def _changes(before: RunRecord, after: RunRecord, declared: bool) -> list[str]:
    changes = [
        f"{name} changed from {getattr(before, name)} to {getattr(after, name)}"
        for name in ("sense", *(_DECLARED if declared else ()))
        if getattr(before, name) != getattr(after, name)
    ]
    if before.fingerprint and after.fingerprint and before.fingerprint != after.fingerprint:
        changes.append("the instance's content changed")
    if before.objective is not None and after.objective is not None:
        if len(components(before.objective)) != len(components(after.objective)):
            changes.append("the objective's number of components changed")
        if before.network and after.network and before.network.objective != after.network.objective:
            metrics = before.network.objective, after.network.objective
            changes.append("the objective changed from {} to {}".format(*metrics))
    return changes


def _has_objectives(side: _Runs) -> bool:
    return any(run.objective is not None for runs in side.values() for run in runs)


def _solved(runs: list[RunRecord]) -> RunRecord:
    """Return a run that speaks for all: one with an objective, if there is one."""
    return next((run for run in runs if run.objective is not None), runs[0])
