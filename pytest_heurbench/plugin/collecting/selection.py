"""Which of the collected items run here, and in what order."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import pytest

from pytest_heurbench.plan import seeds_of
from pytest_heurbench.plugin.collecting.collection import ENTRY, size_order

_WORTH_MOVING = 0.05  # seconds; quicker items stay together with their module's fixtures


def smallest_of_each_algorithm(
    items: Sequence[pytest.Item], args: Sequence[str]
) -> list[pytest.Item]:
    """Keep each test's algorithms on their smallest instance, and whatever was asked for by id."""
    smallest: dict[tuple[str, str], pytest.Item] = {}
    for item in sorted(items, key=lambda item: size_order(item.stash[ENTRY].case.instance)):
        test = item.nodeid.removesuffix(item.name) + item.name.partition("[")[0]
        smallest.setdefault((test, item.stash[ENTRY].case.algorithm), item)
    named = [item for item in items if any(arg.endswith(f"::{item.name}") for arg in args)]
    return [*smallest.values(), *named]


def holding_seed(items: Sequence[pytest.Item], seed: int) -> list[pytest.Item]:
    """Keep the items that have this seed. If none has, it is a new one to try on all."""
    plans = [(item, item.stash[ENTRY].planned) for item in items]
    holders = [item for item, plan in plans if seed in seeds_of(plan.instance, plan.seeds)]
    return holders or list(items)


def shard_of(items: Sequence[pytest.Item], number: int, count: int) -> list[pytest.Item]:
    """Deal the items out, whatever order they were collected in, and return one hand.

    Dealing back and forth through each algorithm's sizes evens out the cost as well as the count.
    """

    def order(item: pytest.Item) -> tuple[int, str, str, float, str]:
        if entry := item.stash.get(ENTRY, None):
            plan = entry.planned
            return 0, plan.experiment, plan.algorithm, -(plan.size or 0), plan.instance
        return 1, item.nodeid, "", 0, ""

    turns = [*range(1, count + 1), *range(count, 0, -1)]
    dealt = enumerate(sorted(items, key=order))
    return [item for position, item in dealt if turns[position % len(turns)] == number]


def longest_first(
    items: Sequence[pytest.Item], durations: Mapping[str, float], workers: int, mode: str
) -> list[pytest.Item]:
    """Order items so that, under this xdist mode, each worker starts with one of the longest."""

    def duration(item: pytest.Item) -> float:
        entry = item.stash.get(ENTRY, None)
        seconds = durations.get(entry.planned.test, 0) * entry.planned.run_count if entry else 0
        return seconds if seconds >= _WORTH_MOVING else 0

    ordered = sorted(items, key=duration, reverse=True)
    if not any(map(duration, ordered[:1])) or mode not in ("load", "worksteal"):
        return ordered
    # At the start, "worksteal" hands each worker one stretch of all the items, and "load" two
    # neighbours each, unless there are too few for that.
    if mode == "load" and len(ordered) < 2 * workers:
        return ordered
    dealt = len(ordered) if mode == "worksteal" else 2 * workers
    hands: list[list[pytest.Item]] = [[] for _ in range(workers)]
    for position, item in enumerate(ordered[:dealt]):
        lap, seat = divmod(position, workers)
        hands[workers - 1 - seat if lap % 2 else seat].append(item)
    return [item for hand in sorted(hands, key=len) for item in hand] + ordered[dealt:]


def without(items: Iterable[pytest.Item], unwanted: Iterable[pytest.Item]) -> list[pytest.Item]:
    identities = set(map(id, unwanted))
    return [item for item in items if id(item) not in identities]


def deselect(session: pytest.Session, items: list[pytest.Item]) -> None:
    if items:
        session.config.hook.pytest_deselected(items=items)
