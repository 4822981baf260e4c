"""What the seed loop is told about an item."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import pytest

from pytest_heurbench.capture.case import Case
from pytest_heurbench.record import RunRecord

# Takes a finished run and its files' contents by name, and fills in `machine` and `files`.
# It must be called in the pytest process, as each run ends.
Deliver: TypeAlias = Callable[[RunRecord, Mapping[str, bytes]], None]


@dataclass(slots=True, kw_only=True)
class Job:
    """The runs that one item still has to make."""

    case: Case
    seeds: dict[int, int]  # seed -> repeat, in order; never empty when the item is set up
    deliver: Deliver | None  # None when nothing is stored: plain pytest, and replays
    replaying: bool = False  # --heurbench-replay: in process, and exceptions reach the debugger


JOB = pytest.StashKey[Job]()
