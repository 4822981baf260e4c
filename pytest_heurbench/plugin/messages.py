"""What a process that makes runs and the one that stores them tell each other.

Without xdist they are one process, and exchange the same messages by plain calls.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Protocol

import msgspec

from pytest_heurbench.plan import ItemKey, PlannedItem
from pytest_heurbench.record import RunRecord
from pytest_heurbench.store.conditions import Conditions
from pytest_heurbench.store.results import Machine


class GapGate(msgspec.Struct, kw_only=True):
    """A marker's ``max_gap`` for one algorithm."""

    nodeid: str
    experiment: str
    algorithm: str
    instances: list[str]
    at_most: float


class Collected(msgspec.Struct, kw_only=True):
    """The outcome of collection and selection."""

    plan: list[PlannedItem]
    share: list[ItemKey]  # the selected items that fall to this shard; without shards, all
    conditions: list[Conditions]  # of each item in the plan, but only when resuming
    expected_to_fail: list[ItemKey]  # the items that are marked xfail, likewise
    gap_gates: list[GapGate]
    written_gates: list[str]  # node ids
    deselected_gates: int
    whole_files: list[str]  # test files whose every test was collected
    skipped_files: list[str]
    outside_root: bool  # some node ids are not relative to the root directory
    machine: Machine
    sources: dict[str, str]


class Link(Protocol):
    """The storing side, as the running side sees it."""

    def announce(self, collected: Collected) -> dict[ItemKey, list[int]] | None:
        """Return the seeds already stored, or None if nothing may run. The same for everyone."""

    def settled(self, item: ItemKey) -> list[int]:
        """Return the further seeds to leave out, because a worker died in this item."""

    def deliver(self, record: RunRecord, files: Mapping[str, bytes]) -> None:
        """Store a run."""


def without_group(nodeid: str) -> str:
    """Return a node id without the ``@group`` that older xdist appends under ``loadgroup``."""
    return re.sub(r"@[^]/:]*$", "", nodeid)
