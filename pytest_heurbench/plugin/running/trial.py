"""Plain pytest and replays: one seed an item, nothing stored, and no gates."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import replace

import pytest

from pytest_heurbench.plan import seeds_of
from pytest_heurbench.plugin.collecting import selection
from pytest_heurbench.plugin.collecting.collection import ENTRY, WRITTEN_GATE, Entry
from pytest_heurbench.plugin.collecting.selection import deselect, without
from pytest_heurbench.plugin.running.job import JOB, Job


class TrialRunner:
    """Runs each algorithm once as an ordinary test or, given a seed, replays that."""

    SECONDS = 2.0  # the longest time budget under plain pytest

    def __init__(self, replay: int | None) -> None:
        self._replay = replay

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> Generator[None, None, None]:
        runs = [item for item in session.items if ENTRY in item.stash]
        if self._replay is None:
            kept = selection.smallest_of_each_algorithm(runs, session.config.args)
            others = [item for item in session.items if WRITTEN_GATE not in item.stash]
            tests = without(others, without(runs, kept))
        else:
            tests = kept = selection.holding_seed(runs, self._replay)
        for item in kept:
            item.stash[JOB] = self._job(item.stash[ENTRY])
        deselect(session, without(session.items, tests))
        session.items[:] = tests
        return (yield)

    def _job(self, entry: Entry) -> Job:
        if self._replay is not None:
            return Job(case=entry.case, seeds={self._replay: 0}, deliver=None, replaying=True)
        planned, limit = entry.planned, entry.case.time_limit
        first = seeds_of(planned.instance, planned.seeds if isinstance(planned.seeds, list) else 1)[
            0
        ]
        case = replace(entry.case, warmup=0, time_limit=limit and min(limit, self.SECONDS))
        return Job(case=case, seeds={first: 0}, deliver=None)
