"""Continuing a results folder without mixing runs of different code, instances or budgets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pytest_heurbench.errors import InputError, listed, unknown
from pytest_heurbench.plan import ItemKey, PlannedItem, seeds_of
from pytest_heurbench.store.code_version import changed_sources
from pytest_heurbench.store.conditions import Conditions
from pytest_heurbench.store.folder import StoredRuns
from pytest_heurbench.store.manifest import Manifest


def items_to_replace(
    manifest: Manifest,
    stored: StoredRuns,
    sources: Mapping[str, str],
    conditions: Mapping[ItemKey, Conditions],
    rerun: Sequence[str] | None,
) -> list[ItemKey]:
    """Return the items whose stored runs no longer count.

    Whether an edit touches an algorithm is for the user to say, with ``rerun``. Runs on another
    instance or budget are never kept.
    """
    outdated: dict[ItemKey, list[str]] = {}
    for item, runs in stored.items():
        if item in conditions and (
            changes := conditions[item].changes_since(*list(runs.values())[:1])
        ):
            outdated[item] = changes
    algorithms = list(dict.fromkeys(algorithm for _, algorithm, _ in [*stored, *conditions]))
    if rerun is None:
        edited = changed_sources(manifest.sources, sources) if stored else []
        if edited or outdated:
            raise InputError(_refusal(edited, outdated, algorithms))
        return []
    known = list(dict.fromkeys([*algorithms, *(name.partition("[")[0] for name in algorithms)]))
    for name in set(rerun) - {"all", *known}:
        raise InputError(f"--heurbench-rerun: {unknown('algorithm', name, known)}")
    return [
        item
        for item in stored
        if item in outdated or {"all", item[1], item[1].partition("[")[0]}.intersection(rerun)
    ]


def drop_unplanned_seeds(stored: StoredRuns, plan: Sequence[PlannedItem]) -> int:
    """Take out the runs whose seeds the plan no longer has, and count them.

    A lower count keeps the runs of a higher one: they are more of the same sample.
    """
    dropped = 0
    for item in plan:
        if runs := stored.get(item.key):
            seeds = item.seeds
            if isinstance(seeds, int):
                seeds = max(seeds, 1 + max(run.repeat for run in runs.values()))
            for seed in runs.keys() - seeds_of(item.instance, seeds):
                del runs[seed]
                dropped += 1
            if not runs:
                del stored[item.key]
    return dropped


def merged_plan(earlier: Sequence[PlannedItem], now: Sequence[PlannedItem]) -> list[PlannedItem]:
    """Return both plans as one. What this invocation deselected stays as it was planned."""
    plan = {item.key: item for item in earlier}
    plan.update({item.key: item for item in now if item.selected or item.key not in plan})
    return list(plan.values())


def correct_bounds(
    manifest: Manifest, stored: StoredRuns, conditions: Mapping[ItemKey, Conditions]
) -> None:
    """Note today's bounds wherever stored runs, or an earlier correction, hold others."""
    for item, now in conditions.items():
        experiment, _, instance = item
        held = {(run.known_lb, run.known_ub) for run in stored.get(item, {}).values()}
        if held - {now.bounds} or instance in manifest.corrected_bounds.get(experiment, ()):
            manifest.corrected_bounds.setdefault(experiment, {})[instance] = now.bounds


def _refusal(
    edited: list[str], outdated: Mapping[ItemKey, list[str]], algorithms: list[str]
) -> str:
    lines = ["The stored runs were made under other conditions, so nothing was run."]
    if edited:
        lines.append(f"  Changed sources: {listed(edited, 10)}")
    by_change: dict[str, dict[str, None]] = {}
    for (_, _, instance), changes in outdated.items():
        for change in changes:
            by_change.setdefault(change, {})[instance] = None
    lines += [f"  Changed {change}: {listed(names)}" for change, names in [*by_change.items()][:10]]
    lines.append(
        f"Add --heurbench-rerun=NAMES with the algorithms that the change affects "
        f"({listed(algorithms, 10)}), or all, or none. Runs whose instance or budget changed "
        "are made afresh in any case."
    )
    return "\n".join(lines)
